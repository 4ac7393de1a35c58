"""The record of a training run, which its checkpoints keep beside the weights."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.kinds import KINDS
from solitario_agents.training.settings import Settings

S = TypeVar("S", bound=Settings)

_GAMES_A_POINT = 1000


@dataclass
class Run(Generic[S]):
    kind: str
    settings: S
    done: int = 0
    #: Points of the learning curve: the work done, and the wins and games since the last point.
    curve: list[list[int]] = field(default_factory=list)

    @staticmethod
    def resumed(state: dict[str, Any], given: dict[str, Any]) -> "Run[Any]":
        """The run that gave `state`. Of the flags given now, only its length may differ."""
        kind = KINDS[state["kind"]]
        settings = kind.settings(**state["settings"])
        for name, value in given.items():
            if name != kind.unit and value != getattr(settings, name):
                raise ValueError(
                    f"the run has --{name.replace('_', '-')} {getattr(settings, name)},"
                    f" which --resume cannot change to {value}"
                )
        return Run(state["kind"], replace(settings, **given), state["done"], state["curve"])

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

    def recent_win_rate(self) -> float:
        wins, games = (sum(point[i] for point in self.curve[-2:]) for i in (1, 2))
        return wins / max(games, 1)
