"""`rate`: the one function that plays the games of a `Study`, here or in workers."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.agents import Agent
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.loaded import LoadedAgent
from solitario_env.evaluation.playing import BatchError, DealBatch, Lockstep, Setup, play
from solitario_env.evaluation.results import Played, Scoreboard
from solitario_env.evaluation.scoring import Scoring
from solitario_env.evaluation.study import Study, load_in_time
from solitario_env.evaluation.watchdog import time_limit
from solitario_env.policies.policy import Policy, PolicyError
from solitario_env.policies.text_policy import counts_of
from solitario_env.support.console import Show, progress_bar
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.worker import WorkerDiedError

_SEARCH_SECONDS = 60  # for finding the one game of a batch on which a policy fails


class Analysis(NamedTuple):
    """Further work on each batch of finished games, as a diagnosis needs it."""

    #: It runs in the worker.
    analyse: Callable[[DealBatch, Lockstep], Any]
    #: It runs in the caller's process, and gets each result of `analyse` in order.
    collect: Callable[[Any], None]


def rate(study: Study, pool: WorkerPool, analysis: Analysis | None = None) -> Scoreboard:
    """Have each agent play the deals of each condition."""
    board = Scoreboard(study.deals, list(study.notes), dict(study.lineup.left_out))
    with _progress(study.games) as progress:
        for agent in study.lineup.agents:
            if agent.label in study.lineup.failures:
                board.add_failure(agent.label, study.lineup.failures[agent.label])
                continue
            played = {}
            with _handling_failure(study, agent, board):
                for condition, deals in study.deals.items():
                    player = _player_for(study, agent, condition, pool, analysis)
                    played[condition] = _play_deals(player, deals, progress, analysis)
                board.add(agent.method, agent.label, agent.folder, played)
    if not board.methods:
        raise PolicyError("; ".join(board.labelled_failures.values()))
    return board


class _Progress:
    """Counts the finished games on a progress bar, beside the win rate of the agent in play."""

    def __init__(self, show: Show) -> None:
        self._show = show
        self._done = 0

    def add(self, games: int, label: str, win_rate: float) -> None:
        self._done += games
        self._show(self._done, f"{label} wins {win_rate:.1%}")


@contextmanager
def _progress(total: int) -> Iterator[_Progress]:
    with progress_bar("Playing", total) as show:
        yield _Progress(show)


@contextmanager
def _handling_failure(study: Study, agent: Agent, board: Scoreboard) -> Iterator[None]:
    """Note an agent's failure if the study survives those, or else raise it under its label."""
    try:
        yield
    except PolicyError as error:
        if study.survives_failures:
            board.add_failure(agent.label, error)
            return
        if agent.label:
            error.args = (f"{agent.label}: {error}",)
        raise


@dataclass
class _Job:
    """Plays one batch, wherever it runs. It gives the games, and what `analyse` found in them."""

    loaded: LoadedAgent
    setup: Setup
    scoring: Scoring
    analyse: Callable[[DealBatch, Lockstep], Any] | None

    @cached_property
    def _policy(self) -> Policy:
        self.setup.warm_up()
        loaded = self.loaded
        if not loaded.can_play(self.setup.variant):
            try:
                loaded = load_in_time(loaded.agent, self.setup.variant)
            except ValueError as error:  # A worker may fail to load what we could.
                raise PolicyError(str(error)) from error
        assert loaded.policy is not None
        return loaded.policy

    def __call__(self, batch: DealBatch) -> tuple[Played, Any]:
        policy = self._policy
        began = time.perf_counter()
        with time_limit(self.loaded.agent.timeout):
            games = play(policy, self.setup, batch, self.scoring.stop_early)
        totals: Any = Counter({"seconds": time.perf_counter() - began, **counts_of(policy)})
        rows = self.scoring.rows_of(batch, games, self.setup.variant.rules)
        found = self.analyse(batch, games) if self.analyse else None
        return Played(rows, totals), found


class _Player(NamedTuple):
    """An agent's job under one condition, and the pool that runs it."""

    agent: Agent
    job: _Job
    pool: WorkerPool
    is_small: bool
    is_isolated: bool

    def play(self, batches: Iterable[DealBatch]) -> Iterator[tuple[Played, Any]]:
        return self.pool.map(self.job, batches, self.is_small, self.is_isolated)


def _player_for(
    study: Study, agent: Agent, condition: str, pool: WorkerPool, analysis: Analysis | None
) -> _Player:
    """Decide where an agent plays. One that may hang or crash gets a process of its own."""
    deals = study.deals[condition]
    is_small = deals.size <= deals.batch_size
    is_isolated = agent.timeout is not None or (study.survives_failures and agent.is_users_code)
    loaded = study.loaded[agent.label]
    if is_isolated or not pool.stays_here(is_small):
        loaded = loaded.for_a_worker()
    analyse = analysis.analyse if analysis else None
    job = _Job(loaded, study.setups[condition], deals.scoring, analyse)
    return _Player(agent, job, pool, is_small, is_isolated)


def _play_deals(
    player: _Player, deals: DealSet, progress: _Progress, analysis: Analysis | None
) -> Played:
    """Collect the games of one agent under one condition."""
    played = Played(np.zeros(deals.size, deals.scoring.row), Counter())
    finished = wins = 0
    try:
        for (rows, totals), found in player.play(deals.batches()):
            played.rows[finished : finished + len(rows)] = rows
            played.totals.update(totals)
            finished += len(rows)
            wins += rows["won"].sum()
            if analysis:
                analysis.collect(found)
            progress.add(len(rows), player.agent.label, wins / finished)
    except (PolicyError, WorkerDiedError) as error:
        failed_batch = next(islice(deals.batches(), finished // deals.batch_size, None))
        traced = _traced_to_a_game(error, failed_batch, player)
        raise traced from traced.__cause__
    return played


def _traced_to_a_game(error: Exception, batch: DealBatch, player: _Player) -> PolicyError:
    """An exception or a crash does not name its game, so look for a game that fails alone."""
    if isinstance(error, BatchError | WorkerDiedError) and len(batch.numbers) > 1:
        deadline = time.monotonic() + _SEARCH_SECONDS
        for row in range(len(batch.numbers)):
            try:
                list(player.play([batch.game(row)]))
            except (PolicyError, WorkerDiedError) as alone:
                return _as_policy_error(alone, batch.game(row), player.agent)
            if time.monotonic() > deadline:
                break
    return _as_policy_error(error, batch, player.agent)


def _as_policy_error(error: Exception, batch: DealBatch, agent: Agent) -> PolicyError:
    if isinstance(error, PolicyError):
        return error
    if agent.timeout is not None and getattr(error, "seconds", 0) >= agent.timeout:
        return PolicyError(f"on {batch}, the policy took more than {agent.timeout:g} seconds")
    return PolicyError(f"on {batch}, the policy ended or crashed its process")
