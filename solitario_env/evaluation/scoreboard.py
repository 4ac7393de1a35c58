"""Several methods on the same deals: running totals, and the intervals that follow from them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.methods import Method, folder_of
from solitario_env.evaluation.results import Tally
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.jit.arrays import Array
from solitario_env.support.intervals import Interval, across_runs, paired

#: One batch of deals: each run's results, and the seconds that they took.
Played = Sequence[tuple[Array, float]]


class Difference(NamedTuple):
    """The win rate of `first` minus that of `second`."""

    first: str
    second: str
    difference: float
    interval: Interval


class Standing(NamedTuple):
    """One method's results."""

    name: str
    pooled: Tally  # of all its runs together
    interval: Interval
    rates: list[float]  # by run


class Scoreboard:
    """It takes the same memory for any number of deals."""

    # Pickles of release 0.2 lack these.
    variant = DEFAULT
    notes: Sequence[str] = ()
    left_out: Sequence[tuple[Path, str]] = ()

    def __init__(
        self,
        methods: Sequence[Method],
        deals: DealSet,
        variant: Variant = DEFAULT,
        notes: Sequence[str] = (),
    ) -> None:
        self.left_out = [each for method in methods for each in method.left_out.items()]
        #: What a reader must know, in sentences.
        self.notes = [*notes, *(f"Left out: {folder} {why}." for folder, why in self.left_out)]
        self.variant = variant
        self.deals, self._methods = deals, [method.name for method in methods]
        self.run_names = [name for method in methods for name in method.run_names]
        #: By method and run: its folder, or None.
        self.folders = [list(map(folder_of, method.runs)) for method in methods]
        self.tallies = [Tally(_best_wins=deals.best_wins) for _ in self.run_names]
        ends = accumulate((len(method.runs) for method in methods), initial=0)
        self._runs = [range(*span) for span in pairwise(ends)]
        best = deals.best_wins
        self._pooled = [Tally(_best_wins=best and best * len(runs)) for runs in self._runs]
        self._both_won = np.zeros((len(self.tallies),) * 2, np.int64)  # by pair of runs

    @property
    def title(self) -> str:
        return str(self.deals) + ("" if self.variant.game == DEFAULT else f", with {self.variant}")

    def add(self, batch: Played) -> None:
        for runs, pooled in zip(self._runs, self._pooled, strict=True):
            for run in runs:
                self.tallies[run].add(*batch[run])
                pooled.add(*batch[run])
        won = np.array([results["won"] for results, _ in batch], np.int64)
        self._both_won += won @ won.T

    def standings(self) -> Iterator[Standing]:
        for name, runs, pooled in zip(self._methods, self._runs, self._pooled, strict=True):
            low, high = pooled.interval if len(runs) == 1 else self._across_runs(runs)
            yield Standing(name, pooled, (max(low, 0), min(high, 1)), self._rates(runs))

    def differences(self) -> Iterator[Difference]:
        for i, j in combinations(range(len(self._methods)), 2):
            first, second, runs = self._pooled[i], self._pooled[j], (self._runs[i], self._runs[j])
            if len(runs[0]) == len(runs[1]) == 1:
                both = int(self._both_won[runs[0][0], runs[1][0]])
                neither = first.games - first.wins - second.wins + both
                low, high = paired(both, first.wins - both, second.wins - both, neither)
            else:
                low, high = self._across_runs(*runs)
            names, gap = (self._methods[i], self._methods[j]), first.win_rate - second.win_rate
            yield Difference(*names, gap, (max(low, -1), min(high, 1)))

    def _rates(self, runs: range) -> list[float]:
        return [self.tallies[run].win_rate for run in runs]

    def _across_runs(self, *groups: range) -> Interval:
        """For the mean of one group of runs, or for that less the mean of a second."""
        games, weights = self.tallies[0].games, np.zeros(len(self.tallies))
        for sign, runs in zip((1, -1), groups, strict=False):
            weights[runs] = sign / len(runs)
        mean = float(weights @ self._both_won.diagonal()) / games
        variance = max(float(weights @ self._both_won @ weights) / games - mean**2, 0)
        sampled = 0 if self.deals.is_endgames else games
        return across_runs(mean, variance, sampled, *map(self._rates, groups))
