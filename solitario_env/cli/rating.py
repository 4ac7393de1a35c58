"""`solitario eval` and `diagnose`: the commands that have agents play many games."""

import csv
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.support.checks import given
from solitario_env.support.commands import ClusterAddress, Overwrite, Trust, Workers, print_json
from solitario_env.support.console import out, text_of
from solitario_env.support.files import check_apart, replacing
from solitario_env.support.parallel import computing

_NAMES = (
    "An agent's name, module:attribute, or the path of a Python file, a model or a sweep."
    " Finished games may stand in for it: a results file, ladder, or ladder/NAME."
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
_RESUME = "Play only the games that an earlier try with this --out did not finish."
_LONGEST_TIMEOUT = 1e6
_TIMEOUT = "An agent fails if it takes longer for a batch of 100 games."

_VALUE = "The reference's value: expert, master, a value run's path, or module:attribute."


def evaluate(
    names: Annotated[list[str], Argument(help=_NAMES)],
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
    csv_path: Annotated[
        Path | None, Option("--out", help="Write a CSV file with a row for each game.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw learning curves and results: a .png, .svg or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
    resume: Annotated[bool, Option("--resume", help=_RESUME)] = False,
    workers: Workers = None,
    cluster: ClusterAddress = None,
    trust: Trust = False,
    conditions: Annotated[
        list[str] | None, Option("--condition", metavar="NAME:KEY=VALUE,...", help=_CONDITION)
    ] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help=_TIMEOUT)] = None,
) -> None:
    """Rate agents on the same deals, and compare them. If one fails, the others still finish."""
    source = options.chosen_deals(deals, validation, first_deal)
    named = _conditions(conditions)
    if timeout is not None and not 0 < timeout < _LONGEST_TIMEOUT:
        raise ValueError(
            f"--timeout must be more than 0 seconds, and less than a million, not {timeout:g}"
        )
    files = [own.get("deals") for own in (named or {}).values()]
    from solitario_env.evaluation import reports
    from solitario_env.evaluation.agents import lineup_of
    from solitario_env.evaluation.journal import journal_for, journal_of
    from solitario_env.evaluation.rating import rate
    from solitario_env.evaluation.study import prepare

    inputs = deals, *files, *names
    replaces_plot = overwrite
    if csv_path:
        check_apart(csv_path, plot, *inputs)
        replaces_plot |= resume and (csv_path.exists() or journal_of(csv_path).exists())
    with (
        journal_for(csv_path, resume, overwrite) as journal,
        options.outputs(None, plot, replaces_plot, *inputs),
    ):
        lineup = lineup_of(names, trust, timeout, in_own_folder=True)
        if plot:  # A missing extra or a damaged log is named before the games, not after.
            from solitario_env.evaluation.chart import comparison_chart
            from solitario_env.runs.curves import validation_curves

            validation_curves(agent.folder for agent in lineup.agents)
        shared = given(deals=source, games=games, first_deal=first_deal)
        shared |= given(ranks=ranks, work_piles=work_piles, view=view)
        with computing(workers, cluster) as pool, redirect_stdout(sys.stderr):
            board = rate(prepare(lineup, shared, named, isolating_pool=pool), pool, journal=journal)
        # Shown before any file is written, so that a failure there hides no figure.
        if as_json:
            print_json(**reports.as_json(board))
        else:
            out.print(text_of(reports.report(board)))
        if journal:
            journal.finish(board)
        if plot:
            comparison_chart(board).save(plot)
    if board.failures:
        raise RuntimeError("; ".join(board.labelled_failures.values()))


def _conditions(texts: list[str] | None) -> dict[str, dict[str, Any]] | None:
    """One with no name is called as it was typed. A path may hold colons and commas."""
    if not texts:
        return None
    conditions = {}
    for text in texts:
        name, colon, settings = text.partition(":")
        if not colon or "=" in name:
            name = settings = text
        if (name := name.strip()) in conditions:
            raise ValueError(f"--condition names {name!r} twice")
        parts = re.split(r",\s*(?=[\w-]+\s*=)", settings) if settings.strip() else []
        conditions[name] = dict(map(_setting, parts))
        if len(conditions[name]) < len(parts):
            raise ValueError(f"--condition {text!r} gives one key twice")
    return conditions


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
        from solitario_env.analysis.diagnose import diagnosis_of, prepare_diagnosis, summary_of
        from solitario_env.evaluation.agents import Agent
        from solitario_env.evaluation.study import NO_CONDITION
        from solitario_env.policies.loading import imported, is_code, load_value

        if plot:  # A missing extra is named before the games, not after.
            import solitario_env.support.charts  # noqa: F401

        read = imported if value and is_code(value) else load_value
        named = given(deals=source, games=games, first_deal=first_deal)
        named |= given(ranks=ranks, work_piles=work_piles, view=view)
        with _turn_file(csv_path) if csv_path else nullcontext() as write:
            with computing(workers, cluster) as pool, redirect_stdout(sys.stderr):
                study = prepare_diagnosis(Agent.of(agent, trust, in_own_folder=True), named)
                found = diagnosis_of(study, read(value) if value else None, pool, write)
            if as_json:
                print_json(**study.deals[NO_CONDITION].variant.env_kwargs, **summary_of(found))
            else:
                out.print(str(found))
        if plot:
            found.plot().save(plot)


@contextmanager
def _turn_file(path: Path) -> Iterator[Callable[[Any], None]]:
    from solitario_env.analysis.diagnose import ROW
    from solitario_env.analysis.turn_costs import KINDS

    with replacing(path) as file:
        (writer := csv.writer(file)).writerow(ROW.names or ())
        yield lambda rows: writer.writerows(
            (*where, KINDS[kind], loss) for *where, kind, loss in rows.tolist()
        )
