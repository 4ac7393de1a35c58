"""A scoreboard as tables to read, in text and in HTML."""

from collections.abc import Iterable, Iterator
from html import escape

from rich import box
from rich.table import Column, Table

from solitario_env.evaluation.scoreboard import Scoreboard, Standing
from solitario_env.support.console import as_plain_text

#: A table's rows, each by column. A cell that a row lacks is blank, and the last row has them all.
Rows = list[dict[str, str]]
# These keep MathJax from reading a name with dollar signs as a formula.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


def as_text(board: Scoreboard) -> str:
    return text_of(_parts(board))


def as_html(board: Scoreboard) -> str:
    return html_of(_parts(board))


def text_of(parts: Iterable[str | Rows]) -> str:
    return as_plain_text(*(part if isinstance(part, str) else _text_table(part) for part in parts))


def html_of(parts: Iterable[str | Rows]) -> str:
    return "".join(
        f'<p class="{_NO_FORMULAS}">{escape(part)}</p>'
        if isinstance(part, str)
        else _html_table(part)
        for part in parts
    )


def _parts(board: Scoreboard) -> Iterator[str | Rows]:
    standings = list(board.standings())
    has_seeds, first = len(standings) < len(board.tallies), board.tallies[0]
    yield board.title
    rows = [_row(standing, has_seeds) for standing in standings]
    if first.optimum is not None:
        rows.insert(0, {"Agent": "the optimum", "Wins": f"{first.optimum:.2%}"})
    yield rows
    yield from board.notes
    if has_seeds:
        yield "With several runs, the figures are means, and an interval allows for the seeds too."
    if known := first.known_winnable:
        yield f"Of winnable: the share won of the {known:,} deals known to be winnable."
    if len(standings) > 1 and (has_seeds or first.optimum is None):
        yield [
            {
                "On the same deals": f"{one} - {other}",
                "Points": f"{100 * difference:+.1f}",
                "95% interval": f"{100 * low:+.1f} to {100 * high:+.1f}",
            }
            for one, other, difference, (low, high) in board.differences()
        ]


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


def _text_table(rows: Rows) -> Table:
    first, *others = rows[-1]
    figures = (Column(header, justify="right") for header in others)
    table = Table(first, *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(row.get(header, "") for header in rows[-1]))
    return table


def _html_table(rows: Rows) -> str:
    head = "".join(f"<th>{escape(header)}</th>" for header in rows[-1])
    cells = ("".join(f"<td>{escape(row.get(key, ''))}</td>" for key in rows[-1]) for row in rows)
    body = "".join(f"<tr>{row}</tr>" for row in cells)
    return (
        f'<table class="{_NO_FORMULAS}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )
