"""A rating's `Scoreboard` as text for people to read, and as JSON and CSV for programs."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

from solitario_env.evaluation.result_files import looks_like_a_formula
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
from solitario_env.support.console import Rows
from solitario_env.support.files import replacing
from solitario_env.support.intervals import Interval
from solitario_env.support.version import __version__

#: With more methods or conditions than these, a list of all the pairs would bury the result.
_MOST_METHODS, _MOST_CONDITIONS = 5, 3
_PERCENTS = "{:.1%} to {:.1%}"

#: What a results file calls a live policy that `evaluate` has rated.
UNNAMED = "policy"
_FIGURES = ("won", "score", "steps", "cut_off", "known_winnable")
_FLAGS = ("won", "cut_off", "known_winnable")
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
    if found.fallback_rate is not None:
        row["Fallbacks"] = f"{found.fallback_rate:.1%}"
    seconds = found.seconds_per_game
    row["ms/game"] = "recorded" if seconds is None else f"{1000 * seconds:.2f}"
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
        if found.fallback_rate:
            details += f", {found.fallback_rate:.0%} fallbacks"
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
    """Write the results file, which has a row for each game."""
    columns = game_columns(board)
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(game_rows(board, _as_text))


def game_columns(board: Scoreboard) -> list[str]:
    """Only a column of deals has the name `deal`, which makes a results file a deals file."""
    sources = {deals.source for deals in board.deals.values()}
    has_one_kind = len(sources) == 1 and sources <= {"deal", "endgame", "puzzle"}
    columns = [sources.pop() if has_one_kind else "start", "agent", *_FIGURES]
    if board.has_conditions:
        columns.append("condition")
    if any(deals.scoring.outcome_field == "loss" for deals in board.deals.values()):
        columns.append("loss")
    columns += ["method", "set", *next(iter(board.game_arguments.values())), "release"]
    if any(each.totals["answers"] for run in board.played.values() for each in run.values()):
        columns += ["answers", "fallbacks"]
    return columns


def game_rows(board: Scoreboard, escape: Callable[[str], str] = str) -> Iterator[list[Any]]:
    """The cells of the `game_columns`, by condition, game and run. Users' names are escaped."""
    columns = game_columns(board)
    for condition, deals in board.deals.items():
        runs = [
            (board.played[run][condition].rows, _about(board, method, run, condition, escape))
            for method, labels in board.methods.items()
            for run in labels
        ]
        fields = deals.scoring.row_dtype.names or ()
        for index, label in enumerate(deals.labels):
            for rows, about in runs:
                cells = dict(zip(fields, rows.item(index), strict=True)) | about
                cells |= {flag: int(cells[flag]) for flag in _FLAGS}
                cells[columns[0]] = label if isinstance(label, int) else str(label)
                yield list(map(cells.get, columns))


def _about(
    board: Scoreboard, method: str, run: str, condition: str, escape: Callable[[str], str]
) -> dict[str, Any]:
    """The cells that are the same in all the games of one run under one condition."""
    played = board.played[run][condition]
    game = board.game_arguments[condition]
    return {
        "agent": escape(run or UNNAMED),
        "condition": escape(condition),
        "method": escape(method or UNNAMED),
        "set": board.deals[condition].source,
        **game,
        "allow_repeats": int(game["allow_repeats"]),
        "release": escape(played.recorded_by or __version__),
        "answers": played.totals["answers"],
        "fallbacks": played.totals["fallbacks"],
    }


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if looks_like_a_formula(name) else name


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
