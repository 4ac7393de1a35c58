"""What every trainer goes through: logs, checkpoints and Ctrl-C."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Protocol

from solitario_agents.training.deals import TrainingDeals
from solitario_agents.training.logs import Log, Metrics
from solitario_agents.training.runs import Run
from solitario_env.game.deal_sources import NAMED_SETS
from solitario_env.support.commands import STOP_SIGNALS
from solitario_env.support.console import progress_bar

_SECONDS_BETWEEN_CHECKPOINTS = 30
# How many of each a run has.
_ROWS, _VALIDATIONS = 100, 10
_MOST_VALIDATION_GAMES = 500


class Trainer(Protocol):
    run: Run[Any]
    #: The names of what `advance` reports.
    METRICS: ClassVar[tuple[str, ...]]

    def __init__(self, given: dict[str, Any], checkpoint: Path | None) -> None:
        """Begin a run with the settings given, or resume the one in `checkpoint`."""

    def set_deals(self, starts: TrainingDeals) -> None:
        """Train on these starts, or with None on all numbered deals."""

    def advance(self) -> Metrics:
        """Train for a moment, and record it in `run`."""

    def finish(self) -> None:
        """Learn from whatever has been played but not yet used."""

    def win_rate(self, deals: range) -> float:
        """Play some deals without learning from them."""

    def save(self, checkpoint: Path) -> None:
        """Write the checkpoint and, beside it, the weights, each atomically."""


def learn(trainer: Trainer, log: Log, checkpoint: Path, eval_games: int, stops: list[int]) -> None:
    """Train to the run's end, or until a signal appears in `stops`."""
    run, deals = trainer.run, NAMED_SETS["validation"][: min(eval_games, _MOST_VALIDATION_GAMES)]
    if not run.metrics:
        log.write_row(trainer.win_rate(deals))
    saved_at = time.monotonic()
    with progress_bar(run.unit.capitalize(), run.total, run.done) as progress:
        while run.done < run.total and not stops:
            before = run.done
            log.gather(trainer.advance())
            if run.done < run.total and _entered_next(run, before, _ROWS):
                is_due = _entered_next(run, before, _VALIDATIONS)
                log.write_row(trainer.win_rate(deals) if is_due else None)
            progress(min(run.done, run.total), f"wins {run.recent_win_rate():.1%}")
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                trainer.save(checkpoint)
                saved_at = time.monotonic()
    trainer.finish()
    if run.done > run.metrics[-1][run.unit]:
        log.write_row(trainer.win_rate(deals) if run.done >= run.total else None)
    trainer.save(checkpoint)


def _entered_next(run: Run[Any], before: int, parts: int) -> bool:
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
