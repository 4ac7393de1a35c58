"""A scoreboard for each condition of a study, and each method's differences between them."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.scoreboard import Played, Scoreboard, paired_interval, wins_of
from solitario_env.jit.arrays import Array
from solitario_env.support.intervals import Interval, across_runs, clipped, unpaired


class ConditionDifference(NamedTuple):
    """A method's win rate under the condition `first`, minus that under `second`."""

    method: str
    first: str
    second: str
    difference: float
    interval: Interval
    paired: bool  # whether the two have the same deals


class Failure(NamedTuple):
    name: str
    reason: str


class StudyBoard:
    """It takes the same memory for any number of deals."""

    def __init__(self, boards: Mapping[str, Scoreboard]) -> None:
        self.conditions, self.boards = list(boards), list(boards.values())
        self.failures: list[Failure] = []
        #: For two conditions with the same deals: by run in each, the games that both won.
        self._both_won: dict[tuple[int, int], Array] = {
            pair: np.zeros((len(self.boards[0].tallies),) * 2, np.int64)
            for places, _ in self.groups()
            for pair in combinations(places, 2)
        }

    @property
    def has_conditions(self) -> bool:
        return self.conditions != [""]

    @property
    def games(self) -> int:
        return sum(board.tallies[0].games for board in self.boards)

    @property
    def notes(self) -> list[str]:
        notes = dict.fromkeys(note for board in self.boards for note in board.notes)
        return [*notes, *(f"Failed, and left out: {reason}." for _, reason in self.failures)]

    def groups(self) -> list[tuple[list[int], DealSet]]:
        """The places of the conditions that have the same deals, with those."""
        groups: dict[int, list[int]] = {}
        for place, board in enumerate(self.boards):
            alike = (first for first in groups if self.boards[first].has_deals_of(board))
            groups.setdefault(next(alike, place), []).append(place)
        return [(places, self.boards[first].deals) for first, places in groups.items()]

    def add(self, played: Mapping[int, Played]) -> None:
        for place, batch in played.items():
            self.boards[place].add(batch)
        for one, other in combinations(played, 2):
            self._both_won[one, other] += wins_of(played[one]) @ wins_of(played[other]).T

    def drop(self, failures: Mapping[int, str]) -> None:
        """Leave out the runs in these places, under every condition."""
        names = self.boards[0].run_names
        self.failures = [Failure(names[run], failures[run]) for run in sorted(failures)]
        kept = [run for run in range(len(names)) if run not in failures]
        self._both_won = {pair: won[np.ix_(kept, kept)] for pair, won in self._both_won.items()}
        for board in self.boards:
            board.keep(kept)

    def condition_differences(self) -> Iterator[ConditionDifference]:
        for method, runs in zip(self.boards[0].methods, self.boards[0].runs, strict=True):
            for one, other in combinations(range(len(self.boards)), 2):
                first, second = (np.mean(self.boards[i].rates[runs]) for i in (one, other))
                names = method, self.conditions[one], self.conditions[other]
                interval = clipped(self._interval(runs, one, other), -1, 1)
                is_paired = (one, other) in self._both_won
                yield ConditionDifference(*names, float(first - second), interval, is_paired)

    def _interval(self, runs: range, one: int, other: int) -> Interval:
        """The same runs play both conditions, so each run's own difference is what varies."""
        first, second = self.boards[one], self.boards[other]
        both_won = self._both_won.get((one, other))
        if len(runs) == 1:
            ours, theirs = first.tallies[runs[0]], second.tallies[runs[0]]
            if not (first.sampled or second.sampled):
                return (ours.win_rate - theirs.win_rate,) * 2
            if both_won is None:
                return unpaired((ours.wins, ours.games), (theirs.wins, theirs.games))
            return paired_interval(ours, theirs, int(both_won[runs[0], runs[0]]))
        across = np.zeros_like(first.covariance())
        if both_won is not None:
            across = first.covariance_with(second, both_won)
        covariance = np.block([[first.covariance(), across], [across.T, second.covariance()]])
        own = np.eye(len(first.tallies))[runs]
        deals = min(filter(None, (first.sampled, second.sampled)), default=0)
        return across_runs(np.r_[first.rates, second.rates], covariance, deals, np.c_[own, -own])
