"""Behaviour cloning of `expert` from a Minari dataset, with the suits permuted for augmentation.

The first run records the dataset, in Minari's own folder. Later runs with the same settings use it.

python agents/examples/imitation.py --help
"""

import io
import itertools
import warnings
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any

import gymnasium
import minari
import numpy as np
import torch
import tyro
from minari.data_collector import EpisodeBuffer
from rich.progress import track
from torch import Tensor, nn

from solitario_env import ACTIONS, OBSERVATION_FIELDS, Run, evaluate, load_policy

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning
SUITS, CARDS = 4, 40
SUIT_ORDERS = np.array(list(itertools.permutations(range(SUITS))))
#: The fields with a column for each suit, and those that hold card codes. No other names a suit.
BY_SUIT = ("stock", "foundations", "next_unseen", "next_in_work", "next_nearness")
CODED = ("waste", "work")


@dataclass(frozen=True)
class Settings:
    episodes: int = 2000
    """Games of `expert` in the dataset, on deals 0, 1, 2 and so on."""
    epochs: int = 14
    batch_size: int = 512
    learning_rate: float = 2e-3
    """At the start. It falls to zero."""
    width: int = 256
    augment: bool = True
    """Permute the suits of each batch. The actions stay right, since none names a suit."""
    seed: int = 0
    out: str | None = None
    """Keep the training as a run in this folder, in `seed-N`."""
    resume: bool = False
    """Go on with that run from its last save."""
    games: int = 2000
    """Validation deals played at the end."""


def play_episodes(count: int) -> Any:
    """Yield episodes of `expert`, with the masks in their infos."""
    env = gymnasium.make("Solitario-v0")
    expert = load_policy("expert")
    for deal in track(range(count), "Recording"):
        observation, info = env.reset(seed=deal)
        observations = [observation]
        masks = [info["action_mask"]]
        steps = []
        done = False
        while not done:
            (action,) = expert(observations[-1][None], masks[-1][None])
            observation, reward, terminated, truncated, info = env.step(action)
            observations.append(observation)
            masks.append(info["action_mask"])
            steps.append((action, reward, terminated, truncated))
            done = terminated or truncated
        actions, rewards, terminations, truncations = map(list, zip(*steps, strict=True))
        yield EpisodeBuffer(
            seed=deal,
            observations=observations,
            actions=actions,
            rewards=rewards,
            terminations=terminations,
            truncations=truncations,
            infos={"action_mask": np.array(masks)},
        )


def expert_dataset(episodes: int) -> minari.MinariDataset:
    name = f"solitario/expert-{episodes}-v0"
    if name not in minari.list_local_datasets():
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", ".* is set to None"
            )  # It asks for an author and more.
            minari.create_dataset_from_buffers(name, list(play_episodes(episodes)), "Solitario-v0")
    return minari.load_dataset(name)


def with_suits_permuted(observations: Any, order: Any) -> Any:
    """The observations of the same games, had each suit `s` been called `order[s]`."""
    permuted = observations.copy()
    for name in BY_SUIT:
        columns = np.r_[OBSERVATION_FIELDS[name].slice].reshape(-1, SUITS)
        permuted[:, columns[:, order]] = observations[:, columns]
    codes = np.r_[0, np.arange(1, CARDS + 1).reshape(-1, SUITS)[:, order].ravel()] / CARDS
    for name in CODED:
        field = OBSERVATION_FIELDS[name].slice
        permuted[:, field] = codes[np.rint(observations[:, field] * CARDS).astype(int)]
    return permuted


class Classifier(nn.Module):
    """A plain MLP on the observation. Unlike `sparse_features`, that tells the suits apart."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(inputs, affine=False, eps=1e-2),
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, len(ACTIONS)),
        )

    def forward(self, observations: Any, masks: Any) -> Tensor:
        logits: Tensor = self.layers(torch.from_numpy(observations))
        return logits.masked_fill(torch.from_numpy(masks == 0), -1e9)

    @torch.no_grad()
    def act(self, observations: Any, masks: Any) -> Any:
        """The policy that `evaluate` plays: the likeliest allowed action."""
        return self(observations, masks).argmax(1).numpy()


def train(settings: Settings, run: Run | None = None) -> Classifier:
    epochs_done = run.done if run else 0
    torch.manual_seed(settings.seed + epochs_done)
    torch.set_flush_denormal(True)  # Adam's averages for rare inputs fade into slow numbers.
    rng = np.random.default_rng([settings.seed, epochs_done])
    steps = [
        (episode.observations[:-1], episode.infos["action_mask"][:-1], episode.actions)
        for episode in expert_dataset(settings.episodes).iterate_episodes()
    ]
    observations, masks, actions = map(np.concatenate, zip(*steps, strict=True))
    choices = (masks.sum(axis=1) > 1).nonzero()[0]  # A forced move teaches nothing.

    model = Classifier(observations.shape[1], settings.width)
    optimizer = torch.optim.AdamW(
        model.parameters(), settings.learning_rate, weight_decay=0.1, fused=True
    )
    batches = max(len(choices) // settings.batch_size, 1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, settings.epochs * batches)
    parts: Any = model, optimizer, schedule
    if run and epochs_done:
        for part, state in zip(parts, torch.load(run.folder / "state.pt"), strict=True):
            part.load_state_dict(state)
    for epoch in track(range(epochs_done + 1, settings.epochs + 1), "Training "):
        for batch in np.array_split(rng.permutation(choices), batches):
            inputs = observations[batch]
            if settings.augment:
                inputs = with_suits_permuted(inputs, rng.choice(SUIT_ORDERS))
            logits = model(inputs, masks[batch])
            loss: Any = nn.functional.cross_entropy(logits, torch.from_numpy(actions[batch]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        if run:
            run.log(epoch, model.eval().act, loss=loss.item())
            torch.save([part.state_dict() for part in parts], states := io.BytesIO())
            run.save(model.act, files={"state.pt": states.getvalue()})
            model.train()
    return model.eval()


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    recorded = asdict(replace(chosen, out=None))
    del recorded["resume"]
    with (
        Run(
            chosen.out,
            steps=chosen.epochs,
            unit="epochs",
            seed=chosen.seed,
            settings=recorded,
            resume=chosen.resume,
        )
        if chosen.out
        else nullcontext()
    ) as run:
        policy = train(chosen, run).act
    print(evaluate(policy, chosen.games, VALIDATION))
