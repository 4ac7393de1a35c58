"""The shipped endgames and puzzles: late positions, and their exact values.

`benchmarks/make_endgames.py` writes the files.
"""

import functools
from itertools import permutations
from math import factorial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.card_sets import ALL_CARDS
from solitario_env.engine.position import DEAL, PILES, stock_sizes
from solitario_env.jit.arrays import Array

BENCHMARK = Path(__file__).with_name("endgames_benchmark.npz")
TRAINING = Path(__file__).with_name("endgames_training.npz")
PUZZLES = Path(__file__).with_name("puzzles.npz")
_OF_START = ("work", "home", "waste", "drawn")


class Endgames(NamedTuple):
    """Positions of the standard rules."""

    deals: Array  # (n,) of DEAL
    wins: Array  # (n,): how many orders of its stock the best play wins

    @property
    def orders(self) -> Array:
        return np.array([factorial(size) for size in stock_sizes(self.deals)])

    @property
    def values(self) -> Array:
        """Each position's chance of winning with the best play."""
        return np.asarray(self.wins / self.orders)

    def save(self, path: Path) -> None:
        start: dict[str, Any] = {name: self.deals["start"][name] for name in _OF_START}
        talon, spots = self.deals["talon"], self.deals["spots"]
        np.savez_compressed(path, talon=talon, spots=spots, wins=self.wins, **start)


@functools.cache
def load_endgames(path: Path) -> Endgames:
    with np.load(path) as stored:
        deals = np.zeros(len(stored["wins"]), DEAL)
        deals["number"], deals["deck"], deals["piles"] = -1, ALL_CARDS, PILES
        deals["talon"], deals["spots"] = stored["talon"], stored["spots"]
        for name in _OF_START:
            deals["start"][name] = stored[name]
        return Endgames(deals, stored["wins"])


@functools.cache
def benchmark_games() -> Array:
    """Each position of the benchmark with every order of its stock, as an array of `DEAL`."""
    endgames = load_endgames(BENCHMARK)
    deals, row = endgames.deals.repeat(endgames.orders), 0
    for deal in endgames.deals:
        stock = slice(deal["start"]["drawn"], deal["spots"])
        orders = np.array(list(permutations(deal["talon"][stock])))
        deals["talon"][row : row + len(orders), stock] = orders
        row += len(orders)
    return deals
