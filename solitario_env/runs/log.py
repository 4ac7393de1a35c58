"""Writing a run's `metrics.csv`, a row at a time. `metrics.py` reads it."""

import csv
import io
import math
import re
from collections import deque
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from solitario_env.runs.metrics import TRAINING_COLUMN, VALIDATION_COLUMN
from solitario_env.support.checks import fraction, quoted
from solitario_env.support.console import err
from solitario_env.support.files import naming, replacing

#: The figures of one row, by column.
Row = dict[str, Any]
_COLUMN = re.compile(r"[^\W_][\w/ .-]*")  # A spreadsheet takes none of these for a formula.


class MetricsLog:
    """Holds the rows of a run, and writes each to the file at once.

    A run that goes back to its last save has rows beyond that point. These *outdated* rows stay at
    the end of the file until the training passes them again.
    """

    def __init__(self, path: Path, unit: str, rows: Mapping[int, Row]) -> None:
        self._path = path
        self._unit = unit
        #: By the work done, in that order. The outdated rows are not among them.
        self.rows = dict(rows)
        self._outdated: deque[tuple[int, Row]] = deque()
        self._is_open_elsewhere = False
        self._needs_rewrite = True
        # The rest describes the file as we last wrote it.
        self._columns: list[str] = []
        self._last_line = b""
        self._outdated_lines: deque[bytes] = deque()
        self._size = 0

    @property
    def last_done(self) -> int:
        """The work done at the latest row."""
        return next(reversed(self.rows), 0)

    def rewind(self, done: int, missing: Mapping[int, Row] | None = None) -> None:
        """Go back to so much work, and add any `missing` rows that the log does not have."""
        rows = sorted({**(missing or {}), **dict(self._outdated), **self.rows}.items())
        self.rows = {at: row for at, row in rows if at <= done}
        self._outdated = deque((at, row) for at, row in rows if at > done)
        self._needs_rewrite = True

    def append(self, done: int, figures: Row, ends_the_run: bool) -> None:
        """Add a row, or add to the latest one if that has the same work done."""
        is_new = done not in self.rows
        self.rows[done] = self.rows.get(done, {}) | figures | {self._unit: done}
        passed = 0
        while self._outdated and (ends_the_run or self._outdated[0][0] <= done):
            self._outdated.popleft()
            passed += 1
        if self._is_open_elsewhere:
            return
        try:
            if self._can_take(self.rows[done]):
                self._write_end(self.rows[done], is_new, passed)
            else:
                self._write_all()
        except PermissionError as error:  # A spreadsheet that holds it open must not end a run.
            err.print(f"Training goes on, and its log is written at the end: {error}")
            self._is_open_elsewhere = True

    def close(self) -> None:
        """Write the rows that had to wait."""
        if self._is_open_elsewhere:
            try:
                self._write_all()
            except PermissionError as error:
                err.print(str(error))

    def _can_take(self, row: Row) -> bool:
        """Whether the file is as we left it, and has the columns of this row."""
        if self._needs_rewrite:
            return False
        is_ours = self._path.is_file() and self._path.stat().st_size == self._size
        return is_ours and row.keys() <= set(self._columns)

    def _write_all(self) -> None:
        self._needs_rewrite = True
        outdated = [row for _, row in self._outdated]
        usual = self._unit, "seconds", "episodes", TRAINING_COLUMN, VALIDATION_COLUMN
        columns = list(dict.fromkeys(chain(usual, *self.rows.values(), *outdated)))
        lines = [_line(columns), *(_line(map(row.get, columns)) for row in self.rows.values())]
        self._last_line = lines[-1]
        self._outdated_lines = deque(_line(map(row.get, columns)) for row in outdated)
        with replacing(self._path, "wb") as file:
            self._size = file.write(b"".join([*lines, *self._outdated_lines]))
        self._columns = columns
        self._needs_rewrite = False

    def _write_end(self, row: Row, is_new: bool, passed: int) -> None:
        """Write the latest row, and after it the outdated ones that have not been passed."""
        self._needs_rewrite = True  # until this has succeeded
        old_end = b"".join(self._outdated_lines)
        if not is_new:
            old_end = self._last_line + old_end
        for _ in range(passed):
            self._outdated_lines.popleft()
        self._last_line = _line(map(row.get, self._columns))
        new_end = b"".join([self._last_line, *self._outdated_lines])
        offset = self._size - len(old_end)
        try:
            _write_from(self._path, offset, new_end)
        except OSError:  # On a full disk, half a row must not stay.
            _write_from(self._path, offset, old_end)
            raise
        self._size = offset + len(new_end)
        self._needs_rewrite = False


def rounded(figure: float) -> float:
    """A figure as the log has it: whole, or with six significant digits."""
    return int(figure) if isinstance(figure, int) else float(f"{float(figure):.6g}")


def checked_row(figures: Mapping[str, Any], unit: str) -> Row:
    """The cells for a user's figures, in a log whose work has this unit."""
    for name in figures:
        _check_column(name, unit)
    return {name: _cell_of(name, figure) for name, figure in figures.items()}


def _check_column(name: str, unit: str) -> None:
    if not _COLUMN.fullmatch(name):
        raise ValueError(
            f"a figure cannot have the name {quoted(name)}: begin it with a letter or a digit, and"
            " go on with those, or with a space or one of _ / . -"
        )
    # The reader of the log ignores case and outer spaces, as spreadsheets may change them.
    as_read = name.strip().lower()
    is_misspelled = as_read in ("seconds", TRAINING_COLUMN, VALIDATION_COLUMN) and name != as_read
    if as_read == unit or is_misspelled:
        raise ValueError(
            f"a figure cannot have the name {quoted(name)}: the log has its own column {as_read}"
        )


def _cell_of(name: str, figure: Any) -> float | None:
    """A figure as the log has it. It may be a tensor. A win rate of NaN gives an empty cell."""
    try:
        number = rounded(figure.item() if hasattr(figure, "item") else figure)
    except (TypeError, ValueError, RuntimeError):
        raise ValueError(
            f"the figure {name} must be one number, not {quoted(figure)}: leave it out of this row"
            " if it has no value"
        ) from None
    if name in (TRAINING_COLUMN, VALIDATION_COLUMN):
        if math.isnan(number):  # That is the mean of no games.
            return None
        fraction(name, number)
    return number


def _line(cells: Iterable[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode()


def _write_from(path: Path, offset: int, data: bytes) -> None:
    """Replace all of a file from this offset on."""
    with naming(path), path.open("r+b") as file:
        # Shorten it first, so that a kill cannot leave a piece of an old row after the new ones.
        file.truncate(min(path.stat().st_size, offset + len(data)))
        file.seek(offset)
        file.write(data)
