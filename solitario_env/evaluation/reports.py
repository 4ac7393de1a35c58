"""A scoreboard for programs to read: JSON, and a CSV by deal."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.methods import Method
from solitario_env.evaluation.results import Tally
from solitario_env.evaluation.scoreboard import Played, Scoreboard
from solitario_env.support.files import replacing

FORMAT = 1
_FIGURES = ("mean_score", "cut_off_rate", "seconds_per_game")


@contextmanager
def result_file(
    path: Path, methods: Sequence[Method], deals: DealSet
) -> Iterator[Callable[[Played], None]]:
    """Give `write(batch)`. The file takes its place once all is written."""
    names = [name for method in methods for name in method.run_names]
    # A spreadsheet would run a cell that begins like a formula.
    cells = [f"'{name}" if name.lstrip()[:1] in "=+-@" else name for name in names]
    header, labels = deals.column()

    def write(batch: Played) -> None:
        for same_deal in zip(*(results.tolist() for results, _ in batch), strict=True):
            label = next(labels)
            for name, (_, *outcome) in zip(cells, same_deal, strict=True):
                rows.writerow([label, name, *map(int, outcome)])

    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow([header, "agent", "won", "score", "steps", "cut_off", "known_winnable"])
        yield write


def summary(board: Scoreboard) -> dict[str, Any]:
    deals, of_runs = board.deals, ("wins", "win_rate", "interval", "known_winnable")
    which: dict[str, Any] = {"deals": "endgames" if deals.is_endgames else "given"}
    if not deals.is_endgames and deals.given is None:
        which = {"first_deal": deals.numbers[0]}
    return {
        "format": FORMAT,
        "games": board.tallies[0].games,
        **which,
        **board.variant.env_kwargs,
        "agents": [
            {"name": name} | _figures(tally, *of_runs)
            for name, tally in zip(board.run_names, board.tallies, strict=True)
        ],
        "methods": method_rows(board),
        "differences": [difference._asdict() for difference in board.differences()],
        "left_out": [{"name": str(folder), "reason": why} for folder, why in board.left_out],
        "notes": list(board.notes),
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
