"""`solitario solve` and `review`: the commands that search given games."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.game.cards import NAMED_SETS, deal_number
from solitario_env.game.game import Game
from solitario_env.game.moves import notation_of
from solitario_env.game.notation import is_card
from solitario_env.game.rules import REVIEW_EFFORT, SOLVE_EFFORT, Rules
from solitario_env.game.starts import Start, checked_start, is_numeric
from solitario_env.game.table import Table
from solitario_env.support.commands import ClusterAddress, Overwrite, Workers, print_json
from solitario_env.support.console import err, out, progress_bar
from solitario_env.support.files import check_apart, existing_path, sole_writer
from solitario_env.support.parallel import computing

if TYPE_CHECKING:
    from solitario_env.solver.surveys import Survey


_NAMED_GAMES = 1000
_WHAT = (
    "A deal's number or cards, a range such as 0..99, benchmark, validation, a deals file"
    " or a saved game."
)


def solve(
    what: Annotated[str, Argument(help=_WHAT)],
    games: Annotated[
        int | None,
        Option(help="How many deals from there on.", show_default="1000 of a named set", min=1),
    ] = None,
    effort: options.Effort = SOLVE_EFFORT,
    ranks: options.Ranks = 10,
    work_piles: options.WorkPiles = 4,
    as_json: options.Json = False,
    csv_path: Annotated[
        Path | None, Option("--out", help="Write a CSV by deal, or go on with one.")
    ] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    cluster: ClusterAddress = None,
) -> None:
    """Decide, with all cards known, which deals can be won."""
    rules = Rules(ranks, work_piles)
    asked = _read_target(what, games, rules)
    if isinstance(saved := asked[0], Game):
        options.check_rules(saved, rules, what)
        rules = saved.rules
        if csv_path and isinstance(saved.start, Table):
            raise ValueError(f"{what} began in mid-game, so it has no deal for --out: use --json")
    if csv_path:
        check_apart(csv_path, what if overwrite else None)

    with sole_writer(csv_path) if csv_path else nullcontext():
        from solitario_env.solver.surveys import Survey, VerdictFile, solve_each

        survey = Survey()
        seconds = 0.0
        moves = ""
        file = VerdictFile(csv_path, rules, effort) if csv_path else None
        if file and not overwrite:
            for verdict, line in file.earlier_rows(iter(asked)):
                survey.counts[verdict] += 1
                moves = line
        if survey.deals:
            err.print(f"{csv_path} already holds {survey.deals:,} of the {len(asked):,} deals.")
        if left := asked[survey.deals :]:
            with ExitStack() as stack:
                pool = stack.enter_context(computing(workers, cluster))
                write = stack.enter_context(file.appending()) if file else None
                progress = stack.enter_context(progress_bar("Solving", len(asked), survey.deals))
                solved = solve_each(left, rules, effort, pool)
                for game, (solution, taken) in zip(
                    left, stack.enter_context(closing(solved)), strict=True
                ):
                    if write:
                        write(game, solution)
                    survey.counts[solution.verdict] += 1
                    seconds = seconds + taken / len(left)
                    moves = notation_of(solution.moves)
                    progress(survey.deals, f"decided {survey.decided:.1%}")

    if as_json:
        print_json(
            **asdict(rules),
            effort=effort,
            deals=survey.deals,
            **survey.by_verdict(),
            interval=survey.interval,
            seconds_per_deal=seconds if left else None,
            **({"moves": moves} if len(asked) == 1 else {}),
        )
    elif len(asked) == 1:
        _show_one(next(iter(survey.counts)), moves)
    else:
        _show_survey(survey, seconds)


def _read_target(text: str, games: int | None, rules: Rules) -> Sequence[Game | Start]:
    """Besides what `--deals` takes elsewhere, the argument may be one deal."""
    from solitario_env.envs.deals import deals_from, read_starts

    if text.startswith("--"):
        raise ValueError(f"No such option: {text}")
    if text in NAMED_SETS:
        return deals_from(NAMED_SETS[text].start, games or _NAMED_GAMES)
    is_number = is_numeric(text) and ".." not in text
    if games is not None:
        if not is_number:
            raise ValueError("--games goes with a first deal's number, benchmark or validation")
        return deals_from(deal_number(checked_start(text, rules)), games)
    has_cards = any(map(is_card, re.split(r"[,;\t\n]", text) + text.split()))
    if is_number or (has_cards and not existing_path(text)):
        return [checked_start(text, rules)]
    if not isinstance(starts := read_starts(text, rules), Sequence):
        raise ValueError(f"the {text} have exact values: solitario eval --deals {text} has them")
    return starts


def _show_one(verdict: str, moves: str) -> None:
    if moves:
        out.print(f"winnable in {len(moves.split())} moves:\n{textwrap.fill(moves, 88)}")
    else:
        out.print(verdict + (": more --effort may decide it" if verdict == "unknown" else ""))


def _show_survey(survey: "Survey", seconds: float) -> None:
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in survey.by_verdict().items())
    out.print(f"{survey.deals:,} deals: {counts}")
    cost = f", at {seconds:.3f} CPU-seconds a deal" if seconds else ""
    out.print(f"Decided: {survey.decided:.1%}{cost}")
    out.print(
        "Winnable: {:.1%} to {:.1%}".format(*survey.interval),
        "(95% interval; unknown deals count against both ends)",
    )


def review(
    file: Annotated[Path, Argument(help="A saved game.")],
    effort: options.Effort = REVIEW_EFFORT,
    as_json: options.Json = False,
) -> None:
    """Find the mistakes in a saved game, and where it was lost."""
    game = Game.load(file)
    from solitario_env.analysis import review as reviewing

    found = reviewing.review(game, effort)
    if as_json:
        marks = {"last_winnable": found.last_winnable, "first_lost": found.first_lost}
        line = notation_of(found.line)
        mistakes = [
            {"number": each.number, "played": str(each.played), "best": str(each.best)}
            | {"line": notation_of(each.line), "loss": each.loss, "exact": each.exact}
            | ({} if each.exact else {"interval": each.interval})
            for each in found.mistakes
        ]
        print_json(
            **marks, line=line, mistakes=mistakes, values=found.values, verdict=found.verdict
        )
    else:
        out.print(str(found))
