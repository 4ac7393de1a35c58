"""A rating's table as text for people to read, and as JSON and CSV for programs."""

import csv
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.results import (
    Summary,
    Table,
    condition_differences,
    difference,
    differences,
    run_win_rates,
    summary_of,
)
from solitario_env.game.cards import Deck
from solitario_env.support.console import Rows
from solitario_env.support.files import replacing
from solitario_env.support.intervals import Interval

#: With more than so many, all the pairs would bury the result.
_MOST_METHODS, _MOST_CONDITIONS = 5, 3
_PERCENTS = "{:.1%} to {:.1%}"

_COLUMNS = ("agent", "won", "score", "steps", "cut_off", "known_winnable")
_OF_RUNS = ("wins", "win_rate", "interval", "known_winnable")
_FIGURES = ("mean_score", "cut_off_rate", "seconds_per_game", "winnable_win_rate")
_OF_ENDGAMES = ("optimum", "regret", "regret_interval", "positions")


def report(table: Table) -> Iterator[str | Rows]:
    """Its parts, for `text_of` or `html_of`."""
    methods, first = list(table.methods), next(iter(table.deals))
    if is_ranked := len(methods) > _MOST_METHODS:
        methods.sort(key=lambda each: -table.outcomes(table.methods[each], first).mean())
    failed = [{"Agent": run, "Failed, and left out": why} for run, why in table.failures.items()]
    if table.has_conditions:
        yield from (f"{name}: {deals.title}" for name, deals in table.deals.items())
        yield from _by_heading([*(_by_condition(table, method) for method in methods), *failed])
        yield from _by_heading(_between_conditions(table))
    else:
        yield table.deals[""].title
        rows = [_standing(table, method) for method in methods]
        if is_ranked:
            rows = [row | {"Rank": str(rank)} for rank, row in enumerate(rows, 1)]
        found = summary_of(table, table.runs[:1], "")
        if table.deals[""].is_puzzles:
            yield rows + failed
            yield "A turn that loses nothing solves its puzzle. The regret is a turn's mean loss."
        else:
            best = [{"Agent": "the optimum", "Wins": f"{found.optimum or 0:.2%}"}]
            yield best * bool(found.optimum) + rows + failed
        if known := found.known_winnable:
            yield f"Of winnable: the share won of the {known:,} deals known to be winnable."
    yield from table.notes
    pairs = list(pairwise(methods) if is_ranked else combinations(methods, 2))
    yield from _by_heading(
        _difference(table, *pair, name) for name in table.deals for pair in pairs
    )
    if is_ranked:
        yield "Each is set against the next in rank. All pairs are in --json, and in `differences`."


def _by_heading(rows: Iterable[dict[str, str]]) -> Iterable[Rows]:
    """A table for each set of headings."""
    tables: dict[tuple[str, ...], Rows] = {}
    for row in rows:
        tables.setdefault(tuple(row), []).append(row)
    return tables.values()


def _interval_heading(table: Table, *methods: str) -> str:
    """One run has no spread of seeds, so it tells nothing of how another training would do."""
    sampled = " or ".join(
        {"positions" if d.best is not None else "deals": 0 for d in table.deals.values()}
    )
    have_seeds = [len(table.methods[method]) > 1 for method in methods]
    seeds = (
        " and seeds" if all(have_seeds) else " and one side's seeds" if any(have_seeds) else " only"
    )
    return f"95% interval over {sampled}{seeds}"


def _standing(table: Table, method: str) -> dict[str, str]:
    found, row = summary_of(table, table.methods[method], ""), {"Agent": method}
    wins = "Solved" if (is_puzzles := table.deals[""].is_puzzles) else "Wins"
    if len(table.runs) > len(table.methods):
        row["Runs"] = str(len(table.methods[method]))
        # Both columns then come in this place, whichever of them the first row fills.
        row |= dict.fromkeys(
            [wins, *(_interval_heading(table, each) for each in table.methods)], ""
        )
    if found.optimum and found.regret is not None and found.regret_interval:
        low, high = (100 * end for end in found.regret_interval)
        row[wins], row["Regret, points"] = f"{found.win_rate:.2%}", f"{100 * found.regret:.2f}"
        row[_interval_heading(table, method)] = f"{low:.1f} to {high:.1f} points of regret"
        if not is_puzzles:
            row["Of optimum"] = f"{found.win_rate / found.optimum:.1%}"
    else:
        row["Wins"] = f"{found.win_rate:.1%}"
        row[_interval_heading(table, method)] = _PERCENTS.format(*found.interval)
        if found.known_winnable:
            row["Of winnable"] = f"{found.winnable_win_rate:.1%}"
        row["Score"] = f"{found.mean_score:.1f}"
    milliseconds = 1000 * found.seconds_per_game
    return row | {"Cut off": f"{found.cut_off_rate:.1%}", "ms/game": f"{milliseconds:.2f}"}


def _by_condition(table: Table, method: str) -> dict[str, str]:
    runs = table.methods[method]
    row = {f"Agent ({_interval_heading(table, method)})": method, "Runs": str(len(runs))}
    for name in table.deals:
        found = summary_of(table, runs, name)
        regret = "" if found.regret is None else f", regret {100 * found.regret:.1f}"
        wins = "Solved" if table.deals[name].is_puzzles else "Wins"
        row[f"{wins}: {name}"] = (
            f"{found.win_rate:.1%} ({_PERCENTS.format(*found.interval)}{regret})"
        )
    return row


def _between_conditions(table: Table) -> Iterator[dict[str, str]]:
    for each in condition_differences(table):
        if len(table.deals) <= _MOST_CONDITIONS or each.first == next(iter(table.deals)):
            yield (
                {"Between conditions": each.method, "Difference": f"{each.first} - {each.second}"}
                | _points(each.difference, each.interval, _interval_heading(table, each.method))
                | {"Deals": "the same" if each.paired else "different"}
            )


def _difference(table: Table, first: str, second: str, condition: str) -> dict[str, str]:
    found = difference(table, first, second, condition)
    is_mixed = (len(table.methods[first]) > 1) != (len(table.methods[second]) > 1)
    same = "Regret saved" if table.deals[condition].is_puzzles else "On the same deals"
    heading = "Against one run, and not its method" if is_mixed else same
    return {f"{heading}: {condition}" if condition else heading: f"{first} - {second}"} | _points(
        found.difference, found.interval, _interval_heading(table, first, second)
    )


def _points(gap: float, interval: Interval, heading: str) -> dict[str, str]:
    low, high = (100 * end for end in interval)
    return {"Points": f"{100 * gap:+z.1f}", heading: f"{low:+z.1f} to {high:+z.1f}"}


def write_csv(table: Table, path: Path) -> None:
    headers, labels = zip(*map(_first_column, table.deals.values()), strict=True)
    with replacing(path) as file:
        rows, first = csv.writer(file), headers[0] if len(set(headers)) == 1 else "start"
        has_loss = any(deals.is_puzzles for deals in table.deals.values())
        rows.writerow(
            [first, *_COLUMNS, *["condition"] * table.has_conditions, *["loss"] * has_loss]
        )
        for condition, own in zip(table.deals, labels, strict=True):
            last = [_as_text(condition)] if condition else []
            games = {_as_text(run): table.played[run][condition].games for run in table.runs}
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
