"""Our value network as a value function: the chance of winning for a player who draws now.

An afterstate puts off the moves that can as well follow the draw. The network rates a position
better once those moves are made, so a short best-first search makes them first.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.decode import decode, without_padding
from solitario_env.engine.fields import TABLE
from solitario_env.engine.position import POSITION, load, position_key, stock_sizes, store
from solitario_env.engine.rules import ALL_ACTIONS, DRAW, FROM_WASTE, legal_actions, play
from solitario_env.game.rules import DEFAULT, Variant
from solitario_env.jit import Array, Record, inlined, kernel, record_type
from solitario_env.jit.bits import index, members
from solitario_env.nnue.network import (
    VALUE_WEIGHTS,
    Evaluator,
    chance,
    flattened,
    log_odds,
    new_evaluator,
    quantised,
    read_value_network,
    use_talon,
)
from solitario_env.nnue.weight_files import Tensors
from solitario_env.search.afterstates import LAST_CARD, wins_by_drawing
from solitario_env.search.equivalence import safe_action

_POSITIONS = 12  # The search expands no more nodes once it has seen so many.
_DEFERRABLE = ALL_ACTIONS & ~FROM_WASTE & ~(1 << DRAW)
_NODE = record_type(position=POSITION, key="i8", value="f4", is_open="i4")


class ValueNetwork:
    """A trained network, as the function of observations that `load_value` gives."""

    def __init__(self, layers: Tensors, trained_for: Variant, name: str = "value") -> None:
        self._layers = dict(layers)
        self.trained_for = trained_for
        self.__name__ = name
        self._weights = flattened(layers)
        self._rows = quantised(self._weights)

    def __reduce__(self) -> tuple[Any, ...]:
        """The weights are laid out anew, since compiled code needs them aligned."""
        return ValueNetwork, (self._layers, self.trained_for, self.__name__)

    def __call__(self, observations: ArrayLike) -> NDArray[np.float32]:
        deals, is_position = deals_to_value(observations)
        chances = np.zeros(len(is_position), np.float32)
        chances[is_position] = self.of_deals(deals)
        return chances

    def of_deals(self, deals: Array) -> Array:
        """The chance for each `DEAL`. It is exact once nothing is hidden."""
        chances = self.estimates(deals)
        late = np.flatnonzero(stock_sizes(deals) <= LAST_CARD)
        games = deals[["deck", "piles"]][late]
        for game in np.unique(games):
            chances[late[games == game]] = wins_by_drawing(deals.take(late[games == game]))
        return chances

    def estimates(self, deals: Array, leaves: Array | None = None) -> Array:
        """The network's own chances. `leaves` receives the position that each is the rating of."""
        chances, nodes = np.empty(len(deals), np.float32), np.empty(3 * _POSITIONS, _NODE)
        leaves = np.empty(len(deals), POSITION) if leaves is None else leaves
        _estimate_each(self.evaluator(), nodes, deals, chances, leaves)
        return chances

    def evaluator(self) -> Evaluator:
        """The weights, with working memory for one thread."""
        return new_evaluator(self._weights, self._rows)


def read_network(path: Path, name: str = "value") -> ValueNetwork:
    layers, header = read_value_network(path)
    return ValueNetwork(layers, DEFAULT.with_arguments(header["settings"]), name)


@functools.cache
def shipped_network() -> ValueNetwork:
    """The network of `expert`, `master`, `values` and the solver."""
    return read_network(VALUE_WEIGHTS, 'load_value("master")')


def deals_to_value(observations: ArrayLike) -> tuple[Array, Array]:
    """The `DEAL` of each row that is not padding, and which rows those are."""
    positions, is_position = without_padding(observations)
    deals, views = decode(positions)
    if (views == TABLE).any():
        raise ValueError("values cannot be given for the table view: they need the waste's order")
    return deals, is_position


@inlined
def _is_listed(nodes: Array, size: int, key: int) -> bool:
    is_listed = False
    for node in range(size):
        is_listed |= nodes[node].key == key
    return is_listed


@inlined
def _best_open(nodes: Array, size: int) -> int:
    """The best node that has not been expanded, or -1."""
    best = -1
    for node in range(size):
        if nodes[node].is_open and (best < 0 or nodes[node].value > nodes[index(best)].value):
            best = node
    return best


@inlined
def _search(evaluator: Evaluator, nodes: Array, deal: Record) -> int:
    """List positions that deferrable moves lead to, and return the best node. The root is 0."""
    root = nodes[0]
    position = load(deal.start)
    store(root.position, position)
    root.key = position_key(position)
    root.value = log_odds(evaluator, deal, position)
    size, parent, best = 1, 0, 0
    while parent >= 0 and size < _POSITIONS:
        position = load(nodes[index(parent)].position)
        nodes[index(parent)].is_open = False
        actions = legal_actions(deal, position) & _DEFERRABLE
        safe = safe_action(deal, position, actions)
        for action in members(safe or actions):
            after = play(deal, position, action)
            if not _is_listed(nodes, size, position_key(after)):
                node = nodes[index(size)]
                store(node.position, after)
                node.key = position_key(after)
                node.is_open = True
                node.value = log_odds(evaluator, deal, after)
                if node.value > nodes[index(best)].value or (safe and parent == best):
                    best = size
                size += 1
        parent = _best_open(nodes, size)
    return index(best)


@kernel
def _estimate_each(
    evaluator: Evaluator, nodes: Array, deals: Array, chances: Array, leaves: Array
) -> None:
    for row in range(len(deals)):
        use_talon(evaluator, deals[row])
        best = nodes[_search(evaluator, nodes, deals[row])]
        chances[row] = chance(best.value)
        store(leaves[row], load(best.position))
