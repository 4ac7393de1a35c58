"""`solitario eval`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.support.commands import Overwrite, given
from solitario_env.support.console import out
from solitario_env.support.files import replacing

_NAMES = (
    "An agent's name, module:attribute, or the path of a model or a sweep."
    " LABEL=NAME,NAME... groups the runs of one method."
)


def evaluate(
    names: Annotated[
        list[str],
        Argument(metavar="NAME...", help=_NAMES),
    ],
    games: Annotated[
        int | None,
        Option(
            help="How many deals each agent plays.", show_default="10000, or all of --deals", min=1
        ),
    ] = None,
    deals: options.Deals = None,
    validation: options.Validation = False,
    first_deal: options.FirstDeal = None,
    ranks: options.AgentRanks = None,
    work_piles: options.AgentWorkPiles = None,
    view: options.AgentView = None,
    as_json: options.Json = False,
    csv_path: Annotated[Path | None, Option("--out", help="Write a CSV by deal.")] = None,
    plot: Annotated[
        Path | None, Option(help="Draw learning curves and results: a .png, .svg or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Rate agents on the same deals, and compare them."""
    source = options.chosen_deals(deals, validation, first_deal)
    with options.outputs(csv_path, plot, overwrite, deals, *names):
        from solitario_env.evaluation import reports, tables
        from solitario_env.evaluation.match import Match
        from solitario_env.evaluation.methods import folder_of, methods_of

        methods = methods_of(names)
        if plot:  # A missing extra or a damaged log is named before the games, not after.
            from solitario_env.evaluation.charts import comparison_chart, validation_curves

            validation_curves(folder_of(run) for method in methods for run in method.runs)
        match = Match(methods, None, given(ranks=ranks, work_piles=work_piles, view=view))
        chosen = match.deal_set(source, games, first_deal)
        with reports.result_file(csv_path, methods, chosen) if csv_path else nullcontext() as write:
            with options.computing(workers, cluster) as (processes, executor):
                board = match.play(chosen, processes, executor, write)
            # Shown before any file takes its place, so that a failure there hides no figure.
            summary = json.dumps(reports.summary(board), indent=2)
            out.print(summary if as_json else tables.as_text(board))
        if plot:
            with replacing(plot) as scratch:
                comparison_chart(board).savefig(scratch)
