"""A rating's `Scoreboard` as text for people to read, and as JSON and CSV for programs."""

import csv
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.results import (
    Scoreboard,
    Summary,
    condition_differences,
    difference,
    differences,
    run_win_rates,
    summary_of,
)
from solitario_env.evaluation.study import NO_CONDITION
from solitario_env.game.cards import Deck
from solitario_env.support.console import Rows
from solitario_env.support.files import replacing
from solitario_env.support.intervals import Interval

#: With more methods or conditions than these, a list of all the pairs would bury the result.
_MOST_METHODS, _MOST_CONDITIONS = 5, 3
_PERCENTS = "{:.1%} to {:.1%}"

_COLUMNS = ("agent", "won", "score", "steps", "cut_off", "known_winnable")
_RUN_KEYS = ("wins", "win_rate", "interval", "known_winnable")
_COMMON_KEYS = ("mean_score", "cut_off_rate", "seconds_per_game", "winnable_win_rate")
_POSITION_KEYS = ("optimum", "regret", "regret_interval", "positions")


def report(board: Scoreboard) -> Iterator[str | Rows]:
    """The paragraphs and tables of the report, for `text_of` or `html_of`."""
    methods = list(board.methods)
    is_ranked = len(methods) > _MOST_METHODS
    if is_ranked:
        first = next(iter(board.deals))
        methods.sort(key=lambda method: -board.outcomes(board.methods[method], first).mean())
    if board.has_conditions:
        yield from _standings_by_condition(board, methods)
    else:
        yield from _standings(board, methods, is_ranked)
    yield from board.notes
    pairs = list(pairwise(methods) if is_ranked else combinations(methods, 2))
    yield from _by_heading(
        _difference(board, *pair, condition) for condition in board.deals for pair in pairs
    )
    if is_ranked:
        yield "Each is set against the next in rank. All pairs are in --json, and in `differences`."


def _standings(board: Scoreboard, methods: list[str], is_ranked: bool) -> Iterator[str | Rows]:
    deals = board.deals[NO_CONDITION]
    yield deals.title
    rows = [_standing(board, method) for method in methods]
    if is_ranked:
        rows = [row | {"Rank": str(rank)} for rank, row in enumerate(rows, 1)]
    any_run = summary_of(board, board.runs[:1], NO_CONDITION)
    if any_run.optimum and deals.scoring.plays_to_the_end:
        rows.insert(0, {"Agent": "the optimum", "Wins": f"{any_run.optimum:.2%}"})
    yield rows + _failures(board)
    if deals.scoring.legend:
        yield deals.scoring.legend
    if known := any_run.known_winnable:
        yield f"Of winnable: the share won of the {known:,} deals known to be winnable."


def _standings_by_condition(board: Scoreboard, methods: list[str]) -> Iterator[str | Rows]:
    yield from (f"{condition}: {deals.title}" for condition, deals in board.deals.items())
    rows = [_by_condition(board, method) for method in methods]
    yield from _by_heading(rows + _failures(board))
    yield from _by_heading(_between_conditions(board))


def _failures(board: Scoreboard) -> Rows:
    return [{"Agent": run, "Failed, and left out": why} for run, why in board.failures.items()]


def _by_heading(rows: Iterable[dict[str, str]]) -> Iterable[Rows]:
    """A table for each set of headings."""
    tables: dict[tuple[str, ...], Rows] = {}
    for row in rows:
        tables.setdefault(tuple(row), []).append(row)
    return tables.values()


def _interval_heading(board: Scoreboard, *methods: str) -> str:
    """The heading of an interval's column, which says whether the interval covers seeds."""
    distinct_samples = dict.fromkeys(deals.scoring.sampled for deals in board.deals.values())
    heading = f"95% interval over {' or '.join(distinct_samples)}"
    have_seeds = [len(board.methods[method]) > 1 for method in methods]
    if all(have_seeds):
        return f"{heading} and seeds"
    if any(have_seeds):
        return f"{heading} and one side's seeds"
    return f"{heading} only"


def _standing(board: Scoreboard, method: str) -> dict[str, str]:
    """A method's row in a report with no conditions."""
    found = summary_of(board, board.methods[method], NO_CONDITION)
    scoring = board.deals[NO_CONDITION].scoring
    row = {"Agent": method}
    if board.has_seeds:
        row["Runs"] = str(len(board.methods[method]))
        # Methods with and without seeds have an interval column each. The order of the columns
        # comes from the first row, so each row names both, and fills one.
        row[scoring.wins_heading] = ""
        row |= {_interval_heading(board, each): "" for each in board.methods}
    interval_heading = _interval_heading(board, method)
    if found.optimum and found.regret is not None and found.regret_interval:
        low, high = (100 * end for end in found.regret_interval)
        row[scoring.wins_heading] = f"{found.win_rate:.2%}"
        row["Regret, points"] = f"{100 * found.regret:.2f}"
        row[interval_heading] = f"{low:.1f} to {high:.1f} points of regret"
        if scoring.plays_to_the_end:
            row["Of optimum"] = f"{found.win_rate / found.optimum:.1%}"
    else:
        row[scoring.wins_heading] = f"{found.win_rate:.1%}"
        row[interval_heading] = _PERCENTS.format(*found.interval)
        if found.known_winnable:
            row["Of winnable"] = f"{found.winnable_win_rate:.1%}"
        row["Score"] = f"{found.mean_score:.1f}"
    row["Cut off"] = f"{found.cut_off_rate:.1%}"
    row["ms/game"] = f"{1000 * found.seconds_per_game:.2f}"
    return row


