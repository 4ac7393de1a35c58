"""A rating's table for people to read: paragraphs, and tables whose headings explain them."""

from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

from solitario_env.evaluation.results import Table, condition_differences, difference, summary_of
from solitario_env.support.intervals import Interval
from solitario_env.support.tables import Rows

#: With more than so many, all the pairs would bury the result.
_MOST_METHODS, _MOST_CONDITIONS = 5, 3
_PERCENTS = "{:.1%} to {:.1%}"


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
