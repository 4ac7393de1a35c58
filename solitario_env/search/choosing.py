"""Choosing among afterstates by a value function. Positions come as arrays of `DEAL`."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.actions import ALL_ACTIONS, FROM_WASTE
from solitario_env.engine.position import load, stock_sizes
from solitario_env.engine.states import deals_of, states_at
from solitario_env.jit.arrays import Array
from solitario_env.jit.decorators import kernel
from solitario_env.nnue.evaluator import Evaluator, clear_cache, new_evaluator
from solitario_env.nnue.network import flattened, quantised
from solitario_env.nnue.weight_files import Tensors
from solitario_env.search.afterstates import LAST_CARD, afterstates_of, can_be_won
from solitario_env.search.best_first import Limits, Tree, chance_at, new_tree, search_turn

#: From at least one position to each one's chance of winning, for a player who draws now.
Rate = Callable[[Array], Array]

#: How many of a turn's best afterstates are looked at one draw deeper.
_CANDIDATES = 4
_DRAWN_AT_ONCE = 128
# Our networks learned positions in which every good move had been made. An afterstate puts off
# those that can follow the draw, so a short search makes them first.
_LIMITS = Limits(usual=12, ending=0, ending_stock=-1, usual_actions=ALL_ACTIONS & ~FROM_WASTE)


class NetworkRate(threading.local):
    """A value network as a `Rate`. Each thread that uses it gets its own working memory."""

    def __init__(self, layers: Tensors) -> None:
        self._layers, weights = layers, flattened(layers)
        self._memory = new_tree(_LIMITS.usual), new_evaluator(weights, quantised(weights))

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkRate, (self._layers,)

    def __call__(self, deals: Array) -> Array:
        chances = np.empty(len(deals), np.float32)
        _rate_each(*self._memory, deals, chances)
        for row in np.flatnonzero(stock_sizes(deals) == 0):  # Their rules may differ.
            chances[row] = can_be_won(deals[row : row + 1])[0]
        return chances


@kernel
def _rate_each(tree: Tree, evaluator: Evaluator, deals: Array, chances: Array) -> None:
    for row in range(len(deals)):
        deal = deals[row]
        clear_cache(evaluator)
        best, is_ending = search_turn(tree, evaluator, deal, load(deal.start), _LIMITS, ALL_ACTIONS)
        chances[row] = chance_at(tree, best, is_ending)


class Choices(NamedTuple):
    places: Array  # of each row's best afterstate among its own
    afterstates: Array  # those; and the row itself where nothing is hidden


def choose(rate: Rate, deals: Array, depth: int = 0) -> Choices:
    """`rate` is asked only where there is a choice."""
    chosen = Choices(np.zeros(len(deals), np.int64), deals.copy())
    rows = np.flatnonzero(stock_sizes(deals) > LAST_CARD)
    children, parents = afterstates_of(deals.take(rows))
    values = np.zeros(len(children))
    if len(rivals := np.flatnonzero(np.bincount(parents)[parents] > 1)):
        values[rivals] = rated(rate, children.take(rivals), parents[rivals], depth)
    best = best_of_each(values, parents, 1)
    chosen.places[rows] = best - parents.searchsorted(parents[best])
    chosen.afterstates[rows] = children.take(best)
    return chosen


def rated(rate: Rate, children: Array, parents: Array, depth: int) -> Array:
    """The worth of each afterstate. With a depth, all but a parent's best few get -inf."""
    values = rate(children)
    if not depth:
        return values
    candidates, deeper = best_of_each(values, parents, _CANDIDATES), np.full(len(values), -np.inf)
    for start in range(0, len(candidates), _DRAWN_AT_ONCE):
        part = candidates[start : start + _DRAWN_AT_ONCE]
        drawn, sources = states_at(children.take(part)).draws()
        totals = np.bincount(sources, worth(rate, deals_of(drawn), depth - 1))
        deeper[part] = totals / np.bincount(sources)
    return deeper


def worth(rate: Rate, deals: Array, depth: int = 0) -> Array:
    """That of each row's best afterstate; or once nothing is hidden, whether it can be won."""
    children, parents = afterstates_of(deals)
    values = (children["start"]["home"] == children["deck"]).astype(float)
    if len(rows := np.flatnonzero(stock_sizes(children))):
        values[rows] = rated(rate, children.take(rows), parents[rows], depth)
    return np.maximum.reduceat(values, parents.searchsorted(np.arange(len(deals))))


def best_of_each(values: Array, parents: Array, count: int) -> Array:
    """The places of each parent's `count` highest values. Among equals the nearest comes first."""
    order = np.lexsort((-values, parents))
    return np.asarray(order[np.arange(len(parents)) - parents.searchsorted(parents) < count])
