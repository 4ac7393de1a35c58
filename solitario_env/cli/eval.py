"""`solitario eval`."""

import json
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.support.commands import Cluster, Overwrite, Trust, Workers, given
from solitario_env.support.console import out
from solitario_env.support.files import replacing
from solitario_env.support.parallel import computing

_NAMES = (
    "An agent's name, module:attribute, or the path of a model or a sweep."
    " LABEL=NAME,NAME... groups the runs of one method."
)
_KEYS = {
    "deals": str,
    "games": int,
    "first-deal": int,
    "ranks": int,
    "work-piles": int,
    "view": str,
}
_CONDITION = (
    "Play under this condition, as in seen:deals=0..99. Give it once for each."
    f" The keys are {', '.join(_KEYS)}."
)
_TIMEOUT = "An agent fails if it takes longer for a batch of 100 games, or crashes its process."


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
    workers: Workers = None,
    cluster: Cluster = None,
    trust: Trust = False,
    conditions: Annotated[
        list[str] | None, Option("--condition", metavar="NAME:KEY=VALUE,...", help=_CONDITION)
    ] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help=_TIMEOUT)] = None,
) -> None:
    """Rate agents on the same deals, and compare them. If one fails, the others still finish."""
    source, named = options.chosen_deals(deals, validation, first_deal), _conditions(conditions)
    if timeout is not None and not timeout > 0:
        raise ValueError(f"--timeout must be more than 0 seconds, not {timeout:g}")
    files = [own.get("deals") for own in (named or {}).values()]
    with options.outputs(csv_path, plot, overwrite, deals, *files, *names):
        from solitario_env.evaluation import reports, tables
        from solitario_env.evaluation.methods import folder_of, methods_of
        from solitario_env.evaluation.study import Study

        methods = methods_of(names)
        if plot:  # A missing extra or a damaged log is named before the games, not after.
            from solitario_env.evaluation.charts import comparison_chart, validation_curves

            validation_curves(folder_of(run) for method in methods for run in method.runs)
        shared = given(deals=source, games=games, first_deal=first_deal, trust=trust)
        study = Study(methods, shared | given(ranks=ranks, work_piles=work_piles, view=view), named)
        with reports.result_file(csv_path, study) if csv_path else nullcontext() as write:
            with computing(workers, cluster) as (processes, executor):
                board = study.play(processes, executor, write, tolerates=True, timeout=timeout)
            # Shown before any file takes its place, so that a failure there hides no figure.
            summary = json.dumps(reports.summary(board), indent=2)
            out.print(summary if as_json else tables.as_text(board))
        if plot:
            with replacing(plot) as scratch:
                comparison_chart(board).savefig(scratch)
    if board.failures:
        raise RuntimeError("; ".join(failure.reason for failure in board.failures))


def _conditions(texts: list[str] | None) -> dict[str, dict[str, Any]] | None:
    """One with no name is called as it was typed. A path may hold colons and commas."""
    conditions = {}
    for text in texts or ():
        name, colon, settings = text.partition(":")
        if not colon or "=" in name:
            name = settings = text
        if (name := name.strip()) in conditions:
            raise ValueError(f"--condition names {name!r} twice")
        parts = re.split(r",\s*(?=[\w-]+\s*=)", settings) if settings.strip() else []
        conditions[name] = dict(map(_setting, parts))
    return conditions or None


def _setting(text: str) -> tuple[str, Any]:
    key, _, value = (part.strip() for part in text.partition("="))
    if (kind := _KEYS.get(key.replace("_", "-"))) is None or not value:
        raise ValueError(
            f"--condition takes {', '.join(_KEYS)}, as in unseen:deals=validation,games=2000,"
            f" not {text!r}"
        )
    if kind is int and not value.isdecimal():
        raise ValueError(f"--condition needs a whole number for {key}, not {value!r}")
    return key.replace("-", "_"), kind(value)
