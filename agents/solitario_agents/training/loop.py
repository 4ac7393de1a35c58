"""What every trainer goes through: logs, checkpoints and Ctrl-C."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Protocol

from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.logs import Log, Metrics
from solitario_agents.training.progress import Progress
from solitario_env.game.deck import NAMED_SETS
from solitario_env.policies.metrics import TRAINING_COLUMN
from solitario_env.policies.runs import CHECKPOINTS, Run
from solitario_env.support.commands import STOP_SIGNALS
from solitario_env.support.console import progress_bar

_SECONDS_BETWEEN_CHECKPOINTS = 30
# How many of each a run has.
_ROWS, _VALIDATIONS = 100, 10
_MOST_VALIDATION_GAMES = 500


class Trainer(Protocol):
    progress: Progress[Any]
    #: The names of what `advance` reports.
    METRICS: ClassVar[tuple[str, ...]]

    def __init__(self, given: dict[str, Any], checkpoint: Path | None) -> None:
        """Begin a run with the settings given, or resume the one in `checkpoint`."""

    def set_deals(self, starts: TrainingDeals) -> None:
        """Train on these starts, or with None on all numbered deals."""

    def advance(self) -> Metrics:
        """Train for a moment, and add that to `progress`."""

    def finish(self) -> None:
        """Learn from whatever has been played but not yet used."""

    def win_rate(self, deals: range) -> float:
        """Play some deals without learning from them."""

    def save(self, checkpoint: Path) -> None:
        """Write the checkpoint and, beside it, the weights, each atomically."""


def save(trainer: Trainer, folder: Path) -> None:
    """The record comes last, so it never claims more than the files hold."""
    progress = trainer.progress
    trainer.save(folder / CHECKPOINTS[progress.kind])
    Run(folder, progress.kind, asdict(progress.settings), done=progress.done).write_record()


def learn(trainer: Trainer, log: Log, folder: Path, eval_games: int, stops: list[int]) -> None:
    """Train to the run's end, or until a signal appears in `stops`."""
    run = trainer.progress
    deals = NAMED_SETS["validation"][: min(eval_games, _MOST_VALIDATION_GAMES)]
    if not run.metrics or run.done > log.latest(run.unit):
        log.write_row(trainer.win_rate(deals))
    saved_at = time.monotonic()
    with progress_bar(run.unit.capitalize(), run.total, run.done) as show:
        while run.done < run.total and not stops:
            before = run.done
            log.gather(trainer.advance())
            if run.done < run.total and _entered_next(run, before, _ROWS):
                is_due = _entered_next(run, before, _VALIDATIONS)
                log.write_row(trainer.win_rate(deals) if is_due else None)
            show(min(run.done, run.total), f"wins {log.latest(TRAINING_COLUMN):.1%}")
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                save(trainer, folder)
                saved_at = time.monotonic()
    trainer.finish()
    if run.done > log.latest(run.unit):
        log.write_row(trainer.win_rate(deals) if run.done >= run.total else None)
    save(trainer, folder)


def _entered_next(run: Progress[Any], before: int, parts: int) -> bool:
    """Whether the run has entered another of so many equal parts since `before`."""
    return run.done * parts // run.total > before * parts // run.total


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and `kill` in a list, so that training stops at a point where it can save."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in STOP_SIGNALS
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
