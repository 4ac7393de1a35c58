"""The settings of each kind of run, with their tuned defaults. Importing this loads no torch."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.runs.folders import SB3_MODEL, VALUE_CHECKPOINT
from solitario_env.support.checks import checked_flag, fraction, whole_number


@dataclass(frozen=True)
class Settings:
    """A kind of run is a subclass of this. Its name, a key of `KINDS`, is also its command."""

    kind: ClassVar[str]
    #: The path of its `Trainer` class, which is imported only when it runs.
    trainer: ClassVar[str]
    #: The setting that gives a run's length, and the file that `--resume` goes on from.
    unit: ClassVar[str]
    checkpoint: ClassVar[str]

    seed: int = 0
    ranks: int = 10
    work_piles: int = 4
    view: str = "recall"
    deals: str = ""  # what `--deals` named, or nothing for all numbered deals

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, 2**32 - 1)
        _ = self.variant

    @property
    def variant(self) -> Variant:
        return DEFAULT.with_arguments(vars(self))

    @property
    def total(self) -> int:
        """How much work the run is."""
        return int(getattr(self, self.unit))

    @property
    def segment(self) -> int:
        """The work between two checkpoints, which takes about half a minute."""
        raise NotImplementedError

    def rng(self, done: int) -> np.random.Generator:
        """A generator for the work after so much, which a resumed run does not repeat."""
        return np.random.default_rng([self.seed, done])


@dataclass(frozen=True)
class PpoSettings(Settings):
    """Those of `solitario-train ppo`."""

    kind, unit, checkpoint = "ppo", "steps", SB3_MODEL
    trainer = "solitario_agents.training.ppo.trainer:PpoTrainer"

    steps: int = 5_500_000
    width: int = 32
    learning_rate: float = 4e-3  # at the start; it falls to 0
    batch_size: int = 1024
    entropy: float = 0.08  # at the start; it fades with the learning rate
    gae_lambda: float = 0.5
    turns: bool = False  # whether it trains on `Solitario-Turn-v0`
    start: str = ""  # the trained network to begin from, in place of random weights

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("width", self.width, 4)
        if checked_flag("turns", self.turns) and self.view != "recall":
            raise ValueError(f"turns need the recall view, not the {self.view} view")
        whole_number("batch_size", self.batch_size, 2)
        for name in ("learning_rate", "entropy", "gae_lambda"):
            fraction(name, getattr(self, name))

    @property
    def segment(self) -> int:
        return 200_000 if self.turns else 1_000_000


#: The defaults that differ with `turns`. A step is then a whole turn.
TURN_DEFAULTS: dict[str, Any] = {
    "steps": 800_000,
    "width": 64,
    "learning_rate": 3e-3,
    "entropy": 0.003,
    "batch_size": 512,
}


def ppo_defaults(turns: bool, has_start: bool) -> dict[str, Any]:
    """Those that differ from `PpoSettings`. A trained network needs gentler ones than a new one."""
    if not has_start:
        return TURN_DEFAULTS if turns else {}
    return (TURN_DEFAULTS if turns else {"entropy": 0.01}) | {"learning_rate": 3e-5}


@dataclass(frozen=True)
class ValueSettings(Settings):
    """Those of `solitario-train value`."""

    kind, unit, checkpoint, segment = "value", "games", VALUE_CHECKPOINT, 25_000
    trainer = "solitario_agents.training.value.trainer:ValueTrainer"

    games: int = 300_000
    positions: int = 300  # the most afterstates of one turn
    trace: float = 0.7  # the lambda of TD(lambda)
    learning_rate: float = 6e-4  # at the start; it falls to 0
    width: int = 128
    exact: int = 0  # the largest stock whose targets are exact values
    start: str = ""  # the weight file to begin from, in place of random weights

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("exact", self.exact, 0, 8)
        fraction("learning_rate", self.learning_rate)


FIRST_TRAINING_SEED = 2**62


def training_seeds(rng: np.random.Generator, size: int) -> Any:
    """Deal numbers or seeds, far above the benchmark and the validation deals."""
    return rng.integers(FIRST_TRAINING_SEED, 2**63 - 2**32, size)


KINDS = {each.kind: each for each in Settings.__subclasses__()}


def resumed_settings(kind: str, stored: dict[str, Any], given: dict[str, Any]) -> Settings:
    """Of the flags given now, only the run's length may differ from what it had."""
    try:
        settings = KINDS[kind](**stored)
    except TypeError as error:
        raise ValueError(
            f"the run's settings are damaged, or of a later release: {error}"
        ) from None
    for name, value in given.items():
        if name != settings.unit and value != (kept := getattr(settings, name)):
            flag = f"--{name.replace('_', '-')}"
            had = f"no {flag}" if kept == "" else f"{flag} {kept}"
            raise ValueError(f"the run has {had}, which --resume cannot change to {value}")
    return replace(settings, **given)
