"""The exact search, and `ExactSolver`, which owns its memory.

Expectimax counts the orders of the stock that the best play wins. A node's count is the best, over
the nodes that it reaches without a draw, of the sum over the cards that could come next. These
rules prune without loss:

- Arrangements that work-to-work moves join are one node (see `search.equivalence`).
- A safe card goes home at once. The argument at `safe_cards` does not need the stock's order.
- Nothing is drawn from a node that another reaches by taking a work card to its foundation. That
  move does not touch the waste, so it can follow the draw, when one more card is known.
- A node counts 0 if it is lost even for a player who picks each card that is drawn.
- A node wins no more than one that reaches it without a draw, so that one's upper bound holds.
- For the same reason a node wins no less than one that it reaches without a draw. So a lower bound
  is passed back along the way to it, and a list ends at a node that wins all that its start can.
- A draw is given up once it cannot beat the best so far, even if all its other cards win in full
  (Ballard's Star1).

Most late positions are won whatever the order. So the root first asks only whether it wins them all
(an aspiration window), which lets the first lost order refute a move.
"""

from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from math import factorial
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.position import (
    DEAL,
    Position,
    load,
    stock_size,
    stock_sizes,
    waste_cards,
    waste_sizes,
)
from solitario_env.engine.rules import DRAW, REARRANGEMENTS, play
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit import Array, Record, called, inlined, kernel, record_type
from solitario_env.jit.bits import as_int, has, index, lsb, members, popcount, slot_of
from solitario_env.search.equivalence import (
    Listing,
    list_allowed,
    list_class,
    member_at,
    new_listing,
    safe_cards,
    write_way,
)
from solitario_env.search.exact_nodes import (
    ENTRY,
    LARGEST_STOCK,
    NODE,
    ROOT,
    Classes,
    Node,
    after_draw,
    append_node,
    append_waste_moves,
    append_work_moves,
    bounds,
    copy_entries,
    load_node,
    narrow,
    new_classes,
    node_at,
    node_hash,
    orders,
    settled,
)

#: In place of a count: the positions allowed have run out. The memo keeps what was finished.
STOPPED = -1
#: In place of a first action: whichever is best.
ANY_ACTION = -1
STATE = record_type(
    left="i8",  # positions
    listings="i8",
    uppers=("i8", (LARGEST_STOCK + 1, LARGEST_STOCK + 1)),  # by stock size and label
    cutoffs=("i8", LARGEST_STOCK + 1),  # by label: the history heuristic
)
SEEN = record_type(listing="i8", at="i8")
# A node's first slot in `seen` is among these, which stay in the processor's cache.
_NEAR_SLOTS = 1 << 8
_OPEN = 1  # the mark on the stack of a node whose children lie above it
_DOMINATED = 1  # the mark in `reached` of a node that is not drawn from

_FIRST_ENTRIES, _MOST_ENTRIES = 1 << 12, 1 << 24  # 0.54 GB, and 0.13 more while it grows
_CLASS_ROOMS = 1 << 12, 1 << 16, 1 << 18, 1 << 20  # the last takes 0.28 GB, with its lists
_STOCKS_FOR_ROOMS = 5, 7  # A stock skips one room for each of these sizes that it is larger than.
_CHUNK = 200_000  # positions between two chances for Python to hear Ctrl-C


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
    at = slot_of(slot, _NEAR_SLOTS)
    while True:
        entry = search.seen[at]
        if entry.listing != listing:
            entry.listing, entry.at = listing, end
            return end
        if load_node(search.reached[index(entry.at)]) == node:
            return as_int(entry.at)
        slot += 1
        at = slot_of(slot, len(search.seen))


@inlined
def _pass_back(search: Search, at: int, first: int, lower: int) -> None:
    """Give a lower bound to a listed node, and to those on the way to it from the list's start."""
    while at != first:
        node = load_node(search.reached[index(at)])
        narrow(search.memo, node, lower, orders(node.stock))
        at = as_int(search.reached[index(at)].parent)


