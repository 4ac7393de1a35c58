"""The settings of each kind of run, with their tuned defaults, and the flags of `solitario-train`.

Importing this loads no torch.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from typer import Option

from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.runs.folders import SB3_MODEL, VALUE_CHECKPOINT
from solitario_env.support.checks import checked_flag, fraction, needs_extra, whole_number
from solitario_env.support.commands import ClusterAddress, Overwrite, Trust, Workers

#: The defaults that differ with `turns`. A step is then a whole turn.
TURN_DEFAULTS: dict[str, Any] = {
    "steps": 800_000,
    "width": 64,
    "learning_rate": 3e-3,
    "entropy": 0.003,
    "batch_size": 512,
}
_EVAL_GAMES = "Validation deals for the report. The curve uses up to 500."
_TURNS = "Train on Solitario-Turn-v0, where the defaults are " + ", ".join(
    f"--{name.replace('_', '-')} {value}" for name, value in TURN_DEFAULTS.items()
)
_START = (
    "Begin from ppo, a run or a model's .zip. Its game and width are then the defaults, and the"
    " learning rate and the entropy bonus are lower."
)


def _flag(default: Any, about: str, default_in_words: str = "", **limits: int) -> Any:
    """A setting that is also a flag of `solitario-train`, with its help."""
    shown = default_in_words or str(default)
    return field(default=default, metadata={"help": about, "show_default": shown, **limits})


#: Each subclass of `Settings`, by its `kind`.
KINDS: dict[str, type["Settings"]] = {}


@dataclass(frozen=True)
class Settings:
    """A kind of run is a subclass of this.

    Its `kind` is the name of its command, and its docstring is that command's help.
    """

    kind: ClassVar[str]
    #: The path of its `Trainer` class, which is imported only when it runs.
    trainer: ClassVar[str]
    #: The setting that gives a run's length, and the file that `--resume` goes on from.
    unit: ClassVar[str]
    checkpoint: ClassVar[str]
    #: The default of `--eval-games`.
    eval_games: ClassVar[int]

    seed: int = _flag(0, "Seeds the weights and the deals.", min=0, max=2**32 - 1)
    ranks: int = _flag(10, "Ranks in the deck, 2 to 10.")
    work_piles: int = _flag(4, "Work piles, 1 to 4.")
    view: str = "recall"
    deals: str = _flag("", "A deals file, a saved game or a range such as 0..99.", "any deal")

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, 2**32 - 1)
        _ = self.variant

    @staticmethod
    def defaults_for(flags: dict[str, Any], trust: bool) -> dict[str, Any]:
        """The defaults of a new run that follow from its other flags."""
        return {}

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
    """Train MaskablePPO. The defaults take two to four minutes."""

    kind = "ppo"
    unit = "steps"
    checkpoint = SB3_MODEL
    eval_games = 2000
    trainer = "solitario_agents.training.ppo.trainer:PpoTrainer"

    view: str = _flag("recall", "recall, table or open.")
    steps: int = _flag(5_500_000, "Steps of PPO, rounded up to whole rollouts of 8,192.", min=1)
    width: int = _flag(32, "The network's size.", min=4)
    learning_rate: float = _flag(4e-3, "PPO's first rate; it falls to 0.", min=0)
    batch_size: int = _flag(1024, "Steps in a minibatch.", min=2)
    entropy: float = _flag(0.08, "The first entropy bonus; it fades.", min=0)
    gae_lambda: float = _flag(0.5, "The lambda of the actor's GAE.", min=0)
    turns: bool = _flag(False, _TURNS, "single moves")
    start: str = _flag("", _START, "random weights")

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("width", self.width, 4)
        if checked_flag("turns", self.turns) and self.view != "recall":
            raise ValueError(f"turns need the recall view, not the {self.view} view")
        whole_number("batch_size", self.batch_size, 2)
        for name in ("learning_rate", "entropy", "gae_lambda"):
            fraction(name, getattr(self, name))

    @staticmethod
    def defaults_for(flags: dict[str, Any], trust: bool) -> dict[str, Any]:
        if not flags.get("start"):
            return ppo_defaults(bool(flags.get("turns")), has_start=False)
        with needs_extra("train", "solitario-train ppo"):
            from solitario_agents.training.ppo.start import settings_of_start
        taken = settings_of_start(flags["start"], trust)
        return ppo_defaults(taken["turns"], has_start=True) | taken

    @property
    def segment(self) -> int:
        return 200_000 if self.turns else 1_000_000


def ppo_defaults(turns: bool, has_start: bool) -> dict[str, Any]:
    """Those that differ from `PpoSettings`. A trained network needs gentler ones than a new one."""
    if not has_start:
        return TURN_DEFAULTS if turns else {}
    return (TURN_DEFAULTS if turns else {"entropy": 0.01}) | {"learning_rate": 3e-5}


@dataclass(frozen=True)
class ValueSettings(Settings):
    """Train the value network of expert. The defaults take about five minutes on two cores."""

    kind = "value"
    unit = "games"
    checkpoint = VALUE_CHECKPOINT
    eval_games = 1000
    segment = 25_000
    trainer = "solitario_agents.training.value.trainer:ValueTrainer"

    games: int = _flag(300_000, "Games to learn from.", min=1)
    positions: int = _flag(300, "The most afterstates of a turn.", min=1, max=10**6)
    trace: float = 0.7  # the lambda of TD(lambda)
    learning_rate: float = _flag(6e-4, "The first rate; it falls to 0.", min=0)
    width: int = _flag(128, "The first layer, a multiple of 128.")
    exact: int = _flag(0, "Learn exact values up to so many cards in the stock.")
    start: str = _flag("", "Begin from this model.safetensors of a value run.", "random weights")

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("exact", self.exact, 0, 8)
        fraction("learning_rate", self.learning_rate)


FIRST_TRAINING_SEED = 2**62


def training_seeds(rng: np.random.Generator, size: int) -> Any:
    """Deal numbers or seeds, far above the benchmark and the validation deals."""
    return rng.integers(FIRST_TRAINING_SEED, 2**63 - 2**32, size)


def resumed_settings(
    kind: type[Settings], stored: dict[str, Any], given: dict[str, Any]
) -> Settings:
    """Of the flags given now, only the run's length may differ from what it had."""
    try:
        settings = kind(**stored)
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


@dataclass(kw_only=True)
class Flags:
    """The flags that all kinds of run share, and that a run does not store as its settings."""

    out: Annotated[
        Path | None, Option(help="The run's folder.", show_default="the next free one in runs/")
    ] = None
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run in --out, or the last one.")
    ] = False
    overwrite: Overwrite = False
    seeds: Annotated[
        str | None, Option(help="Train once with each of these seeds, as in 0..4 or 1,5,9.")
    ] = None
    eval_games: Annotated[
        int | None, Option(help=_EVAL_GAMES, show_default="2000, or 1000 for value", min=1)
    ] = None
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Write TensorBoard's event files too.")
    ] = False
    trust: Trust = False
    workers: Workers = None
    cluster: ClusterAddress = None
