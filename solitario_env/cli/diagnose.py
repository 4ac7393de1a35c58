"""`solitario diagnose`."""

import csv
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.support.checks import given
from solitario_env.support.commands import ClusterAddress, Overwrite, Trust, Workers
from solitario_env.support.console import out
from solitario_env.support.files import replacing
from solitario_env.support.parallel import computing
from solitario_env.support.version import __version__

FORMAT = 1
_VALUE = "The reference's value: expert, master, a value run's path, or module:attribute."


def diagnose(
    agent: Annotated[str, Argument(help="An agent's name, module:attribute, or a file.")],
    games: Annotated[
        int | None,
        Option(help="How many deals it plays.", show_default="2000, or all of --deals", min=1),
    ] = None,
    deals: Annotated[str | None, Option(help=options.DEALS, show_default="validation")] = None,
    validation: options.Validation = False,
    first_deal: options.FirstDeal = None,
    value: Annotated[str | None, Option(help=_VALUE, show_default="master")] = None,
    ranks: options.AgentRanks = None,
    work_piles: options.AgentWorkPiles = None,
    view: options.AgentView = None,
    as_json: options.Json = False,
    csv_path: Annotated[Path | None, Option("--out", help="Write a CSV by turn.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the losses: a .png, .svg or .pdf.")] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    cluster: ClusterAddress = None,
    trust: Trust = False,
) -> None:
    """Find at which stages, and by which kinds of turn, an agent loses its games."""
    source = options.chosen_deals(deals, validation, first_deal)
    with options.outputs(csv_path, plot, overwrite, deals, agent, value):
        from solitario_env.analysis.diagnose import diagnosis_of, prepare_diagnosis
        from solitario_env.analysis.findings import summary_of
        from solitario_env.evaluation.agents import Agent
        from solitario_env.policies.loading import imported, is_code, load_value

        if plot:  # A missing extra is named before the games, not after.
            import solitario_env.support.charts  # noqa: F401

        read = imported if value and is_code(value) else load_value
        named = given(deals=source, games=games, first_deal=first_deal)
        named |= given(ranks=ranks, work_piles=work_piles, view=view)
        with _turn_file(csv_path) if csv_path else nullcontext() as write:
            with computing(workers, cluster) as pool, redirect_stdout(sys.stderr):
                study = prepare_diagnosis(Agent.of(agent, trust), named)
                found = diagnosis_of(study, read(value) if value else None, pool, write)
            summary = {
                "format": FORMAT,
                "version": __version__,
                **study.deals[""].variant.env_kwargs,
                **summary_of(found),
            }
            out.print(json.dumps(summary, indent=2) if as_json else str(found))
        if plot:
            with replacing(plot) as scratch:
                found.plot().savefig(scratch)


@contextmanager
def _turn_file(path: Path) -> Iterator[Callable[[Any], None]]:
    from solitario_env.analysis.findings import ROW
    from solitario_env.analysis.turn_costs import KINDS

    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        (writer := csv.writer(file)).writerow(ROW.names or ())
        yield lambda rows: writer.writerows(
            (*where, KINDS[kind], loss) for *where, kind, loss in rows.tolist()
        )
