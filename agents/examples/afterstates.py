"""Temporal-difference learning on afterstates, in plain torch.

Nothing is hidden between two draws, so a whole turn is one choice: the position to draw from, an
afterstate. A network learns each one's chance of winning from its own games, and plays the best.

python agents/examples/afterstates.py --help
"""

import io
import math
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
import tyro
from rich.progress import Progress
from torch import Tensor, nn

from solitario_env import Run, States, evaluate, make_searcher, sparse_features

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning
DRAW = 0


@dataclass(frozen=True)
class Settings:
    seconds: float = 60
    """How long to train."""
    inputs: Literal["sparse", "plain"] = "sparse"
    """What the network reads: the sparse features, or the observation as it is."""
    width: int = 128
    round: int = 256
    """Games that are played side by side, between two lessons."""
    batch_size: int = 512
    learning_rate: float = 2e-3
    """At the start. It falls to zero."""
    weight_decay: float = 0.1
    trace: float = 0.5
    """The lambda of TD(lambda)."""
    warm_up: float = 0.1
    """The share of the time in which lost games earn something for their score."""
    limit: int = 64
    """The most afterstates of one turn, in training."""
    seed: int = 0
    out: str | None = None
    """Keep the training as a run in this folder, in `seed-N`."""
    resume: bool = False
    """Go on with that run from its last save."""
    depth: int = 0
    """How many draws the trained agent looks ahead."""
    exact: int = 0
    """From so many cards in the stock on, it plays by exact values."""
    games: int = 4000
    """Validation deals played at the end."""


class SumOfRows(torch.autograd.Function):
    """`embedding_bag`, with a gradient that takes a fifth of the time of torch's own."""

    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
        context.inputs = indices.numpy(), offsets.numpy(), len(table)
        return nn.functional.embedding_bag(indices, table.detach(), offsets, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        """A feature's gradient is the sum over the positions that have it: a bag again."""
        indices, offsets, features = context.inputs
        positions = np.arange(len(offsets)).repeat(np.diff(offsets, append=len(indices)))
        by_feature = torch.from_numpy(positions[indices.astype(np.int16).argsort(kind="stable")])
        counts = torch.from_numpy(np.bincount(indices, minlength=features))
        starts = counts.cumsum(0) - counts
        return nn.functional.embedding_bag(by_feature, gradients[0], starts, mode="sum"), None, None


class Network(nn.Module):
    """From observations to the log-odds of winning, for a player who draws now."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        example = States([0]).observe()
        width = settings.width
        self.is_sparse = settings.inputs == "sparse"
        size = sparse_features(example).position_table_size if self.is_sparse else example.shape[1]
        self.table = nn.Parameter(0.01 * torch.randn(size, width))
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, observations: Any) -> Tensor:
        if self.is_sparse:
            bags = map(torch.from_numpy, sparse_features(observations)[:2])
            units = SumOfRows.apply(self.table, *bags)  # type: ignore[no-untyped-call]
        else:
            units = torch.from_numpy(observations) @ self.table
        return self.head(units)[:, 0]  # type: ignore[no-any-return]

    @torch.no_grad()
    def value(self, observations: Any) -> Any:
        return self(observations).sigmoid().numpy()


def play(network: Network, states: States, limit: int) -> tuple[Any, Any, States]:
    """By turn and game, the chosen afterstates' observations and values; and the games' ends."""
    observations, values = list[Any](), list[Any]()
    while True:
        children, parents = states.afterstates(limit)
        if children.over.all():  # The stock is empty, and each game has been played out.
            return np.stack(observations), np.stack(values), children
        seen = children.observe()
        chances = network.value(seen)
        best = np.lexsort((-chances, parents))[parents.searchsorted(np.arange(len(states)))]
        observations.append(seen[best])
        values.append(chances[best])
        states = children[best].step(DRAW)


def lambda_returns(values: Any, outcomes: Any, trace: float) -> Any:
    """Each turn's target is a blend of the later values and the game's outcome."""
    targets = np.empty_like(values)
    target = outcomes
    for turn in reversed(range(len(values))):
        targets[turn] = target
        target = trace * target + (1 - trace) * values[turn]
    return targets


def train(settings: Settings, run: Run | None = None) -> Network:
    seconds_done = run.done if run else 0
    torch.manual_seed(settings.seed)
    torch.set_num_threads(1)  # These operations are too small to gain from more.
    torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
    rng = np.random.default_rng([settings.seed, seconds_done])  # A resume gets new deals.
    network = Network(settings)
    optimizer = torch.optim.AdamW(
        network.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    parts: Any = network, optimizer
    if run and seconds_done:
        for part, state in zip(parts, torch.load(run.folder / "state.pt"), strict=True):
            part.load_state_dict(state)
    play(network, States([0]), settings.limit)  # Compile it before the clock starts.
    began = time.monotonic() - seconds_done
    share = seconds_done / settings.seconds
    games = 0
    with Progress() as progress:
        bar = progress.add_task("Training", total=1)
        while share < 1:
            # These deals lie far above the benchmark and the validation deals.
            deals = States(rng.integers(2**61, 2**62, settings.round))
            observations, values, ends = play(network, deals, settings.limit)
            # A network that never wins learns nothing from wins, so at first the score counts too.
            outcomes = (ends.scores / 40) ** 2 if share < settings.warm_up else ends.won
            targets = torch.from_numpy(lambda_returns(values, outcomes, settings.trace).ravel())
            observations = np.concatenate(observations)

            optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - share)
            batches = max(len(targets) // settings.batch_size, 1)
            for batch in np.array_split(rng.permutation(len(targets)), batches):
                loss = nn.functional.binary_cross_entropy_with_logits(
                    network(observations[batch]), targets[batch]
                )
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimizer.step()

            before = share
            share = (time.monotonic() - began) / settings.seconds
            games += len(ends)
            note = f"Winning {ends.won.mean():.0%} after {games:,} games"
            progress.update(bar, completed=share, description=note)
            if run and int(10 * share) > int(10 * before):  # at each tenth, with the clock stopped
                stopped = time.monotonic()
                run.log(math.ceil(share * settings.seconds), make_searcher(network.value))
                torch.save([part.state_dict() for part in parts], states := io.BytesIO())
                searcher = make_searcher(network.value, settings.depth, settings.exact)
                run.save(searcher, files={"state.pt": states.getvalue()})
                began += time.monotonic() - stopped
    return network


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    seconds = math.ceil(chosen.seconds)
    recorded = asdict(replace(chosen, out=None, seconds=seconds))
    del recorded["resume"]
    how: Any = {"seed": chosen.seed, "settings": recorded, "resume": chosen.resume}
    with (
        Run(chosen.out, steps=seconds, unit="seconds", **how)
        if chosen.out
        else nullcontext() as run
    ):
        policy = make_searcher(train(chosen, run).value, chosen.depth, chosen.exact)
    print(evaluate(policy, chosen.games, VALIDATION))
