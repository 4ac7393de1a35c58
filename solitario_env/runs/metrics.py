"""A run's `metrics.csv`, which is its learning curve, also after other programs have saved it."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from solitario_env.runs.folders import METRICS, RunFolder
from solitario_env.support.checks import quoted
from solitario_env.support.files import decoded, header_in

TRAINING_COLUMN, VALIDATION_COLUMN = "win_rate", "validation_win_rate"
UNITS = ("steps", "games", "epochs", "seconds")
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d+(?:[eE][-+]?\d+)?%?)$")
_WORK = re.compile(r"(\d+)(?:\.0{1,2})?")


class MetricsFile(NamedTuple):
    """The cells of each row by column, in the order of the work done."""

    path: Path
    unit: str
    rows: dict[int, dict[str, str]]

    def curve(self, column: str) -> tuple[list[int], list[float]]:
        """The work done and the win rate, where a column of win rates has one."""
        cells = {done: row[column] for done, row in self.rows.items() if row.get(column)}
        return list(cells), [self._rate(column, cell) for cell in cells.values()]

    def _rate(self, column: str, cell: str) -> float:
        try:
            rate = float(cell.removesuffix("%")) / (100 if "%" in cell else 1)
        except ValueError:
            rate = -1
        if not 0 <= rate <= 1:
            raise ValueError(f"{self.path} has {quoted(cell)} as a {column}: write it from 0 to 1")
        return rate


def read_metrics(folder: Path | None) -> MetricsFile | None:
    """A run's `metrics.csv`, or None if it has none. The columns are found by their names."""
    if folder is None or not (path := folder / METRICS).is_file():
        return None
    text = decoded(path.read_bytes())
    lines = io.StringIO(text, newline=None)
    known = RunFolder.at(folder).unit
    units = [unit for unit in UNITS if known in (unit, "")]

    def is_header(cells: list[str]) -> bool:
        names = set(map(str.lower, cells))
        return VALIDATION_COLUMN in names and not names.isdisjoint(units)

    try:
        for line in lines:  # A title may come first.
            if found := header_in(line, is_header):
                cells, separator = found
                unit = next(unit for unit in units if unit in map(str.lower, cells))
                ours = {unit, TRAINING_COLUMN, VALIDATION_COLUMN}
                misspelled = ours.difference(cells)  # Any other spelling is then the user's column.
                header = [x.lower() if x.lower() in misspelled else x for x in cells]
                rows = list(map(_cells, csv.reader(lines, delimiter=separator)))
                if rows and len(rows[-1]) < len(header) and not text.endswith("\n"):
                    rows.pop()  # A kill or a full disk has cut it short.
                return MetricsFile(path, unit, _by_work(path, unit, header, rows))
    except csv.Error as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    raise ValueError(f"{path} needs the columns {VALIDATION_COLUMN} and {known or 'steps'}")


def _cells(row: list[str]) -> list[str]:
    return [_DECIMAL_COMMA.sub(r"\1.\2", cell.strip()) for cell in row]


def _by_work(
    path: Path, unit: str, header: list[str], rows: list[list[str]]
) -> dict[int, dict[str, str]]:
    found = {}
    for cells in filter(any, rows):
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if any(cells[len(header) :]):
            raise ValueError(f"{path} has a row with more cells than its header: {quoted(cells)}")
        if not (work := _WORK.fullmatch(row.get(unit, ""))):
            raise ValueError(f"{path} has {quoted(row.get(unit))} as {unit}: write plain digits")
        found[int(work[1])] = row
    return dict(sorted(found.items()))
