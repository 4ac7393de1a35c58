"""`solitario eval`."""

import csv
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich import box
from rich.table import Column, Table
from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.cli.console import out, progress_bar
from solitario_env.game.deck import BENCHMARK_START, VALIDATION_START
from solitario_env.game.files import check_apart, check_new, replacing

if TYPE_CHECKING:
    from solitario_env.evaluation.comparison import Comparison

FORMAT = 1


def evaluate(
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help="An agent's name, module:attribute, or a model's path."),
    ],
    games: Annotated[int, Option(help="How many deals each agent plays.", min=1)] = 10_000,
    validation: Annotated[
        bool, Option("--validation", help="Play the validation deals, which are for tuning.")
    ] = False,
    first_deal: Annotated[
        int | None, Option(help="Play from this deal on.", show_default="the benchmark")
    ] = None,
    ranks: options.Ranks = 10,
    work_piles: options.WorkPiles = 4,
    view: options.View = "recall",
    as_json: options.Json = False,
    csv_path: Annotated[Path | None, Option("--out", help="Write a CSV by deal.")] = None,
    overwrite: options.Overwrite = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Rate agents on the same deals, and compare them."""
    if validation and first_deal is not None:
        raise ValueError("give --validation or --first-deal, not both")
    if first_deal is None:
        first_deal = VALIDATION_START if validation else BENCHMARK_START
    env_kwargs = {"ranks": ranks, "work_piles": work_piles, "view": view}
    if csv_path is not None:
        check_new(csv_path, overwrite)
        check_apart(csv_path, *names)
    with options.computing(workers, cluster) as (processes, executor):
        comparison = compare(names, games, first_deal, env_kwargs, csv_path, processes, executor)
    if as_json:
        print(json.dumps(_summary(comparison, first_deal, env_kwargs), indent=2))
    else:
        show(comparison, first_deal)


def compare(
    names: Sequence[str],
    games: int,
    first_deal: int,
    env_kwargs: dict[str, Any],
    csv_path: Path | None = None,
    workers: int = 1,
    executor: Executor | None = None,
) -> "Comparison":
    """Rate the agents behind a progress bar."""
    from solitario_env.evaluation.benchmark import rate
    from solitario_env.evaluation.comparison import Comparison
    from solitario_env.evaluation.playing import Setup
    from solitario_env.evaluation.policies import PolicyError

    comparison = Comparison(names)
    batches = rate(names, games, first_deal, Setup(None, env_kwargs), workers, executor)
    with ExitStack() as stack:
        rows = stack.enter_context(_result_file(csv_path)) if csv_path else None
        progress = stack.enter_context(progress_bar("Playing", games))
        try:
            for batch in stack.enter_context(closing(batches)):
                comparison.add(batch)
                if rows:
                    rows.writerows(_rows(names, batch))
                rates = " ".join(f"{tally.win_rate:.1%}" for tally in comparison.tallies)
                progress(comparison.tallies[0].games, f"wins {rates}")
        except PolicyError as error:
            raise PolicyError(f"{names[error.player]}: {error}") from None
    return comparison


@contextmanager
def _result_file(path: Path) -> Iterator[Any]:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["deal", "agent", "won", "score", "steps", "cut_off", "known_winnable"])
        yield rows


def _rows(names: Sequence[str], batch: Sequence[tuple[Any, float]]) -> Iterator[list[Any]]:
    # A spreadsheet would run a cell that begins like a formula.
    cells = [f"'{name}" if name.lstrip()[:1] in "=+-@" else name for name in names]
    for same_deal in zip(*(results.tolist() for results, _ in batch), strict=True):
        for name, (deal, *outcome) in zip(cells, same_deal, strict=True):
            yield [deal, name, *map(int, outcome)]


def _summary(comparison: "Comparison", first_deal: int, env: dict[str, Any]) -> dict[str, Any]:
    keys = (
        "wins",
        "win_rate",
        "interval",
        "mean_score",
        "cut_off_rate",
        "seconds_per_game",
        "known_winnable",
        "winnable_win_rate",
    )
    return {
        "format": FORMAT,
        "games": comparison.tallies[0].games,
        "first_deal": first_deal,
        **env,
        "agents": [
            {"name": name} | {key: getattr(tally, key) for key in keys}
            for name, tally in zip(comparison.names, comparison.tallies, strict=True)
        ],
        "differences": [difference._asdict() for difference in comparison.differences()],
    }


def show(comparison: "Comparison", first_deal: int) -> None:
    """Print the table of win rates, and the paired differences."""
    from solitario_env.evaluation.known import verdict_count

    kind = {BENCHMARK_START: "benchmark deals", VALIDATION_START: "validation deals"}
    deals = kind.get(first_deal, f"deals from {first_deal}")
    known = comparison.tallies[0].known_winnable
    out.print(f"{comparison.tallies[0].games:,} {deals}")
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


def _table(first: str, *others: str) -> Table:
    figures = (Column(header, justify="right") for header in others)
    return Table(first, *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
