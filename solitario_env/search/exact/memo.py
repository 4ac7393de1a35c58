"""The transposition table: bounds on how many orders of its stock each node wins.

It compares whole nodes, never just their hashes. A full bucket gives up its smallest stock.
"""

from math import factorial

import numpy as np

from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import index, mix, popcount, slot_of
from solitario_env.jit.decorators import inlined, kernel
from solitario_env.search.exact.nodes import LARGEST_STOCK, Node

ENTRY = np.dtype([(name, "i8") for name in ("rest", "drawn", "lower", "upper")])
_BUCKET = 4
_STOCK_BITS, _HEIGHT_BITS = LARGEST_STOCK + 1, 6
_FACTORIALS = np.array([factorial(size) for size in range(LARGEST_STOCK + 1)])


@inlined
def orders(stock: int) -> int:
    """How many orders a stock can be in."""
    count: int = _FACTORIALS[index(popcount(stock))]
    return count


@inlined
def _rest(node: Node) -> int:
    """With `drawn`, this is the whole node, whose `home` follows from it. It is never 0."""
    return (node.number << _HEIGHT_BITS | node.height) << _STOCK_BITS | node.stock


@inlined
def node_hash(node: Node) -> int:
    return mix(mix(_rest(node)) ^ node.drawn)


@inlined
def _stock_size(rest: int) -> int:
    return popcount(rest & (1 << _STOCK_BITS) - 1)


@inlined
def _place(memo: Array, rest: int, drawn: int) -> Record:
    """The node's entry, or else the one that it may take."""
    first = weakest = _BUCKET * slot_of(mix(mix(rest) ^ drawn), len(memo) // _BUCKET)
    for slot in range(first, first + _BUCKET):
        entry = memo[index(slot)]
        if not entry.rest or (entry.rest == rest and entry.drawn == drawn):
            return entry
        if _stock_size(entry.rest) <= _stock_size(memo[index(weakest)].rest):
            weakest = slot
    return memo[index(weakest)]


@inlined
def bounds(memo: Array, node: Node) -> tuple[int, int]:
    """The fewest and the most orders that the node may win."""
    entry = _place(memo, _rest(node), node.drawn)
    if entry.rest == _rest(node) and entry.drawn == node.drawn:
        return entry.lower, entry.upper
    return 0, orders(node.stock)


@inlined
def narrow(memo: Array, node: Node, lower: int, upper: int) -> None:
    """Add bounds to those that are known."""
    entry = _place(memo, _rest(node), node.drawn)
    if entry.rest == _rest(node) and entry.drawn == node.drawn:
        lower, upper = max(lower, entry.lower), min(upper, entry.upper)
    entry.rest, entry.drawn, entry.lower, entry.upper = _rest(node), node.drawn, lower, upper


@kernel
def copy_entries(old: Array, new: Array) -> None:
    for i in range(len(old)):
        if old[i].rest:
            entry = _place(new, old[i].rest, old[i].drawn)
            entry.rest, entry.drawn = old[i].rest, old[i].drawn
            entry.lower, entry.upper = old[i].lower, old[i].upper
