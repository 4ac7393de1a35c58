"""Reading a results file, also after a spreadsheet or pandas has saved it again.

`reports.py` writes it. The ladder's record is such a file, compressed.
"""

import csv
import lzma
import os
from array import array
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from solitario_env.evaluation.finished import FinishedGames, FinishedRun, key_of
from solitario_env.evaluation.scoring import PUZZLES, Played
from solitario_env.game.deals_file import numbered_lines
from solitario_env.game.rules import DEFAULT
from solitario_env.game.starts import read_start
from solitario_env.policies.loading import is_registered
from solitario_env.runs.folders import RunFolder, Sweep
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath, existing_path, header_in

LADDER = "ladder"
LADDER_FILE = Path(__file__).with_name("ladder.csv.xz")

_SUFFIXES = (".csv", ".tsv", ".txt")
_LABEL_COLUMNS = ("deal", "endgame", "puzzle", "start")
_FIGURES = ("won", "score", "steps", "cut_off")
_GAME_COLUMNS = ("ranks", "work_piles", "view", "allow_repeats", "max_episode_steps")
#: These are the same in all the rows of one run under one condition.
_RUN_COLUMNS = ("agent", "condition", "method", "set", "release", "answers", "fallbacks")
_FLAGS = {"true": 1, "false": 0}
_MOST_TITLES = 10  # lines above the header
_UNKNOWN_RELEASE = "0.4 or earlier"


def finished_runs(name: object) -> list[FinishedRun] | None:
    """The runs that a name stands for, or None if it names no finished games.

    The name is a results file or `ladder`. With `/AGENT` after it, it stands for one agent of that.
    """
    if not isinstance(name, str | os.PathLike) or is_registered(name):
        return None
    text = os.fspath(name).replace(os.sep, "/")
    slashes = [index for index, character in enumerate(text) if character == "/"]
    for end in [len(text), *slashes]:
        if path := _results_file(text[:end], may_be_ladder=isinstance(name, str)):
            runs = list(_ladder()) if path == LADDER_FILE else read_results(path)
            agent = os.fspath(name)[end + 1 :]
            return _runs_of(agent, runs, text[:end]) if agent else runs
    return None


def is_results_file(name: FilePath) -> bool:
    """Whether the name stands for a whole file, and not for one agent of it."""
    return _results_file(os.fspath(name), may_be_ladder=isinstance(name, str)) is not None


def read_results(path: Path) -> list[FinishedRun]:
    """All the runs of a file, or a ValueError that names the file, the line and the cause."""
    with closing(_lines_of(path)) as lines:
        header, separator, first_line = _header_of(path, lines)
        rows = csv.reader((line for _, line in lines), delimiter=separator, strict=True)
        try:
            reader = _Reader(header)
            for cells in rows:
                if any(map(str.strip, cells)) and not cells[0].startswith("# "):
                    reader.add(cells)
        except (ValueError, OverflowError, csv.Error) as error:
            where = f"{path}, line {first_line + rows.line_num}: "
            raise ValueError(str(error) if str(path) in str(error) else f"{where}{error}") from None
    if not reader.groups:
        raise ValueError(f"{path} holds no games")
    return reader.runs(path)


@cache
def _ladder() -> tuple[FinishedRun, ...]:
    return tuple(read_results(LADDER_FILE))


def _results_file(name: str, may_be_ladder: bool) -> Path | None:
    path = existing_path(name) if name else None
    if name == LADDER and may_be_ladder:
        is_users_run = path and path.is_dir() and (RunFolder.at(path).model or Sweep.at(path))
        return None if is_users_run else LADDER_FILE
    return path if path and path.is_file() and path.suffix.lower() in _SUFFIXES else None


def _runs_of(agent: str, runs: list[FinishedRun], file: str) -> list[FinishedRun]:
    """The runs of a method, or else the one run of that label."""
    of_method = [run for run in runs if run.method == agent]
    found = of_method or [run for run in runs if run.label == agent]
    if not found:
        methods = ", ".join(dict.fromkeys(run.method for run in runs))
        raise ValueError(f"{file} has no agent {quoted(agent)}, but only {methods}")
    return found


def _lines_of(path: Path) -> Generator[tuple[int, str], None, None]:
    if path == LADDER_FILE:
        with lzma.open(path, "rt", encoding="utf-8") as file:
            yield from enumerate(file, 1)
    else:
        yield from numbered_lines(path)


