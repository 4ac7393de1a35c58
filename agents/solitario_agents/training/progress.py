"""How far a training has come, which its checkpoints keep beside the weights."""

from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.settings import Settings, check_length, resumed_settings
from solitario_env.policies.runs import UNITS, Run

S = TypeVar("S", bound=Settings)


@dataclass
class Progress(Generic[S]):
    kind: str
    settings: S
    done: int = 0
    #: The rows of `metrics.csv`.
    metrics: list[dict[str, Any]] = field(default_factory=list)
    #: The games won and played since the last of those.
    wins: int = 0
    games: int = 0

    @staticmethod
    def resumed(checkpoint: Path, state: dict[str, Any], given: dict[str, Any]) -> "Progress[Any]":
        """What gave `state`, with the length that `given` may name."""
        kind, done = state["kind"], state["done"]
        settings = resumed_settings(kind, state["settings"], given)
        progress = Progress(kind, settings, done, state.get("metrics", []))
        check_length(Run(checkpoint.parent, kind, state["settings"], done=done), progress.total)
        progress.wins, progress.games = state.get("wins", 0), state.get("games", 0)
        progress._take_over(state.get("curve", []))
        return progress

    @property
    def unit(self) -> str:
        return UNITS[self.kind]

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

    def add(self, work: int, wins: int, games: int) -> None:
        self.done, self.wins, self.games = self.done + work, self.wins + wins, self.games + games

    def _take_over(self, curve: list[list[int]]) -> None:
        """Release 0.1 kept no rows, but points: the work done, and the wins and games since."""
        if curve and not self.metrics:
            *curve, (_, self.wins, self.games) = curve
        first = self.metrics[0][self.unit] if self.metrics else self.done
        self.metrics[:0] = [
            {self.unit: done, "episodes": episodes, "win_rate": wins / games}
            for (done, wins, games), episodes in zip(
                curve, accumulate(point[2] for point in curve), strict=True
            )
            if games and done < first
        ]
