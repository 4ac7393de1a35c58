"""Several methods on the same deals: running totals, and the intervals that follow from them."""

from collections.abc import Iterator, Sequence, Sized
from itertools import accumulate, combinations, compress, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.methods import Method, folder_of
from solitario_env.evaluation.results import Tally, pooled
from solitario_env.game.variant import DEFAULT, Variant
from solitario_env.jit.arrays import Array
from solitario_env.support.intervals import Interval, across_runs, clipped, paired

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
        self._runs = _spans(self.folders)
        self._both_won = np.zeros((len(self.tallies),) * 2, np.int64)  # by pair of runs

    @property
    def title(self) -> str:
        return self.deals.title(self.variant)

    @property
    def methods(self) -> list[str]:
        return self._methods

    @property
    def runs(self) -> list[range]:
        """By method, the places of its runs."""
        return self._runs

    @property
    def rates(self) -> Array:
        return np.array([tally.win_rate for tally in self.tallies])

    @property
    def sampled(self) -> int:
        """How many deals were drawn from a larger set. The endgames are all that there are."""
        return 0 if self.deals.is_endgames else self.tallies[0].games

    def has_deals_of(self, other: "Scoreboard") -> bool:
        is_same_deck = self.variant.rules.ranks == other.variant.rules.ranks
        return is_same_deck and self.deals.is_same(other.deals)

    def add(self, batch: Played) -> None:
        for tally, played in zip(self.tallies, batch, strict=True):
            tally.add(*played)
        self._both_won += wins_of(batch) @ wins_of(batch).T

    def keep(self, kept: Sequence[int]) -> None:
        """Forget all runs but those in these places, and any method that has none left."""
        folders = [folder for own in self.folders for folder in own]
        left = [[folders[run] for run in runs if run in kept] for runs in self._runs]
        self._methods, self.folders = list(compress(self._methods, left)), list(filter(None, left))
        self.run_names = [self.run_names[run] for run in kept]
        self.tallies = [self.tallies[run] for run in kept]
        self._runs, self._both_won = _spans(self.folders), self._both_won[np.ix_(kept, kept)]

    def standings(self) -> Iterator[Standing]:
        for name, runs in zip(self._methods, self._runs, strict=True):
            total = pooled([self.tallies[run] for run in runs])
            interval = total.interval if len(runs) == 1 else self._across_runs(runs)
            yield Standing(name, total, clipped(interval, 0, 1), self.rates[runs].tolist())

    def differences(self) -> Iterator[Difference]:
        return starmap(self.difference, combinations(range(len(self._methods)), 2))

    def difference(self, one: int, other: int) -> Difference:
        """Of the methods in two places."""
        first, second, rates = self._runs[one], self._runs[other], self.rates
        if len(first) == len(second) == 1:
            tallies = self.tallies[first[0]], self.tallies[second[0]]
            interval = paired_interval(*tallies, int(self._both_won[first[0], second[0]]))
        else:
            interval = self._across_runs(first, second)
        gap = float(rates[first].mean() - rates[second].mean())
        return Difference(self._methods[one], self._methods[other], gap, clipped(interval, -1, 1))

    def covariance(self) -> Array:
        """What the choice of deals gives the runs' win rates."""
        return self.covariance_with(self, self._both_won)

    def covariance_with(self, other: "Scoreboard", both_won: Array) -> Array:
        games = self.tallies[0].games
        of_one_deal = both_won / games - np.outer(self.rates, other.rates)
        return np.asarray(of_one_deal / games * bool(self.sampled))

    def _across_runs(self, *groups: range) -> Interval:
        """For the mean of one group of runs, or for that less the mean of a second."""
        each = np.eye(len(self.tallies))
        signed = (sign * each[runs] for sign, runs in zip((1, -1), groups, strict=False))
        return across_runs(self.rates, self.covariance(), self.sampled, *signed)


def wins_of(batch: Played) -> Array:
    """By run and deal."""
    return np.array([results["won"] for results, _ in batch], np.int64)


def paired_interval(first: Tally, second: Tally, both_won: int) -> Interval:
    neither = first.games - first.wins - second.wins + both_won
    return paired(both_won, first.wins - both_won, second.wins - both_won, neither)


def _spans(groups: Sequence[Sized]) -> list[range]:
    return [range(*span) for span in pairwise(accumulate(map(len, groups), initial=0))]
