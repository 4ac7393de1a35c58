"""Expert iteration, in plain torch: a network learns the values that a search with it finds.

This is AlphaZero's loop for one player with chance. The search rates each afterstate by looking
ahead with the network, and so knows more than the network does. The network then learns those
ratings, which makes the next search stronger.

python agents/examples/expert_iteration.py --help
"""

import io
import math
import time
from collections import deque
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch
import tyro
from rich.progress import Progress
from torch import Tensor, nn

from solitario_env import OBSERVATION_FIELDS, Run, States, evaluate, make_searcher, sparse_features

DRAW = 0
WASTE_SIZE = OBSERVATION_FIELDS["waste_size"].slice.start


@dataclass(frozen=True)
class Settings:
    seconds: float = 300
    """How long to train."""
    depth: int = 1
    """How many draws the search looks ahead, in training and at the end."""
    exact: int = 3
    """From so many cards in the stock on, the search's values are exact."""
    warm_up: float = 0.5
    """The share of the time with no look-ahead, which is far quicker while the network is weak."""
    width: int = 128
    round: int = 64
    """Games that are played side by side, between two lessons."""
    memory: int = 10
    """The latest rounds, which the lessons are drawn from."""
    batches: int = 8
    """Of one lesson."""
    batch_size: int = 512
    learning_rate: float = 2e-3
    """At the start. It falls to zero."""
    trace: float = 0.7
    """How much of what a game's later searches found goes into a target."""
    seed: int = 0
    out: str | None = None
    """Keep the training as a run in this folder, in `seed-N`."""
    resume: bool = False
    """Go on with that run from its last save."""
    games: int = 4000
    """Validation deals played at the end."""


class Network(nn.Module):
    """From observations to the log-odds of winning, for a player who draws now."""

    def __init__(self, width: int) -> None:
        super().__init__()
        size = sparse_features(States([0]).observe()).position_table_size
        self.table = nn.EmbeddingBag(size, width, mode="sum")
        nn.init.normal_(self.table.weight, std=0.01)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, observations: Any) -> Tensor:
        units = self.table(*map(torch.from_numpy, sparse_features(observations)[:2]))
        # A network that never wins has nothing to learn, so it begins by fearing a long waste.
        prior = -8 * torch.from_numpy(observations[:, WASTE_SIZE])
        return self.head(units)[:, 0] + prior  # type: ignore[no-any-return]

    @torch.no_grad()
    def value(self, observations: Any) -> Any:
        return self(observations).sigmoid().numpy()


def play(searcher: Any, states: States, trace: float) -> tuple[Any, Any, Any]:
    """Play games by the search. Give its best afterstates, their targets, and who won."""
    turns = []
    while True:
        children, parents, values = searcher.rate(states)
        if children.over.all():  # The stock is empty, and each game has been played out.
            break
        order = np.lexsort((-values, parents))
        ranks = np.arange(len(order)) - parents.searchsorted(parents)
        best, kept = order[ranks == 0], order[ranks < 3]
        turns.append((children[kept].observe(), parents[kept], values[kept], values[best]))
        states = children[best].step(DRAW)

    # The surprise is how much better a game went on than its search expected, as in TD(lambda).
    observations = []
    targets = []
    later = children.won.astype(np.float32)
    for seen, games, values, chosen in reversed(turns):
        surprise = trace * (later - chosen)
        observations.append(seen)
        targets.append((values + surprise[games]).clip(0, 1))
        later = chosen + surprise
    return np.concatenate(observations), np.concatenate(targets), children.won


def train(settings: Settings, run: Run | None = None) -> Network:
    seconds_done = run.done if run else 0
    torch.manual_seed(settings.seed)
    torch.set_num_threads(1)  # These operations are too small to gain from more.
    torch.set_flush_denormal(True)  # Adam's averages for rare features fade into slow numbers.
    rng = np.random.default_rng([settings.seed, seconds_done])  # A resume gets new deals.
    network = Network(settings.width)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    parts: Any = network, optimizer  # A resume fills the memory of recent rounds anew.
    if run and seconds_done:
        for part, state in zip(parts, torch.load(run.folder / "state.pt"), strict=True):
            part.load_state_dict(state)
    searcher = make_searcher(network.value, settings.depth, settings.exact)
    play(searcher, States([0]), 0)  # Compile it before the clock starts.
    memory: deque[tuple[Any, Any]] = deque(maxlen=settings.memory)
    began = time.monotonic() - seconds_done
    share = seconds_done / settings.seconds
    games = 0
    with Progress() as progress:
        bar = progress.add_task("Training", total=1)
        while share < 1:
            # These deals lie far above the benchmark and the validation deals.
            deals = States(rng.integers(2**61, 2**62, settings.round))
            player = make_searcher(network.value) if share < settings.warm_up else searcher
            observations, targets, won = play(player, deals, settings.trace)
            memory.append((observations, targets))

            optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - share)
            for _ in range(settings.batches):
                observations, targets = sample(memory, settings.batch_size, rng)
                loss = nn.functional.binary_cross_entropy_with_logits(
                    network(observations), torch.from_numpy(targets)
                )
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimizer.step()

            before = share
            share = (time.monotonic() - began) / settings.seconds
            games += len(won)
            progress.update(bar, completed=share, description=f"Training, after {games:,} games")
            if run and int(10 * share) > int(10 * before):  # at each tenth, with the clock stopped
                stopped = time.monotonic()
                run.log(math.ceil(share * settings.seconds), make_searcher(network.value))
                torch.save([part.state_dict() for part in parts], states := io.BytesIO())
                run.save(searcher, files={"state.pt": states.getvalue()})
                began += time.monotonic() - stopped
    return network


def sample(memory: deque[tuple[Any, Any]], size: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """About `size` observations and their targets, with as many from each round."""
    rows = [rng.integers(len(targets), size=size // len(memory) + 1) for _, targets in memory]
    parts = [(seen[at], targets[at]) for (seen, targets), at in zip(memory, rows, strict=True)]
    observations, targets = zip(*parts, strict=True)
    return np.concatenate(observations), np.concatenate(targets)


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    seconds = math.ceil(chosen.seconds)
    recorded = asdict(replace(chosen, out=None, seconds=seconds))
    del recorded["resume"]
    with (
        Run(
            chosen.out,
            steps=seconds,
            unit="seconds",
            seed=chosen.seed,
            settings=recorded,
            resume=chosen.resume,
        )
        if chosen.out
        else nullcontext()
    ) as run:
        policy = make_searcher(train(chosen, run).value, chosen.depth, chosen.exact)
    print(evaluate(policy, chosen.games, deals="validation"))
