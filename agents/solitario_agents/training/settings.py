"""The settings of each kind of run, with their tuned defaults. Importing this loads no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from solitario_env import Rules
from solitario_env.engine.observation.fields import VIEWS
from solitario_env.support.checks import fraction, one_of, whole_number


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    ranks: int = 10
    work_piles: int = 4
    view: str = "recall"
    deals: str = ""  # what `--deals` named, or nothing for all numbered deals

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, 2**32 - 1)
        Rules(self.ranks, self.work_piles)
        one_of("view", self.view, VIEWS)

    @property
    def rules(self) -> Rules:
        return Rules(self.ranks, self.work_piles)

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return {"ranks": self.ranks, "work_piles": self.work_piles, "view": self.view}


@dataclass(frozen=True)
class PpoSettings(Settings):
    steps: int = 6_000_000
    width: int = 32
    learning_rate: float = 4e-3  # at the start; it falls to 0
    batch_size: int = 1024
    entropy: float = 0.08  # at the start; it fades with the learning rate
    gae_lambda: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("width", self.width, 4)
        whole_number("batch_size", self.batch_size, 2)
        for name in ("learning_rate", "entropy", "gae_lambda"):
            fraction(name, getattr(self, name))


@dataclass(frozen=True)
class ValueSettings(Settings):
    games: int = 300_000
    positions: int = 300  # searched before each draw
    trace: float = 0.7  # the lambda of TD(lambda)
    learning_rate: float = 6e-4  # at the start; it falls to 0
    width: int = 128
    exact: int = 0  # the largest stock whose targets are exact values
    start: str = ""  # the weight file to begin from, in place of random weights

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("exact", self.exact, 0, 8)
        fraction("learning_rate", self.learning_rate)


def training_deals(rng: np.random.Generator, size: int) -> Any:
    """Deal numbers or seeds, far above the benchmark and the validation deals."""
    return rng.integers(2**62, 2**63 - 2**32, size)
