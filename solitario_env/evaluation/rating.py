"""`rate`: the one function that plays the games of a `Study`, here or in workers."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.agents import Agent
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.journal import Journal
from solitario_env.evaluation.players import Analyse, Player, player_for
from solitario_env.evaluation.results import Scoreboard
from solitario_env.evaluation.scoring import Played
from solitario_env.evaluation.study import Study
from solitario_env.jit import Array
from solitario_env.policies.playing import BatchError, DealBatch
from solitario_env.policies.policy import PolicyError
from solitario_env.policies.text_policy import better_example
from solitario_env.support.console import Show, progress_bar
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.worker import WorkerDiedError

_SEARCH_SECONDS = 60  # for finding the one game of a batch on which a policy fails
_QUICK_SAMPLES = 16  # A resumed agent passes at once if it repeats this many games.
_MOST_DIFFERING = 0.1  # Otherwise it plays a whole batch, of which this share may differ.
_COMPARED = ["won", "score", "steps"]
# For an agent that does not repeat its games, we compare the mean scores.
_FEWEST_FOR_SCORES = 30
_STANDARD_ERRORS = 4
_UNCHECKED = (
    "does not repeat its games, so a small change since this rating began would not be noticed."
)


class Analysis(NamedTuple):
    """Further work on each batch of finished games, as a diagnosis needs it."""

    #: It runs in the worker.
    analyse: Analyse
    #: It runs in the caller's process, and gets each result of `analyse` in order.
    collect: Callable[[Any], None]


def rate(
    study: Study, pool: WorkerPool, analysis: Analysis | None = None, journal: Journal | None = None
) -> Scoreboard:
    """Have each agent play the deals of each condition, but for the games that are finished."""
    left_out = dict(study.lineup.left_out)
    board = Scoreboard(study.deals, list(study.notes), left_out, study.game_arguments)
    analyse = analysis.analyse if analysis else None
    if journal:
        journal.begin(study)
    with _progress(study.games - sum(len(each.rows) for each in study.finished.values())) as bar:
        for agent in study.lineup.agents:
            if agent.label in study.lineup.failures:
                board.add_failure(agent.label, study.lineup.failures[agent.label])
                continue
            played = {}
            with _handling_failure(study, agent, board):
                for condition, deals in study.deals.items():
                    if agent.is_finished:
                        played[condition] = study.finished[agent.label, condition]
                        continue
                    player = player_for(study, agent, condition, pool, analyse)
                    games = _Collector(agent, condition, deals, bar, journal)
                    played[condition] = _play_deals(player, games, analysis)
                identity = study.loaded[agent.label].identity
                board.add(agent.method, agent.label, agent.folder, played, identity)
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


class _Collector:
    """Gathers the batches of one agent under one condition, in any order, and has them kept."""

    def __init__(
        self,
        agent: Agent,
        condition: str,
        deals: DealSet,
        progress: _Progress,
        journal: Journal | None,
    ) -> None:
        self.deals = deals
        self.journal = journal
        #: The batches that an earlier try has finished, by their index.
        self.earlier = journal.batches(agent, condition) if journal else {}
        self.played = Played(np.zeros(deals.size, deals.scoring.row_dtype), Counter())
        self._agent = agent
        self._condition = condition
        self._progress = progress
        self._has_batch = np.zeros(deals.batch_count, bool)
        self._games = 0
        self._wins = 0
        for index, batch in self.earlier.items():
            self._take(index, batch)
        #: The indices of the batches that are to be played.
        self.missing = np.flatnonzero(~self._has_batch).tolist()

    def missing_batches(self) -> Iterator[DealBatch]:
        return compress(self.deals.batches(), ~self._has_batch)

    def batch(self, index: int) -> DealBatch:
        return next(islice(self.deals.batches(), index, None))

    def add(self, position: int, result: tuple[Played, Any]) -> None:
        """Take the result for this position among the `missing`, unless it has come already."""
        index = self.missing[position]
        if not self._has_batch[index]:
            if self.journal:
                self.journal.add(self._agent, self._condition, index, result[0])
            self._take(index, result[0])

    def _take(self, index: int, batch: Played) -> None:
        self._has_batch[index] = True
        self.played.rows[self.deals.rows_of_batch(index)] = batch.rows
        self.played.totals.update(batch.totals)
        if batch.recorded_by:
            self.played = self.played._replace(recorded_by=batch.recorded_by)
        if batch.example:
            example = better_example(self.played.example, batch.example)
            self.played = self.played._replace(example=example)
        self._games += len(batch.rows)
        self._wins += batch.rows["won"].sum()
        self._progress.add(len(batch.rows), self._agent.label, self._wins / self._games)


def _play_deals(player: Player, games: _Collector, analysis: Analysis | None) -> Played:
    """Play the missing games of one agent under one condition."""
    remarks: tuple[str, ...] = ()
    if games.journal and games.earlier:
        has_changed = _has_changed(player, games)
        if has_changed:
            why = f"{player.agent.name} now plays its finished games differently"
            raise games.journal.refusal(why)
        if has_changed is None:
            remarks = (_UNCHECKED,)
    position = 0
    try:
        for result in player.play(games.missing_batches(), games.add if games.journal else None):
            games.add(position, result)
            position += 1
            if analysis:
                analysis.collect(result[1])
    except (PolicyError, WorkerDiedError) as error:
        traced = _traced_to_a_game(error, games.batch(games.missing[position]), player)
        raise traced from traced.__cause__  # That is the policy's own exception.
    return games.played._replace(remarks=remarks)


def _has_changed(player: Player, games: _Collector) -> bool | None:
    """Whether the agent is another than the one that played the earlier batches.

    Those are its sample games. A few may differ, since another processor can tip a near tie. A text
    policy is not asked. The answer is None for an agent that does not repeat itself, unless its
    score has plainly changed.
    """
    was_text = games.played.totals["answers"] > 0
    if was_text or player.is_text:
        return player.is_text != was_text
    index = min(games.earlier)
    batch = games.batch(index)
    before = games.earlier[index].rows

    def rows_of(batch: DealBatch) -> Array:
        try:
            ((played, _),) = player.play([batch])
        except WorkerDiedError as error:
            raise _as_policy_error(error, batch, player.agent) from None
        return played.rows[_COMPARED]

    few = slice(_QUICK_SAMPLES)
    if np.array_equal(rows_of(batch.part(few)), before[few][_COMPARED]):
        return False
    now = rows_of(batch)
    if np.mean(now != before[_COMPARED]) <= _MOST_DIFFERING:
        return False
    if np.array_equal(rows_of(batch), now) or _scores_differ(now, before):
        return True
    return None


def _scores_differ(first: Array, second: Array) -> bool:
    """Whether two plays of the same games score further apart than chance explains."""
    gaps = first["score"].astype(float) - second["score"]
    if len(gaps) < _FEWEST_FOR_SCORES:
        return False
    standard_error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    return bool(abs(gaps.mean()) > _STANDARD_ERRORS * standard_error)


def _traced_to_a_game(error: Exception, batch: DealBatch, player: Player) -> PolicyError:
    """An exception or a crash does not name its game, so look for a game that fails alone.

    A text policy would pay for those games again.
    """
    if (
        isinstance(error, BatchError | WorkerDiedError)
        and len(batch.numbers) > 1
        and not player.is_text
    ):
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
