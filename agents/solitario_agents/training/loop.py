"""What every trainer goes through: logs, checkpoints and Ctrl-C."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol

from solitario_agents.training.deals import TrainingDeals, keep_copy
from solitario_agents.training.folders import set_aside_strangers
from solitario_agents.training.logs import Metrics, open_log
from solitario_agents.training.progress import Progress
from solitario_agents.training.settings import KINDS
from solitario_env.game.deck import NAMED_SETS
from solitario_env.policies.metrics import TRAINING_COLUMN
from solitario_env.policies.runs import CHECKPOINTS, PICTURE, Run
from solitario_env.support.checks import needs_extra
from solitario_env.support.console import Show, err, progress_bar
from solitario_env.support.files import replacing
from solitario_env.support.stopping import held_signals

with needs_extra("train", "solitario-train"):
    import matplotlib  # noqa: F401

    from solitario_env.evaluation.charts import run_chart

_SECONDS_BETWEEN_CHECKPOINTS = 30
# How many of each a run has.
_ROWS, _VALIDATIONS = 100, 10
_MOST_VALIDATION_GAMES = 500


class Trainer(Protocol):
    progress: Progress[Any]
    #: The names of what `advance` reports.
    METRICS: ClassVar[tuple[str, ...]]

    def __init__(self, given: dict[str, Any], checkpoint: Path | None, trust: bool) -> None:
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


def _try_to_save(trainer: Trainer, folder: Path) -> None:
    try:
        save(trainer, folder)
    except PermissionError as error:
        err.print(f"Training goes on, and will save later: {error}")


def new_trainer(kind: str, given: dict[str, Any], checkpoint: Path | None, trust: bool) -> Trainer:
    with needs_extra("train", f"solitario-train {kind}"):
        trainer_class: type[Trainer] = resolve_name(KINDS[kind].trainer)
    return trainer_class(given, checkpoint, trust)


@dataclass(frozen=True)
class Loop:
    """What a command asks of each of its runs, beside the run's own settings."""

    starts: TrainingDeals
    eval_games: int
    tensorboard: bool
    trust: bool

    def run_here(self, trainer: Trainer, folder: Path, until: float = math.inf) -> None:
        """Train behind a progress bar. Ctrl-C and `kill` save the run, and then stop it."""
        run = trainer.progress
        with held_signals() as stops:
            with progress_bar(run.unit.capitalize(), run.total, run.done) as show:
                self.run(trainer, folder, until, stops, show)
            if stops:
                err.print(f"Stopped and saved at {run.done:,} {run.unit}. To go on, add --resume.")

    def run(
        self,
        trainer: Trainer,
        folder: Path,
        until: float,
        stops: Sequence[int] = (),
        show: Show = lambda _done, _note: None,
    ) -> None:
        """Train to the run's end, or until so much is done, or a signal appears in `stops`."""
        run = trainer.progress
        deals = NAMED_SETS["validation"][: min(self.eval_games, _MOST_VALIDATION_GAMES)]
        set_aside_strangers(folder)
        save(trainer, folder)
        keep_copy(self.starts, folder)
        with open_log(run, folder, trainer.METRICS, self.tensorboard) as log:
            if not run.metrics or run.done > log.latest(run.unit):
                log.write_row(trainer.win_rate(deals))
            saved_at = time.monotonic()
            while run.done < min(run.total, until) and not stops:
                before = run.done
                log.gather(trainer.advance())
                if run.done < run.total and _entered_next(run, before, _ROWS):
                    is_due = _entered_next(run, before, _VALIDATIONS)
                    log.write_row(trainer.win_rate(deals) if is_due else None)
                show(min(run.done, run.total), f"wins {log.latest(TRAINING_COLUMN):.1%}")
                if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    _try_to_save(trainer, folder)
                    saved_at = time.monotonic()
            trainer.finish()
            if run.done > log.latest(run.unit):
                log.write_row(trainer.win_rate(deals) if run.done >= run.total else None)
            save(trainer, folder)
        save_picture(folder, run_chart(Run.at(folder), {}))


def save_picture(folder: Path, figure: Any) -> None:
    try:
        with replacing(folder / PICTURE) as scratch:
            figure.savefig(scratch)
    except PermissionError as error:  # A viewer that holds it open must not end a sweep.
        err.print(str(error))


def _entered_next(run: Progress[Any], before: int, parts: int) -> bool:
    """Whether the run has entered another of so many equal parts since `before`."""
    return run.done * parts // run.total > before * parts // run.total
