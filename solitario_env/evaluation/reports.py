"""A comparison as a table to read, as JSON, and as a CSV by deal."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table

from solitario_env.evaluation.comparison import Comparison, Played
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.shipped_verdicts import verdict_count
from solitario_env.support.console import out
from solitario_env.support.files import replacing

FORMAT = 1


@contextmanager
def result_file(
    path: Path, names: Sequence[str], deals: DealSet
) -> Iterator[Callable[[Played], None]]:
    """Give `write(batch)`. The file takes its place once all is written."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        # An endgame's number is no deal's, so its file must not read as a deals file.
        number = "endgame" if deals.is_endgames else "deal"
        rows.writerow([number, "agent", "won", "score", "steps", "cut_off", "known_winnable"])
        yield lambda batch: rows.writerows(_rows(names, batch))


def _rows(names: Sequence[str], batch: Played) -> Iterator[list[Any]]:
    # A spreadsheet would run a cell that begins like a formula.
    cells = [f"'{name}" if name.lstrip()[:1] in "=+-@" else name for name in names]
    for same_deal in zip(*(results.tolist() for results, _ in batch), strict=True):
        for name, (deal, *outcome) in zip(cells, same_deal, strict=True):
            yield [deal, name, *map(int, outcome)]


def comparison_json(comparison: Comparison, env: dict[str, Any]) -> dict[str, Any]:
    deals = comparison.deals
    keys = (
        "wins",
        "win_rate",
        "interval",
        "mean_score",
        "cut_off_rate",
        "seconds_per_game",
        "known_winnable",
        "winnable_win_rate",
        *(("optimum", "regret") if deals.is_endgames else ()),
    )
    return {
        "format": FORMAT,
        "games": comparison.tallies[0].games,
        **({"deals": "endgames"} if deals.is_endgames else {"first_deal": deals.numbers.start}),
        **env,
        "agents": [
            {"name": name} | {key: getattr(tally, key) for key in keys}
            for name, tally in zip(comparison.names, comparison.tallies, strict=True)
        ],
        "differences": [difference._asdict() for difference in comparison.differences()],
    }


def show_comparison(comparison: Comparison) -> None:
    """Print the table of win rates, and the paired differences."""
    out.print(str(comparison.deals))
    if comparison.deals.is_endgames:
        _show_regrets(comparison)
        return
    known = comparison.tallies[0].known_winnable
    extra = ["Of winnable"] if known else []
    table = _table("Agent", "Wins", "95% interval", *extra, "Score", "Cut off", "ms/game")
    for name, tally in zip(comparison.names, comparison.tallies, strict=True):
        table.add_row(
            name,
            f"{tally.win_rate:.1%}",
            "{:.1%} to {:.1%}".format(*tally.interval),
            *(f"{tally.winnable_win_rate:.1%}" for _ in extra),
            f"{tally.mean_score:.1f}",
            f"{tally.cut_off_rate:.1%}",
            f"{1000 * tally.seconds_per_game:.2f}",
        )
    out.print(table)
    if known:
        out.print(f"Of winnable: the share won of the {known:,} deals known to be winnable.")
        out.print(f"Verdicts ship for the first {verdict_count():,} deals of the benchmark.")
    if len(comparison.names) > 1:
        table = _table("On the same deals", "Points", "95% interval")
        for first, second, difference, (low, high) in comparison.differences():
            interval = f"{100 * low:+.1f} to {100 * high:+.1f}"
            table.add_row(f"{first} - {second}", f"{100 * difference:+.1f}", interval)
        out.print(table)


def _show_regrets(comparison: Comparison) -> None:
    """No interval is due: with every order played, a deterministic policy's figures are exact."""
    optimum = comparison.tallies[0].optimum or 0
    table = _table("Agent", "Wins", "Regret, points", "Of optimum", "Cut off", "ms/game")
    table.add_row("the optimum", f"{optimum:.2%}")
    for name, tally in zip(comparison.names, comparison.tallies, strict=True):
        table.add_row(
            name,
            f"{tally.win_rate:.2%}",
            f"{100 * (optimum - tally.win_rate):.2f}",
            f"{tally.win_rate / optimum:.1%}",
            f"{tally.cut_off_rate:.1%}",
            f"{1000 * tally.seconds_per_game:.2f}",
        )
    out.print(table)


def _table(first: str, *others: str) -> Table:
    figures = (Column(header, justify="right") for header in others)
    return Table(first, *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
