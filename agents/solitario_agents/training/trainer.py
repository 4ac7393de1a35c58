"""What a trainer is, and the one job that trains: a segment, from one checkpoint to the next.

A segment needs no files, and begins from its checkpoint alone. So it can go to any worker, or be
done again, and the weights come out the same.
"""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

from solitario_agents.shipped import PLAYERS
from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.settings import Settings
from solitario_env.game.cards import NAMED_SETS
from solitario_env.runs.metrics import TRAINING_COLUMN, VALIDATION_COLUMN
from solitario_env.support.checks import needs_extra

S = TypeVar("S", bound=Settings)
#: By name, the contents of a run's checkpoint and then of its weights.
Files = dict[str, bytes]

_ROWS, _VALIDATIONS = 100, 10  # how many of each a run has
_MOST_VALIDATION_GAMES = 500
_one_at_a_time = threading.Lock()  # NumPy's and torch's generators belong to the whole process.


class Checkpoint(NamedTuple):
    """A checkpoint's file, read."""

    #: Its `kind`, `settings` and work `done`.
    run: dict[str, Any]
    #: Whatever else its trainer needs to go on.
    learned: Any


class Report(NamedTuple):
    """Of a moment's training."""

    #: The games that count for the training's win rate, and how many of them were won.
    wins: int
    games: int
    figures: Mapping[str, float]
    #: How many games have ended, if those are not the games that count.
    episodes: int | None = None


class Trainer(Generic[S]):
    """One kind of training. A subclass is made from its settings, its deals and any checkpoint."""

    def __init__(
        self, settings: S, starts: TrainingDeals, saved: Checkpoint | None, trust: bool = False
    ) -> None:
        self.settings = settings
        self.done = int(saved.run["done"]) if saved else 0

    @staticmethod
    def read(checkpoint: Path, trust: bool) -> Checkpoint:
        raise NotImplementedError

    def advance(self) -> Report:
        """Train for a moment, and add that to `done`."""
        raise NotImplementedError

    def finish(self) -> None:
        """Do what is due before a checkpoint."""
        raise NotImplementedError

    def win_rate(self, deals: range) -> float:
        """Play some deals without learning from them."""
        raise NotImplementedError

    def files(self) -> Files:
        raise NotImplementedError

    def header(self) -> dict[str, Any]:
        """What each of its files says of the run."""
        settings = self.settings
        features = PLAYERS[self.settings.kind].features
        about = {"kind": settings.kind, "unit": settings.unit, "settings": asdict(settings)}
        return about | {"done": self.done, "features": features}


def trainer_class(kind: type[Settings]) -> type[Trainer[Any]]:
    with needs_extra("train", f"solitario-train {kind.kind}"):
        found: type[Trainer[Any]] = resolve_name(kind.trainer)
    return found


class Segment(NamedTuple):
    """What a segment gave. Its rows count `seconds` and `episodes` from its own start."""

    files: Files
    done: int
    rows: dict[int, dict[str, float]]


def train_segment(
    starts: TrainingDeals,
    eval_games: int,
    piece: tuple[Settings, Checkpoint, int],
    goes_on: Callable[[int, Report], bool] = lambda _done, _report: True,
) -> Segment:
    """Train from a checkpoint until so much is done, or until `goes_on` says to stop."""
    settings, saved, until = piece
    deals = NAMED_SETS["validation"][: min(eval_games, _MOST_VALIDATION_GAMES)]
    rows = dict[int, dict[str, float]]()
    reports = list[Report]()
    began = time.monotonic()
    episodes = 0

    def add_row(validates: bool) -> None:
        """It holds the means since the row before."""
        nonlocal episodes
        row = rows.setdefault(trainer.done, {})
        if reports:
            for name in reports[0].figures:
                row[name] = fmean(each.figures[name] for each in reports)
        if games := sum(each.games for each in reports):
            row[TRAINING_COLUMN] = sum(each.wins for each in reports) / games
        if validates:
            row[VALIDATION_COLUMN] = trainer.win_rate(deals)
        episodes += sum(each.games if each.episodes is None else each.episodes for each in reports)
        row |= {"seconds": time.monotonic() - began, "episodes": episodes}
        reports.clear()

    def has_entered_next(parts: int) -> bool:
        """Whether the last `advance` entered another of so many equal parts of the run."""
        return trainer.done * parts // settings.total > before * parts // settings.total

    with _one_at_a_time:
        trainer = trainer_class(type(settings))(settings, starts, saved)
        if not (before := trainer.done):
            add_row(validates=True)
        while trainer.done < until:
            before = trainer.done
            reports.append(trainer.advance())
            if not goes_on(trainer.done, reports[-1]) or trainer.done >= until:
                break
            if has_entered_next(_ROWS):
                add_row(has_entered_next(_VALIDATIONS))
        trainer.finish()
        add_row(trainer.done >= settings.total or has_entered_next(_VALIDATIONS))
        return Segment(trainer.files(), trainer.done, rows)
