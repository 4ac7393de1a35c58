"""A rating's table for programs to read: JSON, and a CSV by deal."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.results import (
    Summary,
    Table,
    condition_differences,
    differences,
    run_win_rates,
    summary_of,
)
from solitario_env.game.deck import Deck
from solitario_env.support.files import replacing
from solitario_env.support.version import __version__

FORMAT = 1
_COLUMNS = ("agent", "won", "score", "steps", "cut_off", "known_winnable")
_OF_RUNS = ("wins", "win_rate", "interval", "known_winnable")
_FIGURES = ("mean_score", "cut_off_rate", "seconds_per_game", "winnable_win_rate")
_OF_ENDGAMES = ("optimum", "regret", "regret_interval", "positions")


def write_csv(table: Table, path: Path) -> None:
    headers, labels = zip(*map(_first_column, table.deals.values()), strict=True)
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        rows, first = csv.writer(file), headers[0] if len(set(headers)) == 1 else "start"
        has_loss = any(deals.is_puzzles for deals in table.deals.values())
        rows.writerow(
            [first, *_COLUMNS, *["condition"] * table.has_conditions, *["loss"] * has_loss]
        )
        for condition, own in zip(table.deals, labels, strict=True):
            last = [_as_text(condition)] if condition else []
            games = {_as_text(run): table.games[run, condition] for run in table.runs}
            for row, label in enumerate(own):
                for run, results in games.items():
                    figures = results.item(row)
                    whole, loss = figures[1 : len(_COLUMNS)], figures[len(_COLUMNS) :]
                    rows.writerow([label, run, *map(int, whole), *last, *loss])


def _first_column(deals: DealSet) -> tuple[str, Iterable[object]]:
    """Only a column of deals has the header `deal`, which makes that file a deals file."""
    if isinstance(deals.numbers, range):
        return deals.noun, deals.numbers
    if isinstance(deals.starts, list) and all(isinstance(x, int | Deck) for x in deals.starts):
        return "deal", deals.starts
    return "start", range(deals.size)


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip()[:1] in "=+-@" else name


def as_json(table: Table) -> dict[str, Any]:
    if table.has_conditions:
        figures = {
            "conditions": [{"name": name} | _of_condition(table, name) for name in table.deals],
            "condition_differences": [each._asdict() for each in condition_differences(table)],
        }
    else:
        figures = _of_condition(table, "")
    return {
        "format": FORMAT,
        "version": __version__,
        **figures,
        "left_out": [{"name": name, "reason": why} for name, why in table.left_out.items()],
        "failures": [{"name": name, "reason": why} for name, why in table.reasons.items()],
        "notes": table.all_notes,
    }


def _of_condition(table: Table, condition: str) -> dict[str, Any]:
    deals = table.deals[condition]
    which: dict[str, Any] = {"deals": "given" if deals.best is None else f"{deals.noun}s"}
    if isinstance(deals.starts, range) and deals.starts.step == 1:
        which = {"first_deal": deals.starts.start}
    return {
        "games": deals.size,
        **which,
        **deals.variant.env_kwargs,
        "agents": [
            {"name": run} | _figures(summary_of(table, [run], condition), *_OF_RUNS)
            for run in table.runs
        ],
        "methods": [method_row(table, method, condition) for method in table.methods],
        "differences": [each._asdict() for each in differences(table, condition)],
    }


def method_row(table: Table, method: str, condition: str) -> dict[str, Any]:
    found = summary_of(table, runs := table.methods[method], condition)
    low, high = found.interval
    return (
        {"name": method, "runs": len(runs), "win_rate": found.win_rate, "low": low, "high": high}
        | _figures(found)
        | {"run_win_rates": run_win_rates(table, method, condition)}
    )


def _figures(found: Summary, *first: str) -> dict[str, Any]:
    keys = *first, *_FIGURES, *(_OF_ENDGAMES if found.positions else ())
    keys += ("fallback_rate",) if found.fallback_rate is not None else ()
    return {key: getattr(found, key) for key in keys}
