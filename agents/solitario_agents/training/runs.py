"""The record of a training run, which its checkpoints keep beside the weights."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.kinds import KINDS
from solitario_agents.training.settings import Settings

S = TypeVar("S", bound=Settings)

_GAMES_A_POINT = 1000


def resumed_settings(kind: str, stored: dict[str, Any], given: dict[str, Any]) -> Settings:
    """Of the flags given now, only the run's length may differ from what it had."""
    settings = KINDS[kind].settings(**stored)
    for name, value in given.items():
        if name != KINDS[kind].unit and value != (kept := getattr(settings, name)):
            flag = f"--{name.replace('_', '-')}"
            had = f"no {flag}" if kept == "" else f"{flag} {kept}"
            raise ValueError(f"the run has {had}, which --resume cannot change to {value}")
    return replace(settings, **given)


@dataclass
class Run(Generic[S]):
    kind: str
    settings: S
    done: int = 0
    #: Points of the learning curve: the work done, and the wins and games since the last point.
    curve: list[list[int]] = field(default_factory=list)
    #: The rows of `metrics.csv`.
    metrics: list[dict[str, Any]] = field(default_factory=list)

    @staticmethod
    def resumed(state: dict[str, Any], given: dict[str, Any]) -> "Run[Any]":
        """The run that gave `state`."""
        settings = resumed_settings(state["kind"], state["settings"], given)
        return Run(state["kind"], settings, state["done"], state["curve"], state.get("metrics", []))

    @property
    def unit(self) -> str:
        return KINDS[self.kind].unit

    @property
    def total(self) -> int:
        """How much work the run is."""
        return int(getattr(self.settings, self.unit))

    def rng(self) -> np.random.Generator:
        """A generator for the next stretch of work, which a resumed run does not repeat."""
        return np.random.default_rng([self.settings.seed, self.done])

    def header(self) -> dict[str, Any]:
        """What a weight file says of itself."""
        settings, features = asdict(self.settings), PLAYERS[self.kind].features
        return {"kind": self.kind, "settings": settings, "done": self.done, "features": features}

    def state(self) -> dict[str, Any]:
        return asdict(self)

    def record(self, work: int, wins: int, games: int) -> None:
        self.done += work
        if not self.curve or self.curve[-1][2] >= max(_GAMES_A_POINT, 20 * len(self.curve)):
            self.curve.append([0, 0, 0])
        self.curve[-1] = [self.done, self.curve[-1][1] + wins, self.curve[-1][2] + games]

    def wins_and_games(self) -> tuple[int, int]:
        return sum(point[1] for point in self.curve), sum(point[2] for point in self.curve)

    def recent_win_rate(self) -> float:
        wins, games = (sum(point[i] for point in self.curve[-2:]) for i in (1, 2))
        return wins / max(games, 1)
