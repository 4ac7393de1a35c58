"""Rollouts: several afterstates of one turn, each played out on the same sampled stocks.

The luck of the draws is then common to all of them, and drops out of their differences.
"""

import functools

import numpy as np

from solitario_env.engine.position import after_the_draw, stock_sizes
from solitario_env.jit.arrays import Array
from solitario_env.nnue.network import MASTER_WEIGHTS, read_value_network
from solitario_env.search.afterstates import distinct_classes
from solitario_env.search.choosing import NetworkRate, choose, worth
from solitario_env.search.exact.solver import ExactSolver

#: After so many draws, the network's estimate stands for the rest of the game.
_HORIZON = 12
#: The network errs most at the end, so from so few cards in the stock on, values are exact.
_EXACT_STOCK, _EXACT_EFFORT = 3, 2_000_000


@functools.cache
def master_rate() -> NetworkRate:
    return NetworkRate(dict(read_value_network(MASTER_WEIGHTS)[0]))


def play_out(afterstates: Array, trials: int, seed: int) -> Array:
    """The chance of winning that each comes to, by afterstate and trial.

    They are positions of one game with the same stock, whose real order plays no part.
    """
    deals = afterstates.repeat(trials)
    first, end = int(deals[0]["start"]["drawn"]), int(deals[0]["spots"])
    orders = _orders(np.sort(deals[0]["talon"][first:end]), trials, np.random.default_rng(seed))
    deals["talon"][:, first:end] = np.tile(orders, (len(afterstates), 1))
    trial, places = np.arange(len(deals)) % trials, np.arange(len(deals))
    deals = after_the_draw(deals)
    for _ in range(_HORIZON - 1):
        if stock_sizes(deals[0]) <= _EXACT_STOCK:
            break
        # Two lines that meet on one stock go on as one.
        firsts, merged = distinct_classes(deals, trial)
        trial, places = trial[firsts], merged[places]
        deals = after_the_draw(choose(master_rate(), deals.take(firsts)).afterstates)
    firsts, merged = distinct_classes(deals, trial)
    return _values(afterstates, deals.take(firsts))[merged[places]].reshape(-1, trials)


def _orders(stock: Array, trials: int, rng: np.random.Generator) -> Array:
    """Each card comes first equally often, as nearly as can be."""
    ranks = rng.random((trials, len(stock)))
    ranks[np.arange(trials), np.resize(rng.permutation(len(stock)), trials)] = -1
    return np.asarray(stock[ranks.argsort(axis=1)])


def _values(roots: Array, deals: Array) -> Array:
    values = np.full(len(deals), np.nan)
    if stock_sizes(deals[0]) <= _EXACT_STOCK:
        # The afterstate with the longest waste holds every other's, so one memo serves them all.
        solver = ExactSolver(roots[roots["start"]["waste"].argmax()], _EXACT_EFFORT)
        values[:] = [np.nan if (each := solver.value(deal)) is None else each for deal in deals]
    if len(rows := np.flatnonzero(np.isnan(values))):
        values[rows] = worth(master_rate(), deals.take(rows))
    return values