def _header_of(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[list[str], str, int]:
    """The names of the columns, their separator, and the number of their line."""
    for number, line in lines:
        if found := header_in(line.lower(), lambda names: "agent" in names and "won" in names):
            names, separator = found
            return [name.replace(" ", "_") for name in names], separator, number
        if number > _MOST_TITLES:
            break
    raise ValueError(
        f"{path} is no results file: it needs the columns that `solitario eval --out` writes"
    )


class _Group:
    """The rows of one run under one condition, in compact columns."""

    def __init__(self, about: dict[str, str], label_column: str) -> None:
        self.label = _users_text(about["agent"])
        if not self.label:
            raise ValueError("its agent has no name")
        self.method = _users_text(about.get("method", "")) or self.label
        self.condition = _users_text(about.get("condition", ""))
        self.source = about.get("set") or label_column
        if self.source == "start":
            raise ValueError("it numbers its starts, but has no column set to tell which they were")
        self.game_arguments = _game_arguments(about)
        counts = {name: _whole(about.get(name) or "0") for name in ("answers", "fallbacks")}
        self.totals = Counter(counts)
        self.release = about.get("release") or _UNKNOWN_RELEASE
        self.keys = array("q")
        self.figures = array("i")  # the `_FIGURES` of each row in turn
        self.losses = array("d")

    def games(self) -> FinishedGames:
        rows = np.zeros(len(self.keys), PUZZLES.row_dtype)
        figures = np.array(self.figures).reshape(-1, len(_FIGURES))
        for name, column in zip(_FIGURES, figures.T, strict=True):
            rows[name] = column
        if self.losses:
            rows["loss"] = self.losses
        played = Played(rows, self.totals, self.release)
        keys = np.array(self.keys)
        return FinishedGames(self.condition, self.game_arguments, self.source, keys, played)


class _Reader:
    """Sorts the rows of a file into groups."""

    def __init__(self, header: list[str]) -> None:
        self._label_column = next((name for name in _LABEL_COLUMNS if name in header), "deal")
        needed = (self._label_column, *_FIGURES)
        self._about = [name for name in (*_RUN_COLUMNS, *_GAME_COLUMNS) if name in header]
        for name in (*needed, *self._about):
            if header.count(name) != 1:
                raise ValueError(f"it needs one column {name}, and has {header.count(name)}")
        self._width = len(header)
        self._needed_cells = itemgetter(*map(header.index, needed))
        # A second index makes the result a tuple, even if `agent` is the only such column.
        self._about_cells = itemgetter(*map(header.index, self._about), header.index("agent"))
        self._loss_index = header.index("loss") if "loss" in header else None
        self._whole: Callable[[str], int] = cache(_whole)
        #: By the label of the run and the name of the condition.
        self.groups: dict[tuple[str, str], _Group] = {}
        self._group_of_cells: dict[tuple[str, ...], _Group] = {}

    def add(self, cells: list[str]) -> None:
        if len(cells) != self._width:
            cells = self._padded(cells)
        about = self._about_cells(cells)
        group = self._group_of_cells.get(about) or self._group_for(about)
        label, *texts = self._needed_cells(cells)
        won, score, steps, cut_off = map(self._whole, texts)
        if not (0 <= won <= 1 and 0 <= cut_off <= 1 and 0 <= score <= 40 and steps >= 0):
            raise ValueError(f"no game has {', '.join(_FIGURES)} of {', '.join(texts)}")
        group.keys.append(int(label) if label.isdecimal() else _key_of_text(label))
        group.figures.extend((won, score, steps, cut_off))
        if group.source.startswith(PUZZLES.noun):
            group.losses.append(_loss("" if self._loss_index is None else cells[self._loss_index]))

    def runs(self, path: Path) -> list[FinishedRun]:
        by_label: dict[str, list[_Group]] = {}
        for group in self.groups.values():
            by_label.setdefault(group.label, []).append(group)
        return [
            FinishedRun(groups[0].method, label, [group.games() for group in groups], path)
            for label, groups in by_label.items()
        ]

    def _padded(self, cells: list[str]) -> list[str]:
        """Some programs leave out the empty cells at a row's end, and some add more."""
        if any(map(str.strip, cells[self._width :])):
            raise ValueError(f"it has more cells than the header's {self._width}")
        return (cells + [""] * self._width)[: self._width]

    def _group_for(self, cells: Sequence[str]) -> _Group:
        about = dict(zip(self._about, map(str.strip, cells), strict=False))
        new = _Group(about, self._label_column)
        group = self.groups.setdefault((new.label, new.condition), new)
        if (group.game_arguments, group.source) != (new.game_arguments, new.source):
            raise ValueError(f"{quoted(new.label)} has another game here than in its earlier rows")
        self._group_of_cells[tuple(cells)] = group
        return group


def _game_arguments(about: dict[str, str]) -> dict[str, Any]:
    """Nothing, unless the file has the columns of the rules and of the view."""
    if not {"ranks", "work_piles", "view"} <= about.keys():
        return {}
    found: dict[str, Any] = {name: about[name] for name in _GAME_COLUMNS if name in about}
    found |= {name: _whole(cell) for name, cell in found.items() if name != "view"}
    if "allow_repeats" in found:
        found["allow_repeats"] = bool(found["allow_repeats"])
    DEFAULT.with_arguments(found)  # This refuses rules that do not exist.
    return found


def _key_of_text(label: str) -> int:
    try:
        return key_of(read_start(label))
    except ValueError as error:
        raise ValueError(f"{quoted(label)} is no deal: {error}") from None


def _whole(cell: str) -> int:
    """A flag or a count. pandas writes 3.0 in a column with a gap, and TRUE is a spreadsheet's."""
    text = cell.strip().lower().removesuffix(".0").removesuffix(",0")
    if text in _FLAGS:
        return _FLAGS[text]
    if not text.removeprefix("-").isdecimal():
        raise ValueError(f"it has {quoted(cell)} where a whole number belongs")
    return int(text)


def _loss(cell: str) -> float:
    try:
        loss = float(cell.replace(",", "."))
    except ValueError:
        loss = -1
    if not 0 <= loss <= 1:
        raise ValueError(f"a puzzle needs a loss from 0 to 1, not {quoted(cell)}")
    return loss


def _users_text(cell: str) -> str:
    """A name without the `'` that keeps a spreadsheet from running it as a formula."""
    return cell[1:] if cell.startswith("'") and looks_like_a_formula(cell[1:]) else cell


def looks_like_a_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))
