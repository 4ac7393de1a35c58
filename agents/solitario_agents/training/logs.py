"""Writing a run's logs: `metrics.csv`, and TensorBoard's event files."""

import csv
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

from solitario_agents.training.folders import set_aside
from solitario_agents.training.progress import Progress
from solitario_env.policies.metrics import (
    TRAINING_COLUMN,
    VALIDATION_COLUMN,
    MetricsFile,
    read_metrics,
)
from solitario_env.policies.runs import METRICS
from solitario_env.support.checks import needs_extra
from solitario_env.support.console import err
from solitario_env.support.files import naming, replacing

Metrics = Mapping[str, float]


class Log:
    """Gathers what the trainer reports, and writes it out a row at a time."""

    def __init__(self, progress: Progress[Any], rows: "csv.DictWriter[str]", events: Any) -> None:
        self._progress, self._rows, self._events = progress, rows, events
        self._reports: list[Metrics] = []
        self._began = time.monotonic() - self.latest("seconds")

    def latest(self, column: str) -> float:
        return next((row[column] for row in self._progress.metrics[::-1] if column in row), 0)

    def gather(self, metrics: Metrics) -> None:
        self._reports.append(metrics)

    def write_row(self, validation_win_rate: float | None) -> None:
        """The row holds the means since the last one."""
        progress, names = self._progress, self._reports[0] if self._reports else ()
        figures = {name: fmean(report[name] for report in self._reports) for name in names}
        if progress.games:
            figures[TRAINING_COLUMN] = progress.wins / progress.games
        if validation_win_rate is not None:
            figures[VALIDATION_COLUMN] = validation_win_rate
        row = {
            progress.unit: progress.done,
            "seconds": round(time.monotonic() - self._began, 2),
            "episodes": self.latest("episodes") + progress.games,
        }
        progress.metrics.append(row | {name: float(f"{x:.6g}") for name, x in figures.items()})
        self._rows.writerow(progress.metrics[-1])
        if self._events:
            for name, figure in figures.items():
                self._events.add_scalar(name, figure, progress.done)
            self._events.flush()
        self._reports, progress.wins, progress.games = [], 0, 0


@contextmanager
def open_log(
    progress: Progress[Any], folder: Path, names: Sequence[str], tensorboard: bool
) -> Iterator[Log]:
    """Begin from the checkpoint's rows: any later ones are of work that will be done again."""
    ours = [progress.unit, "seconds", "episodes", TRAINING_COLUMN, VALIDATION_COLUMN, *names]
    added, path = _added_cells(folder, ours), folder / METRICS
    columns = [*ours, *dict.fromkeys(name for cells in added.values() for name in cells)]
    try:
        with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
            earlier = csv.DictWriter(file, columns)
            earlier.writeheader()
            earlier.writerows(row | added.get(row[progress.unit], {}) for row in progress.metrics)
    except PermissionError as error:  # The checkpoint has the rows too.
        err.print(f"Training goes on without its log, which --resume will write: {error}")
        path = Path(os.devnull)
    with ExitStack() as stack:
        stack.enter_context(naming(path))
        # It is flushed at each line's end, so that a kill loses no row.
        lines = stack.enter_context(path.open("a", buffering=1, newline="", encoding="utf-8"))
        events = stack.enter_context(_event_writer(folder, progress.done)) if tensorboard else None
        yield Log(progress, csv.DictWriter(lines, columns), events)


def readable_metrics(folder: Path) -> MetricsFile | None:
    """A log that is damaged is set aside."""
    try:
        return read_metrics(folder)
    except ValueError:
        set_aside(folder / METRICS)
        return None


def _added_cells(folder: Path, ours: Sequence[str]) -> dict[int, dict[str, str]]:
    """By the work done, the cells of the columns that the user has added."""
    logged = readable_metrics(folder)
    return {
        done: {name: cell for name, cell in row.items() if name.lower() not in ours}
        for done, row in (logged.rows.items() if logged else ())
    }


def _event_writer(folder: Path, done: int) -> Any:
    with needs_extra("train", "--tensorboard"):
        from torch.utils.tensorboard import SummaryWriter
    return SummaryWriter(str(folder), purge_step=done + 1 if done else None)
