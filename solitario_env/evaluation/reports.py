"""A study's results for programs to read: JSON, and a CSV by deal."""

import csv
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, compress, cycle
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from solitario_env.evaluation.jobs import BatchResults
from solitario_env.evaluation.results import Tally
from solitario_env.evaluation.scoreboard import Scoreboard
from solitario_env.evaluation.study import Study
from solitario_env.evaluation.study_board import StudyBoard
from solitario_env.support.files import replacing
from solitario_env.support.version import __version__

FORMAT = 1
_COLUMNS = ("agent", "won", "score", "steps", "cut_off", "known_winnable")
_FIGURES = ("mean_score", "cut_off_rate", "seconds_per_game")


@contextmanager
def result_file(path: Path, study: Study) -> Iterator[Callable[[BatchResults], None]]:
    """Give `write(batch)`. The file takes its place once all is written, less any failed runs."""
    names = [_as_text(name) for method in study.methods for name in method.run_names]
    conditions = [[_as_text(name)] if name else [] for name in study.deals]
    headers, labels = zip(*(deals.column() for deals in study.deals.values()), strict=True)
    failed: set[int] = set()

    def write(batch: BatchResults) -> None:
        failed.update(batch.failures)
        for place, played in batch.played.items():
            for same_deal in zip(*(results.tolist() for results, _ in played), strict=True):
                label = next(labels[place])
                for name, (_, *outcome) in zip(names, same_deal, strict=True):
                    rows.writerow([label, name, *map(int, outcome), *conditions[place]])

    with replacing(path) as scratch, scratch.open("w+", newline="", encoding="utf-8") as file:
        rows, first = csv.writer(file), headers[0] if len(set(headers)) == 1 else "start"
        rows.writerow([first, *_COLUMNS, *["condition"] * len(conditions[0])])
        yield write
        if failed:
            _keep_rows(file, cycle(run not in failed for run in range(len(names))))


def _keep_rows(file: IO[str], kept: Iterable[bool]) -> None:
    with TemporaryFile("w+", newline="", encoding="utf-8") as rest:
        file.seek(0)
        csv.writer(rest).writerows(compress(csv.reader(file), chain([True], kept)))
        rest.seek(0)
        file.seek(0)
        file.truncate()
        shutil.copyfileobj(rest, file)


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip()[:1] in "=+-@" else name


def summary(study: StudyBoard) -> dict[str, Any]:
    figures = _summary(study.boards[0])
    if study.has_conditions:
        named = zip(study.conditions, study.boards, strict=True)
        figures = {
            "conditions": [{"name": name} | _summary(board) for name, board in named],
            "condition_differences": [each._asdict() for each in study.condition_differences()],
        }
    left_out = study.boards[0].left_out
    return {
        "format": FORMAT,
        "version": __version__,
        **figures,
        "left_out": [{"name": str(folder), "reason": why} for folder, why in left_out],
        "failures": [each._asdict() for each in study.failures],
        "notes": study.notes,
    }


def _summary(board: Scoreboard) -> dict[str, Any]:
    deals, of_runs = board.deals, ("wins", "win_rate", "interval", "known_winnable")
    which: dict[str, Any] = {"deals": "endgames" if deals.is_endgames else "given"}
    if not deals.is_endgames and deals.given is None:
        which = {"first_deal": deals.numbers[0]}
    return {
        "games": board.tallies[0].games,
        **which,
        **board.variant.env_kwargs,
        "agents": [
            {"name": name} | _figures(tally, *of_runs)
            for name, tally in zip(board.run_names, board.tallies, strict=True)
        ],
        "methods": method_rows(board),
        "differences": [difference._asdict() for difference in board.differences()],
    }


def method_rows(board: Scoreboard) -> list[dict[str, Any]]:
    return [
        {"name": name, "runs": len(rates), "win_rate": pooled.win_rate, "low": low, "high": high}
        | _figures(pooled)
        | {"run_win_rates": rates}
        for name, pooled, (low, high), rates in board.standings()
    ]


def _figures(tally: Tally, *first: str) -> dict[str, Any]:
    exact = () if tally.optimum is None else ("optimum", "regret")
    return {key: getattr(tally, key) for key in (*first, *_FIGURES, "winnable_win_rate", *exact)}
