"""`rate`: the one function that plays the games of a `Study`, here or in workers."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.agents import Agent
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.players import Analyse, Player, player_for
from solitario_env.evaluation.results import Played, Scoreboard
from solitario_env.evaluation.study import Study
from solitario_env.policies.playing import BatchError, DealBatch
from solitario_env.policies.policy import PolicyError
from solitario_env.support.console import Show, progress_bar
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.worker import WorkerDiedError

_SEARCH_SECONDS = 60  # for finding the one game of a batch on which a policy fails


class Analysis(NamedTuple):
    """Further work on each batch of finished games, as a diagnosis needs it."""

    #: It runs in the worker.
    analyse: Analyse
    #: It runs in the caller's process, and gets each result of `analyse` in order.
    collect: Callable[[Any], None]


def rate(study: Study, pool: WorkerPool, analysis: Analysis | None = None) -> Scoreboard:
    """Have each agent play the deals of each condition."""
    board = Scoreboard(study.deals, list(study.notes), dict(study.lineup.left_out))
    analyse = analysis.analyse if analysis else None
    with _progress(study.games) as progress:
        for agent in study.lineup.agents:
            if agent.label in study.lineup.failures:
                board.add_failure(agent.label, study.lineup.failures[agent.label])
                continue
            played = {}
            with _handling_failure(study, agent, board):
                for condition, deals in study.deals.items():
                    player = player_for(study, agent, condition, pool, analyse)
                    played[condition] = _play_deals(player, deals, progress, analysis)
                board.add(
                    agent.method,
                    agent.label,
                    agent.folder,
                    played,
                    study.loaded[agent.label].identity,
                )
    board.forget_models()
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
    """Record an agent's failure if the study `survives_failures`, or else raise it."""
    try:
        yield
    except PolicyError as error:
        if study.survives_failures:
            board.add_failure(agent.label, error)
            return
        if agent.label:
            error.args = (f"{agent.label}: {error}",)
        raise


def _play_deals(
    player: Player, deals: DealSet, progress: _Progress, analysis: Analysis | None
) -> Played:
    """Collect the games of one agent under one condition."""
    played = Played(np.zeros(deals.size, deals.scoring.row_dtype), Counter())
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
        raise traced from traced.__cause__  # That is the policy's own exception.
    return played


def _traced_to_a_game(error: Exception, batch: DealBatch, player: Player) -> PolicyError:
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
    if isinstance(error, WorkerDiedError) and error.has_timed_out:
        return PolicyError(f"on {batch}, the policy took more than {agent.timeout:g} seconds")
    return PolicyError(f"on {batch}, the policy ended or crashed its process")
