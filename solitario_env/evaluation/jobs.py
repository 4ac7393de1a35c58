"""What a worker does for a study: every run plays a batch of deals, under some conditions."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.match import Players
from solitario_env.evaluation.playing import in_words
from solitario_env.evaluation.results import RESULT
from solitario_env.evaluation.scoreboard import Played
from solitario_env.jit.arrays import Array
from solitario_env.policies.policy import PolicyError
from solitario_env.support.parallel import Isolated

#: The places of a condition and of a run, and the deals.
Task = tuple[int, int, DealSet]
_SEARCH_SECONDS = 60


class BatchResults(NamedTuple):
    played: dict[int, Played]  # by the place of the condition
    failures: dict[int, str]  # by the place of the run, whose results are then blank


class Job:
    """If it `tolerates` failures, a run that fails is noted and plays no more."""

    def __init__(self, players: Sequence[Players], tolerates: bool, timeout: float | None) -> None:
        self._play: Callable[[Task], tuple[Array, float]] = _Timed(players)
        if timeout is not None:
            self._play = Isolated(self._play, timeout)
        self._names, self._tolerates, self._timeout = players[0].names, tolerates, timeout
        self._failures: dict[int, str] = {}

    def __call__(self, piece: tuple[Sequence[int], DealSet]) -> BatchResults:
        (conditions, deals), runs = piece, range(len(self._names))
        played: dict[int, Played] = {
            each: [self._results((each, run, deals)) for run in runs] for each in conditions
        }
        return BatchResults(played, dict(self._failures))

    def close(self) -> None:
        if isinstance(self._play, Isolated):
            self._play.close()

    def _results(self, task: Task) -> tuple[Array, float]:
        _, run, deals = task
        if run not in self._failures:
            try:
                return self._watched(task)
            except PolicyError as error:
                if not self._tolerates:
                    raise
                self._failures[run] = str(error)
        return np.zeros(deals.size, RESULT), 0

    def _watched(self, task: Task) -> tuple[Array, float]:
        condition, run, deals = task
        try:
            return self._play(task)
        except TimeoutError:
            what = f"took more than {self._timeout:g} seconds"
        except ChildProcessError:
            what = "ended or crashed its process"
        # Neither says which game caused it, so look for one that does alone, but not for long.
        deadline = time.monotonic() + _SEARCH_SECONDS + (self._timeout or 0)
        for row in range(deals.size) if deals.size > 1 else ():
            if time.monotonic() < deadline:
                self._watched((condition, run, deals[row : row + 1]))
        where = in_words(deals.numbers, deals.noun)
        raise PolicyError(f"{self._names[run]}: on {where}, the policy {what}")


@dataclass
class _Timed:
    players: Sequence[Players]

    def __call__(self, task: Task) -> tuple[Array, float]:
        (condition, run, deals), began = task, time.perf_counter()
        return self.players[condition].play(run, deals).results, time.perf_counter() - began
