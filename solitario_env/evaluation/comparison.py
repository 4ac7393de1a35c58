"""Several players on the same deals."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from solitario_env.engine.layout import Array
from solitario_env.evaluation.intervals import paired
from solitario_env.evaluation.results import Tally


class Difference(NamedTuple):
    """The win rate of `first` minus that of `second`."""

    first: str
    second: str
    difference: float
    interval: tuple[float, float]


class Comparison:
    """Running totals for each player and each pair of players."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.tallies = [Tally() for _ in names]
        self._both_won = dict.fromkeys(combinations(range(len(names)), 2), 0)

    def add(self, batch: Sequence[tuple[Array, float]]) -> None:
        """Count one batch of `benchmark.rate`."""
        for tally, (results, seconds) in zip(self.tallies, batch, strict=True):
            tally.add(results, seconds)
        for first, second in self._both_won:
            self._both_won[first, second] += int(
                np.sum(batch[first][0]["won"] & batch[second][0]["won"])
            )

    def differences(self) -> Iterator[Difference]:
        for (i, j), both in self._both_won.items():
            first, second = self.tallies[i], self.tallies[j]
            neither = first.games - first.wins - second.wins + both
            interval = paired(both, first.wins - both, second.wins - both, neither)
            yield Difference(
                self.names[i], self.names[j], first.win_rate - second.win_rate, interval
            )
