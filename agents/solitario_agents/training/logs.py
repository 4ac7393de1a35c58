"""A run's logs: `settings.json`, `metrics.csv`, and TensorBoard's event files."""

import csv
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from solitario_agents.training.runs import Run
from solitario_agents.training.settings import Settings
from solitario_env.evaluation.learning_curves import METRICS, VALIDATION_COLUMN
from solitario_env.support.extras import needs_extra
from solitario_env.support.files import encoding_of, naming, replacing

SETTINGS = "settings.json"
EVENT_FILES = "events.out.tfevents.*"
_FORMAT = 1
Metrics = Mapping[str, float]


def write_settings(folder: Path, kind: str, settings: Settings, seeds: Sequence[int] = ()) -> None:
    """With `seeds`, the folder is a sweep's."""
    record: dict[str, Any] = {"format": _FORMAT, "kind": kind, "settings": asdict(settings)}
    if seeds:
        del record["settings"]["seed"]
        record["seeds"] = list(seeds)
    with replacing(folder / SETTINGS) as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def read_settings(folder: Path) -> dict[str, Any]:
    """What `write_settings` wrote, or nothing if the folder has no such file."""
    try:
        data = (folder / SETTINGS).read_bytes()
        record = json.loads(data.decode(encoding_of(data)))
    except (FileNotFoundError, ValueError):
        return {}
    is_ours = isinstance(record, dict) and record.keys() >= {"format", "kind", "settings"}
    if is_ours and record["format"] != _FORMAT:
        raise ValueError(f"{folder / SETTINGS} is of a later format: upgrade solitario-env")
    return record if is_ours else {}


class Log:
    """Gathers what the trainer reports, and writes it out a row at a time."""

    def __init__(self, run: Run[Any], rows: "csv.DictWriter[str]", events: Any) -> None:
        self._run, self._rows, self._events = run, rows, events
        self._reports: list[Metrics] = []
        last = run.metrics[-1] if run.metrics else {}
        self._began = time.monotonic() - last.get("seconds", 0)
        self._wins, self._episodes = run.wins_and_games()

    def gather(self, metrics: Metrics) -> None:
        self._reports.append(metrics)

    def write_row(self, validation_win_rate: float | None) -> None:
        """The row holds the means since the last one."""
        run, (wins, episodes) = self._run, self._run.wins_and_games()
        names = self._reports[0] if self._reports else ()
        figures = {name: fmean(report[name] for report in self._reports) for name in names}
        if episodes > self._episodes:
            figures["win_rate"] = (wins - self._wins) / (episodes - self._episodes)
        if validation_win_rate is not None:
            figures[VALIDATION_COLUMN] = validation_win_rate
        seconds = round(time.monotonic() - self._began, 2)
        row = {run.unit: run.done, "seconds": seconds, "episodes": episodes}
        run.metrics.append(row | {name: float(f"{each:.6g}") for name, each in figures.items()})
        self._rows.writerow(run.metrics[-1])
        if self._events:
            for name, figure in figures.items():
                self._events.add_scalar(name, figure, run.done)
            self._events.flush()
        self._reports, self._wins, self._episodes = [], wins, episodes


@contextmanager
def open_log(run: Run[Any], folder: Path, names: Sequence[str], tensorboard: bool) -> Iterator[Log]:
    """Begin from the checkpoint's rows: any later ones are of work that will be done again."""
    columns = [run.unit, "seconds", "episodes", "win_rate", VALIDATION_COLUMN, *names]
    path = folder / METRICS
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        earlier = csv.DictWriter(file, columns)
        earlier.writeheader()
        earlier.writerows(run.metrics)
    with ExitStack() as stack:
        stack.enter_context(naming(path))
        # It is flushed at each line's end, so that a kill loses no row.
        lines = stack.enter_context(path.open("a", buffering=1, newline="", encoding="utf-8"))
        events = stack.enter_context(_event_writer(folder, run.done)) if tensorboard else None
        yield Log(run, csv.DictWriter(lines, columns), events)


def _event_writer(folder: Path, done: int) -> Any:
    with needs_extra("train", "--tensorboard"):
        from torch.utils.tensorboard import SummaryWriter
    return SummaryWriter(str(folder), purge_step=done + 1 if done else None)