@called
def _list_reached(
    search: Search, start: Node, first: int, floor: int, ceiling: int
) -> tuple[int, int]:
    """List from `first` on what a node reaches without a draw, and may win more than `floor`.

    Return the end of the list, and the most that any node left out of it may win. If that is above
    `floor`, some node does win it. If it is the `ceiling`, the list is empty.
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
            lower, upper = bounds(search.memo, node)
            if lower >= ceiling:
                state.left -= end - first
                _pass_back(search, done, first, lower)
                return first, lower
            if lower > floor:
                floor = left_out = lower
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
        end, left_out = _list_reached(search, node, first, max(floor, best), upper)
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
        if total > bar:
            _pass_back(search, at, first, total)
        best = min(max(best, total), upper)
        if best == upper:
            break
    if not must_draw:
        if best < orders(node.stock):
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
    deal = deals[0]
    position = load(deal.start)
    all_orders = orders((1 << stock_size(deal, position)) - 1)
    count = count_after(search, deal, position, action, all_orders - 1)
    if count in (STOPPED, 0, all_orders):
        return count
    return count_after(search, deal, position, action, as_int(-1))


@inlined
def _way_to(
    search: Search, listing: Listing, size: int, deal: Record, position: Position, wanted: int
) -> tuple[int, int, int]:
    """The count, the member and the action of the nearest irreversible move that wins `wanted`.

    If there is none, the count is an upper bound for all of them, or `STOPPED`.
    """
    bound = 0
    for member in range(size):
        for action in members(listing.members[member].legal & ~REARRANGEMENTS & ~(1 << DRAW)):
            arranged = member_at(listing, member, position)
            count = count_after(search, deal, arranged, action, wanted - 1)
            if count == STOPPED or count >= wanted:
                return count, member, action
            bound = max(bound, count)
    # The draw is worth the same in every member. It comes last, as the memo knows least of it.
    if has(listing.members[0].legal, DRAW):
        count = count_after(search, deal, position, DRAW, wanted - 1)
        if count == STOPPED or count >= wanted:
            return count, 0, DRAW
        bound = max(bound, count)
    return bound, 0, ANY_ACTION


@kernel
def trace_best_line(search: Search, deals: Array, count: int, listing: Listing, line: Array) -> int:
    """Write actions from the start of `deals[0]` that win `count` orders, and return how many.

    Where the deal's `barred` actions put that count out of reach, they win as many as are left.
    The result is 0 if that is none or the line is too long, and `STOPPED` as for the search.
    """
    deal, position, length = deals[0], load(deals[0].start), 0
    line[0] = 0  # as an empty trail
    size = list_allowed(listing, deal, position, line)
    while position.home != deal.deck:
        count, member, action = _way_to(search, listing, size, deal, position, count)
        if count <= 0:
            return count
        if action != ANY_ACTION:
            length = write_way(listing, member, action, line, length)
            if action == DRAW:
                break
            position = play(deal, member_at(listing, member, position), action)
            size = list_class(listing, deal, position)
    return length if length <= len(line) else 0


class ExactSolver:
    """The owner of an exact search's memory and effort.

    It values a deal's start and any position that can follow it, out of one supply of effort.
    """

    _search: Search
    _spent: int  # since the memo was empty

    def __init__(self, deal: Record, effort: int) -> None:
        self.left = effort if stock_sizes(deal) <= LARGEST_STOCK else 0
        talon, drawn = deal["talon"], deal["start"]["drawn"]
        waste = waste_cards(deal)
        stock = np.sort(talon[drawn : deal["spots"]])[:LARGEST_STOCK]
        roots, labels = np.zeros(1, ROOT), np.arange(1, len(stock) + 1)
        roots["deal"], roots["cards"][0, labels], roots["labels"][0, stock] = deal, stock, labels
        roots["deal"]["talon"][0, : len(waste)] = waste
        self._roots = roots
        self._rooms = list(_CLASS_ROOMS[bisect_left(_STOCKS_FOR_ROOMS, len(stock)) :])
        self._begin()

    def value(self, deal: Record, action: int = ANY_ACTION) -> Fraction | None:
        """The chance of winning from a deal's start; None if the effort or the memory ran out."""
        count = self._run(count_wins, np.array([deal], DEAL), action)
        return None if count is None else Fraction(count, factorial(stock_sizes(deal)))

    def best_line(self, deal: Record) -> list[int] | None:
        """Best actions from a deal's start, up to and including a draw, or else to the win.

        They repeat no position and keep to the deal's `barred`. The result is None if the
        game is lost or the effort ran out.
        """
        deals, line = np.array([deal], DEAL), np.empty(STEP_LIMIT, np.uint8)
        if count := self._run(count_wins, deals, ANY_ACTION):
            length = self._run(trace_best_line, deals, count, new_listing(), line)
            return line[:length].tolist() if length else None
        return None

    def action_values(self, deal: Record, actions: list[int]) -> list[Fraction] | None:
        """The value of each of some legal actions."""
        self.value(deal)  # The best moves leave bounds that make the others quick.
        found = [value for action in actions if (value := self.value(deal, action)) is not None]
        return found if len(found) == len(actions) else None

    def _run(self, kernel: Callable[..., int], *arguments: Any) -> int | None:
        while self.left > 0:
            self._make_room()
            state, allowed = self._search.state, min(self.left, _CHUNK, len(self._search.memo))
            state["left"] = allowed
            # A search that was stopped begins again, and the memo soon brings it to where it was.
            result = kernel(self._search, *arguments)
            spent = allowed - int(state["left"][0])
            self.left, self._spent = self.left - spent, self._spent + spent
            if self._search.classes.state["is_full"][0]:
                self._begin()
            elif result != STOPPED:
                return result
        return None

    def _begin(self) -> None:
        """Forget everything, and take more room for classes; or give up if there is no more."""
        if not self._rooms:
            self.left = 0
            return
        room, self._spent = self._rooms.pop(0), 0
        self._search = Search(
            np.zeros(1, STATE),
            self._roots,
            np.zeros(_FIRST_ENTRIES, ENTRY),
            new_classes(room),
            stack=np.empty(room // 4, NODE),
            reached=np.empty(room // 4, NODE),
            seen=np.zeros(room // 2, SEEN),
        )

    def _make_room(self) -> None:
        old = self._search.memo
        if len(old) < _MOST_ENTRIES and self._spent >= len(old):
            memo = np.zeros(4 * len(old), ENTRY)
            for start in range(0, len(old), _CHUNK):
                copy_entries(old[start : start + _CHUNK], memo)
            self._search = self._search._replace(memo=memo)


def solver_of_turn(afterstates: Array, effort: int) -> ExactSolver:
    """One solver for all the afterstates of a turn. The longest waste holds every other's."""
    return ExactSolver(afterstates[waste_sizes(afterstates).argmax()], effort)
