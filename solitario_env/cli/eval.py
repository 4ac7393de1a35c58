"""`solitario eval`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.support.commands import Overwrite
from solitario_env.support.files import check_apart, new_output


def evaluate(
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help="An agent's name, module:attribute, or a model's path."),
    ],
    games: Annotated[
        int | None,
        Option(
            help="How many deals each agent plays.", show_default="10000, or all endgames", min=1
        ),
    ] = None,
    deals: Annotated[
        str | None, Option(help="benchmark, validation or endgames.", show_default="benchmark")
    ] = None,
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
    overwrite: Overwrite = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Rate agents on the same deals, and compare them."""
    if validation and first_deal is not None:
        raise ValueError("give --validation or --first-deal, not both")
    if validation and deals not in (None, "validation"):
        raise ValueError("give --validation or --deals, not both")
    env_kwargs = {"ranks": ranks, "work_piles": work_piles, "view": view}
    with ExitStack() as stack:
        stack.enter_context(new_output(csv_path, overwrite))
        if csv_path:
            check_apart(csv_path, *names)
        from solitario_env.evaluation import reports
        from solitario_env.evaluation.comparison import compare
        from solitario_env.evaluation.deal_sets import deal_set

        chosen = deal_set("validation" if validation else deals, games, first_deal)
        write = (
            stack.enter_context(reports.result_file(csv_path, names, chosen)) if csv_path else None
        )
        processes, executor = stack.enter_context(options.computing(workers, cluster))
        comparison = compare(names, chosen, env_kwargs, processes, executor, write)
        # Shown before the file takes its place, so that a failure there does not hide the figures.
        if as_json:
            print(json.dumps(reports.comparison_json(comparison, env_kwargs), indent=2))
        else:
            reports.show_comparison(comparison)
