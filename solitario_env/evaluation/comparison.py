"""Several players on the same deals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.benchmark import rate
from solitario_env.evaluation.deal_sets import DealSet
from solitario_env.evaluation.playing import Setup
from solitario_env.evaluation.policies import PolicyError
from solitario_env.evaluation.results import Tally
from solitario_env.evaluation.statistics import paired
from solitario_env.jit.arrays import Array
from solitario_env.support.console import progress_bar

#: One batch of deals: each player's results, and the seconds that they took.
Played = Sequence[tuple[Array, float]]


class Difference(NamedTuple):
    """The win rate of `first` minus that of `second`."""

    first: str
    second: str
    difference: float
    interval: tuple[float, float]


class Comparison:
    """Running totals for each player and each pair of players."""

    def __init__(self, names: Sequence[str], deals: DealSet) -> None:
        self.names, self.deals = names, deals
        self.tallies = [Tally(_best_wins=deals.best_wins) for _ in names]
        self._both_won = dict.fromkeys(combinations(range(len(names)), 2), 0)

    def add(self, batch: Played) -> None:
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


def compare(
    names: Sequence[str],
    deals: DealSet,
    env_kwargs: Mapping[str, Any],
    workers: int = 1,
    executor: Executor | None = None,
    on_batch: Callable[[Played], None] | None = None,
) -> Comparison:
    """Rate the agents behind a progress bar."""
    comparison = Comparison(names, deals)
    batches = rate(names, deals, Setup(None, env_kwargs), workers, executor)
    with progress_bar("Playing", deals.size) as progress, closing(batches):
        try:
            for batch in batches:
                comparison.add(batch)
                if on_batch:
                    on_batch(batch)
                rates = " ".join(f"{tally.win_rate:.1%}" for tally in comparison.tallies)
                progress(comparison.tallies[0].games, f"wins {rates}")
        except PolicyError as error:
            raise PolicyError(f"{names[error.player]}: {error}") from None
    return comparison
