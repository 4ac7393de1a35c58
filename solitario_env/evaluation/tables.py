"""A study's results as tables to read, in text and in HTML."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap

from solitario_env.evaluation.scoreboard import Difference, Scoreboard, Standing
from solitario_env.evaluation.study_board import StudyBoard
from solitario_env.support.intervals import Interval
from solitario_env.support.tables import Rows, html_of, text_of

#: With more than so many, all the pairs would bury the result.
_MOST_METHODS, _MOST_CONDITIONS = 5, 3


def as_text(board: StudyBoard) -> str:
    return text_of(_parts(board))


def as_html(board: StudyBoard) -> str:
    return html_of(_parts(board))


def _parts(study: StudyBoard) -> Iterator[str | Rows]:
    yield from _by_condition(study) if study.has_conditions else _standings(study.boards[0])
    yield from study.notes
    yield from _on_intervals(study.boards[0])
    for name, board in zip(study.conditions, study.boards, strict=True):
        if rows := [_difference_row(each, name) for each in _shown_differences(board)]:
            yield rows
    if len(study.boards[0].methods) > _MOST_METHODS:
        yield "Each is set against the next in rank. All pairs are in --json, and in `differences`."


def _standings(board: Scoreboard) -> Iterator[str | Rows]:
    standings, first = list(board.standings()), board.tallies[0]
    yield board.title
    rows = [_row(standings[place], len(standings) < len(board.tallies)) for place in _order(board)]
    if len(rows) > _MOST_METHODS:
        rows = [row | {"Rank": str(rank)} for rank, row in enumerate(rows, 1)]
    if first.optimum is not None:
        rows.insert(0, {"Agent": "the optimum", "Wins": f"{first.optimum:.2%}"})
    yield rows
    if known := first.known_winnable:
        yield f"Of winnable: the share won of the {known:,} deals known to be winnable."


def _by_condition(study: StudyBoard) -> Iterator[str | Rows]:
    named, first = dict(zip(study.conditions, study.boards, strict=True)), study.boards[0]
    yield from (f"{name}: {board.title}" for name, board in named.items())
    rows = [
        {"Agent": method, "Runs": str(len(runs))}
        for method, runs in zip(first.methods, first.runs, strict=True)
    ]
    for name, board in named.items():
        for row, (_, total, (low, high), rates) in zip(rows, board.standings(), strict=True):
            notes = [f"{low:.1%} to {high:.1%}"] if board.sampled or len(rates) > 1 else []
            notes += [] if total.regret is None else [f"regret {100 * total.regret:.1f}"]
            row[f"Wins: {name}"] = f"{total.win_rate:.1%} ({', '.join(notes)})"
    yield [rows[place] for place in _order(first)]
    if differences := [
        {"Between conditions": each.method, "Difference": f"{each.first} - {each.second}"}
        | _points(each.difference, each.interval)
        | {"Deals": "the same" if each.paired else "different"}
        for each in study.condition_differences()
        if len(named) <= _MOST_CONDITIONS or each.first == study.conditions[0]
    ]:
        yield differences


def _on_intervals(board: Scoreboard) -> Iterator[str]:
    """Where methods have several runs, what the intervals cover and what they do not."""
    lone = [name for name, runs in zip(board.methods, board.runs, strict=True) if len(runs) == 1]
    if len(lone) < len(board.methods):
        lone = [name for name in lone if name not in ("greedy", "random")]  # Nothing trains them.
        yield "With several runs, the figures are means, and an interval allows for the seeds too."
        if lone:
            who = ", ".join(lone) if len(lone) <= _MOST_METHODS else "a method of one run"
            yield (
                f"For {who} there is one run, so no interval here allows for how another"
                " training of it would differ."
            )


def _order(board: Scoreboard) -> list[int]:
    """The places of the methods: as they were given, or if they are many, the best first."""
    places, rates = list(range(len(board.methods))), board.rates
    if len(places) > _MOST_METHODS:
        places.sort(key=lambda place: -rates[board.runs[place]].mean())
    return places


def _shown_differences(board: Scoreboard) -> Iterable[Difference]:
    if board.deals.is_endgames and len(board.methods) == len(board.tallies):
        return ()  # The figures are exact.
    if len(board.methods) > _MOST_METHODS:
        return starmap(board.difference, pairwise(_order(board)))
    return board.differences()


def _difference_row(each: Difference, condition: str) -> dict[str, str]:
    heading = f"On the same deals: {condition}" if condition else "On the same deals"
    return {heading: f"{each.first} - {each.second}"} | _points(each.difference, each.interval)


def _points(difference: float, interval: Interval) -> dict[str, str]:
    low, high = (100 * end for end in interval)
    return {"Points": f"{100 * difference:+.1f}", "95% interval": f"{low:+.1f} to {high:+.1f}"}


def _row(standing: Standing, has_seeds: bool) -> dict[str, str]:
    """In the endgames one run's figures are exact, if it is deterministic: no interval is due."""
    tally, row = standing.pooled, {"Agent": standing.name}
    if has_seeds:
        row["Runs"] = str(len(standing.rates))
    row["Wins"] = f"{tally.win_rate:.1%}" if tally.optimum is None else f"{tally.win_rate:.2%}"
    if has_seeds or tally.optimum is None:
        is_due = tally.optimum is None or len(standing.rates) > 1
        row["95% interval"] = "{:.1%} to {:.1%}".format(*standing.interval) if is_due else ""
    if tally.known_winnable:
        row["Of winnable"] = f"{tally.winnable_win_rate:.1%}"
    if tally.optimum is None or tally.regret is None:
        row["Score"] = f"{tally.mean_score:.1f}"
    else:
        row["Regret, points"] = f"{100 * tally.regret:.2f}"
        row["Of optimum"] = f"{tally.win_rate / tally.optimum:.1%}"
    milliseconds = 1000 * tally.seconds_per_game
    return row | {"Cut off": f"{tally.cut_off_rate:.1%}", "ms/game": f"{milliseconds:.2f}"}