def _by_condition(board: Scoreboard, method: str) -> dict[str, str]:
    """A method's row in a report with conditions."""
    runs = board.methods[method]
    row = {f"Agent ({_interval_heading(board, method)})": method, "Runs": str(len(runs))}
    for condition, deals in board.deals.items():
        found = summary_of(board, runs, condition)
        details = _PERCENTS.format(*found.interval)
        if found.regret is not None:
            details += f", regret {100 * found.regret:.1f}"
        row[f"{deals.scoring.wins_heading}: {condition}"] = f"{found.win_rate:.1%} ({details})"
    return row


def _between_conditions(board: Scoreboard) -> Iterator[dict[str, str]]:
    for each in condition_differences(board):
        if len(board.deals) <= _MOST_CONDITIONS or each.first == next(iter(board.deals)):
            yield (
                {"Between conditions": each.method, "Difference": f"{each.first} - {each.second}"}
                | _points(each.difference, each.interval, _interval_heading(board, each.method))
                | {"Deals": "the same" if each.paired else "different"}
            )


def _difference(board: Scoreboard, first: str, second: str, condition: str) -> dict[str, str]:
    found = difference(board, first, second, condition)
    first_has_seeds, second_has_seeds = (len(board.methods[each]) > 1 for each in (first, second))
    if first_has_seeds == second_has_seeds:
        heading = board.deals[condition].scoring.difference_heading
    else:
        heading = "Against one run, and not its method"
    if condition != NO_CONDITION:
        heading += f": {condition}"
    points = _points(found.difference, found.interval, _interval_heading(board, first, second))
    return {heading: f"{first} - {second}"} | points


def _points(gap: float, interval: Interval, heading: str) -> dict[str, str]:
    low, high = (100 * end for end in interval)
    return {"Points": f"{100 * gap:+z.1f}", heading: f"{low:+z.1f} to {high:+z.1f}"}


def write_csv(board: Scoreboard, path: Path) -> None:
    headers, labels = zip(*map(_first_column, board.deals.values()), strict=True)
    with replacing(path) as file:
        header = [headers[0] if len(set(headers)) == 1 else "start", *_COLUMNS]
        if board.has_conditions:
            header.append("condition")
        if any("loss" in (deals.scoring.row_dtype.names or ()) for deals in board.deals.values()):
            header.append("loss")
        rows = csv.writer(file)
        rows.writerow(header)
        for condition, own in zip(board.deals, labels, strict=True):
            last = [_as_text(condition)] if condition else []
            games = {_as_text(run): board.played[run][condition].rows for run in board.runs}
            for row, label in enumerate(own):
                for run, results in games.items():
                    figures = results.item(row)
                    whole, loss = figures[1 : len(_COLUMNS)], figures[len(_COLUMNS) :]
                    rows.writerow([label, run, *map(int, whole), *last, *loss])


def _first_column(deals: DealSet) -> tuple[str, Iterable[object]]:
    """Only a column of deals has the header `deal`, which makes that file a deals file."""
    if isinstance(deals.numbers, range):
        return deals.scoring.noun, deals.numbers
    if isinstance(deals.starts, list) and all(isinstance(x, int | Deck) for x in deals.starts):
        return "deal", deals.starts
    return "start", range(deals.size)


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip()[:1] in "=+-@" else name


def as_json(board: Scoreboard) -> dict[str, Any]:
    if board.has_conditions:
        figures = {
            "conditions": [{"name": name} | _of_condition(board, name) for name in board.deals],
            "condition_differences": [each._asdict() for each in condition_differences(board)],
        }
    else:
        figures = _of_condition(board, NO_CONDITION)
    return {
        **figures,
        "left_out": [{"name": name, "reason": why} for name, why in board.left_out.items()],
        "failures": [
            {"name": name, "reason": why} for name, why in board.labelled_failures.items()
        ],
        "notes": board.notes_with_failures,
    }


def _of_condition(board: Scoreboard, condition: str) -> dict[str, Any]:
    deals = board.deals[condition]
    which: dict[str, Any] = {"deals": deals.scoring.set_name}
    if isinstance(deals.starts, range) and deals.starts.step == 1:
        which = {"first_deal": deals.starts.start}
    return {
        "games": deals.size,
        **which,
        **deals.variant.env_kwargs,
        "agents": [
            {"name": run} | _figures(summary_of(board, [run], condition), *_RUN_KEYS)
            for run in board.runs
        ],
        "methods": [method_row(board, method, condition) for method in board.methods],
        "differences": [each._asdict() for each in differences(board, condition)],
    }


def method_row(board: Scoreboard, method: str, condition: str) -> dict[str, Any]:
    """A method's figures, for JSON and for pandas."""
    runs = board.methods[method]
    found = summary_of(board, runs, condition)
    low, high = found.interval
    return (
        {"name": method, "runs": len(runs), "win_rate": found.win_rate, "low": low, "high": high}
        | _figures(found)
        | {"run_win_rates": run_win_rates(board, method, condition)}
    )


def _figures(found: Summary, *first_keys: str) -> dict[str, Any]:
    keys = [*first_keys, *_COMMON_KEYS]
    if found.positions:
        keys += _POSITION_KEYS
    if found.fallback_rate is not None:
        keys.append("fallback_rate")
    return {key: getattr(found, key) for key in keys}
