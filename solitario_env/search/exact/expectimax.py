"""Expectimax: how many orders of the stock the best play wins.

A node's count is the best, over the nodes that it reaches without a draw, of the sum over the cards
that could come next. These rules prune without loss:

- Arrangements that work-to-work moves join are one node (see `search.equivalence`).
- A safe card goes home at once. The argument at `safe_cards` does not need the stock's order.
- Nothing is drawn from a node that another reaches by taking a work card to its foundation. That
  move does not touch the waste, so it can follow the draw, when one more card is known.
- A node counts 0 if it is lost even for a player who picks each card that is drawn.
- A node wins no more than one that reaches it without a draw, so that one's upper bound holds.
- A draw is given up once it cannot beat the best so far, even if all its other cards win in full
  (Ballard's Star1).
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.actions import DRAW
from solitario_env.engine.position import Position, load
from solitario_env.engine.rules import play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, has, index, lsb, members, popcount, slot_of
from solitario_env.jit.decorators import called, inlined, kernel
from solitario_env.search.exact.classes import Classes
from solitario_env.search.exact.memo import bounds, narrow, node_hash, orders
from solitario_env.search.exact.nodes import (
    LARGEST_STOCK,
    Node,
    after_draw,
    append_node,
    append_waste_moves,
    append_work_moves,
    load_node,
    node_at,
    settled,
)
from solitario_env.search.safe_moves import safe_cards

#: In place of a count: the positions allowed have run out. The memo keeps what was finished.
STOPPED = -1
#: In place of a first action: whichever is best.
ANY_ACTION = -1
STATE = np.dtype(
    [
        ("left", "i8"),  # positions
        ("listings", "i8"),
        ("uppers", "i8", (LARGEST_STOCK + 1, LARGEST_STOCK + 1)),  # by stock size and label
        ("cutoffs", "i8", LARGEST_STOCK + 1),  # by label: the history heuristic
    ]
)
SEEN = np.dtype([("listing", "i8"), ("at", "i8")])
_OPEN = 1  # the mark on the stack of a node whose children lie above it
_DOMINATED = 1  # the mark in `reached` of a node that is not drawn from


class Search(NamedTuple):
    """The memory for one root and all that can follow it."""

    state: Array
    roots: Array
    memo: Array
    classes: Classes
    stack: Array  # the nodes that `can_win` has yet to finish
    reached: Array  # for each draw under way, the nodes that can be reached without another
    seen: Array  # a hash table of the last such list, emptied by counting listings


@inlined
def _append_picks(search: Search, node: Node, size: int) -> int:
    """The moves of a player who picks the draws. Such a player draws a card only to move it."""
    classes, root, stack = search.classes, search.roots[0], search.stack
    for label in members(node.stock):
        if has(safe_cards(node.home), root.cards[label]):
            classes.state[0].is_full |= size + 1 >= len(stack) - 1
            return append_node(stack, size, after_draw(node, label))
    for label in members(node.stock):
        size = append_waste_moves(classes, root, after_draw(node, label), stack, size)
    size = append_work_moves(classes, root, node, stack, size)
    return append_waste_moves(classes, root, node, stack, size)


@called
def can_win(search: Search, start: Node) -> int:
    """1 if some order of the stock can be won, and else 0: a depth-first search."""
    state, stack, memo, root = search.state[0], search.stack, search.memo, search.roots[0]
    size = append_node(stack, 0, start)
    while size:
        size -= 1
        node = load_node(stack[index(size)])
        if stack[index(size)].mark == _OPEN:
            narrow(memo, node, 0, 0)
            continue
        node = settled(search.classes, root, node)
        lower, upper = bounds(memo, node)
        if lower or not (node.height or node.drawn or node.stock):
            for i in range(size):
                if stack[i].mark == _OPEN:
                    narrow(memo, load_node(stack[i]), 1, orders(stack[i].stock))
            return 1
        if upper:
            if state.left <= 0 or search.classes.state[0].is_full:
                return STOPPED
            state.left -= 1
            size = append_node(stack, size, node)
            stack[index(size - 1)].mark = _OPEN
            size = _append_picks(search, node, size)
    return 0


@inlined
def _place_in_list(search: Search, node: Node, end: int) -> int:
    """Where the list under way has a node. A new one is recorded as being at `end`."""
    slot, listing = node_hash(node), search.state[0].listings
    while True:
        entry = search.seen[slot_of(slot, len(search.seen))]
        if entry.listing != listing:
            entry.listing, entry.at = listing, end
            return end
        if load_node(search.reached[index(entry.at)]) == node:
            return as_int(entry.at)
        slot += 1


@called
def _list_reached(search: Search, start: Node, first: int, floor: int) -> tuple[int, int]:
    """List from `first` on what a node reaches without a draw, and may win more than `floor`.

    Return the end of the list, and an upper bound for all that was left out.
    """
    state, classes, root, reached = search.state[0], search.classes, search.roots[0], search.reached
    state.listings += 1
    _place_in_list(search, start, first)
    done, end, left_out = first, append_node(reached, first, start), 0
    while done < end:
        parent, waiting = load_node(reached[index(done)]), end
        by_work = append_work_moves(classes, root, parent, reached, waiting)
        for i in range(waiting, append_waste_moves(classes, root, parent, reached, by_work)):
            node = settled(classes, root, load_node(reached[i]))
            upper = bounds(search.memo, node)[1]
            if upper <= floor:
                left_out = max(left_out, upper)
                continue
            at = _place_in_list(search, node, end)
            if at == end:
                end, reached[index(at)].parent = append_node(reached, end, node), done
            if i < by_work and (node.height, node.drawn) == (parent.height, parent.drawn):
                reached[index(at)].mark = _DOMINATED
        done += 1
    state.left -= end - first
    return end, left_out


@inlined
def _variable(flag: bool) -> bool:
    """The same flag. Numba cannot compile a recursive call that has a constant argument."""
    return flag


@inlined
def _likeliest_cutoff(state: Record, labels: int) -> int:
    best = lsb(labels)
    for label in members(labels):
        best = label if state.cutoffs[label] > state.cutoffs[index(best)] else best
    return best


@called
def count_orders(search: Search, node: Node, floor: int, first: int, must_draw: bool) -> int:
    """The orders that a settled node wins; or if that is at most `floor`, a bound that is too.

    `reached` is free from `first` on.
    """
    state, classes, root, memo = search.state[0], search.classes, search.roots[0], search.memo
    if classes.state[0].is_full:
        return STOPPED
    best, upper, end = 0, orders(node.stock), append_node(search.reached, first, node)
    if not must_draw:
        best, upper = bounds(memo, node)
        if best == upper or upper <= floor:
            return upper
        best = best or can_win(search, node)
        if best <= 0 or upper == 1:
            return best
        if state.left <= 0:
            return STOPPED
        end, left_out = _list_reached(search, node, first, max(floor, best))
        best = max(best, left_out)

    # The nodes that take the most moves to reach are most often the best. Ordering them by the
    # value network instead costs more time than it saves.
    uppers = state.uppers[popcount(node.stock)]
    for at in range(end - 1, first - 1, -1):
        if search.reached[at].mark == _DOMINATED:
            continue
        source, bar = load_node(search.reached[at]), max(floor, best)
        total = untried = 0
        for label in members(source.stock):
            lower, uppers[label] = bounds(memo, settled(classes, root, after_draw(source, label)))
            total, untried = total + uppers[label], untried | (lower < uppers[label]) << label
        while untried and total > bar:
            label = _likeliest_cutoff(state, untried)
            child, others = settled(classes, root, after_draw(source, label)), total - uppers[label]
            count = count_orders(search, child, bar - others, end, _variable(False))
            if count == STOPPED:
                return STOPPED
            total, untried = others + count, untried ^ 1 << label
            state.cutoffs[label] += (total <= bar) * orders(child.stock)
        best = min(max(best, total), upper)
        if best == upper:
            break
    if not must_draw:
        for at in range(first, end):
            narrow(memo, load_node(search.reached[at]), 0, best)
        narrow(memo, node, best if best > floor else 0, best)
    return best


@called
def count_after(search: Search, deal: Record, position: Position, action: int, floor: int) -> int:
    """`count_orders` for a legal action or `ANY_ACTION`, at the root or a position after it."""
    classes, root = search.classes, search.roots[0]
    if action not in (DRAW, ANY_ACTION):
        position = play(deal, position, action)
    node = node_at(classes, root, deal, position)
    if action != DRAW:
        node = settled(classes, root, node)
    return count_orders(search, node, floor, as_int(0), action == DRAW)


@kernel
def count_wins(search: Search, deals: Array, action: int) -> int:
    """The orders won from the start of `deals[0]` with that first action."""
    return count_after(search, deals[0], load(deals[0].start), action, as_int(-1))
