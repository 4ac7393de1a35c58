"""A study: some methods under some conditions. A plain comparison has one, with no name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

from solitario_env.evaluation.deal_sets import DealSet, useful_workers
from solitario_env.evaluation.jobs import BatchResults, Job
from solitario_env.evaluation.match import Match
from solitario_env.evaluation.methods import Method
from solitario_env.evaluation.scoreboard import Scoreboard
from solitario_env.evaluation.study_board import StudyBoard
from solitario_env.game.deck import NAMED_SETS
from solitario_env.game.starts import checked_list
from solitario_env.policies.policy import PolicyError
from solitario_env.support.checks import quoted
from solitario_env.support.console import progress_bar
from solitario_env.support.parallel import parallel_map

#: Those of `evaluate`: `deals`, `games`, `first_deal`, `wrapper`, and the env's.
Arguments = Mapping[str, Any]


class Study:
    """Making it loads every run for every condition, so what is wrong is refused before a game."""

    def __init__(
        self,
        methods: Sequence[Method],
        shared: Arguments,
        conditions: Mapping[str, Arguments] | None = None,
    ) -> None:
        self.methods, self.deals = methods, dict[str, DealSet]()
        self._matches: list[Match] = []
        shared = _reusable(shared)
        for name, own in {"": {}}.items() if conditions is None else _checked(conditions):
            try:
                match, self.deals[name] = _prepared(methods, shared, _reusable(own))
            except ValueError as error:
                if name:
                    error.args = (f"under the condition {name!r}: {error}",)
                raise
            self._matches.append(match)

    def play(
        self,
        workers: int = 1,
        executor: Executor | None = None,
        on_batch: Callable[[BatchResults], None] | None = None,
        tolerates: bool = False,
        timeout: float | None = None,
    ) -> StudyBoard:
        """Play and tally behind a progress bar. If it `tolerates` that, runs that fail drop out."""
        boards = {
            name: Scoreboard(self.methods, deals, match.setup.variant, match.notes + deals.notes())
            for (name, deals), match in zip(self.deals.items(), self._matches, strict=True)
        }
        board, runs = StudyBoard(boards), self._matches[0].players.names
        job = Job([match.players for match in self._matches], tolerates, timeout)
        groups = board.groups()
        pieces = ((places, batch) for places, deals in groups for batch in deals.batches())
        workers = useful_workers(workers, *(deals for _, deals in groups))
        label = f"Playing {runs[0]}".strip() if len(runs) == 1 else f"Playing {len(runs)} agents"
        with (
            progress_bar(label, sum(deals.size for deals in self.deals.values())) as progress,
            closing(job),
            closing(parallel_map(job, pieces, workers, executor)) as batches,
        ):
            failures: dict[int, str] = {}
            for batch in batches:
                failures = batch.failures | failures
                if len(failures) == len(runs):
                    raise PolicyError("; ".join(failures[run] for run in sorted(failures)))
                board.add(batch.played)
                if on_batch:
                    on_batch(batch)
                progress(board.games, _wins_so_far(board.boards[max(batch.played)]))
        board.drop(failures)
        return board


def _wins_so_far(board: Scoreboard) -> str:
    rates = [f"{tally.win_rate:.1%}" for tally in board.tallies]
    return f"wins {' '.join(rates)}" if len(rates) <= 6 else ""


def _checked(conditions: Any) -> list[tuple[str, Arguments]]:
    if not (
        isinstance(conditions, Mapping)
        and conditions
        and all(isinstance(own, Mapping) for own in conditions.values())
    ):
        raise ValueError(
            'conditions must be a dict of dicts, as in {"table": {"view": "table"}},'
            f" not {quoted(conditions)}"
        )
    names = list(map(str, conditions))
    if not all(names) or len(set(names)) < len(names):
        raise ValueError("each condition needs a name of its own")
    return list(zip(names, conditions.values(), strict=True))


def _reusable(arguments: Arguments) -> Arguments:
    deals = arguments.get("deals")
    return (
        {**arguments, "deals": checked_list("deals", deals)}
        if isinstance(deals, Iterator)
        else arguments
    )


def _prepared(
    methods: Sequence[Method], shared: Arguments, own: Arguments
) -> tuple[Match, DealSet]:
    """A condition's own deals replace the shared ones. A shared `games` only cuts them short."""
    has_deals = not own.keys().isdisjoint(("deals", "first_deal"))
    arguments = {**shared, **({"deals": None, "first_deal": None} if has_deals else {}), **own}
    deals, games, first_deal, wrapper = (
        arguments.pop(name, None) for name in ("deals", "games", "first_deal", "wrapper")
    )
    match = Match(methods, wrapper, arguments)
    is_listed = own.get("deals") is not None and not (
        isinstance(deals, str) and deals in NAMED_SETS
    )
    if is_listed and games is not None and "games" not in own:
        whole = match.deal_set(deals, None, first_deal)
        if whole.size <= games:
            return match, whole
    return match, match.deal_set(deals, games, first_deal)
