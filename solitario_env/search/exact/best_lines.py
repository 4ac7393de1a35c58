"""From a position's exact count to the moves that achieve it, up to the next draw."""

from solitario_env.engine.actions import ALL_ACTIONS, DRAW, REARRANGEMENTS
from solitario_env.engine.rules import play
from solitario_env.engine.state import Position, load, load_work, with_work
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, index, lsb, members
from solitario_env.jit.decorators import called, inlined, kernel
from solitario_env.search.equivalence import Listing, list_class, write_way
from solitario_env.search.exact.expectimax import (
    DOMINATED,
    STOPPED,
    Search,
    can_win,
    count_orders,
    list_reached,
)
from solitario_env.search.exact.memo import bounds, narrow
from solitario_env.search.exact.nodes import Node, load_node, node_at, settled
from solitario_env.search.safe_moves import safe_action

_NO_MOVE = -2


@inlined
def _settled_node(search: Search, deal: Record, position: Position) -> Node:
    root = search.roots[0]
    return settled(search.classes, root, node_at(search.classes, root, deal, position))


@called
def _mark_best_path(search: Search, start: Node, count: int) -> int:
    """Find a node whose draw wins `count`, and give all on the way there that lower bound."""
    end, _ = list_reached(search, start, 0, count - 1)
    for at in range(end - 1, -1, -1):
        if search.reached[at].mark != DOMINATED:
            found = count_orders(search, load_node(search.reached[at]), count - 1, end, True)
            if found == STOPPED:
                return STOPPED
            if found == count:
                step = as_int(at)
                while step:
                    narrow(search.memo, load_node(search.reached[step]), count, count)
                    step = search.reached[step].parent
                return 1
    return 0


@called
def _next_move(
    search: Search, deal: Record, position: Position, count: int, listing: Listing
) -> tuple[int, int]:
    """The nearest member of the class with an action that is known to keep `count`."""
    for member in range(list_class(listing, deal, position)):
        arranged = with_work(position, load_work(listing.members[member].work))
        for action in members(listing.members[member].legal & ~REARRANGEMENTS & ~(1 << DRAW)):
            node = _settled_node(search, deal, play(deal, arranged, action))
            known = can_win(search, node) if count == 1 else bounds(search.memo, node)[0]
            if known == STOPPED:
                return STOPPED, 0
            if known >= count:
                return member, action
    return _NO_MOVE, 0


@kernel
def trace_best_line(search: Search, deals: Array, count: int, listing: Listing, line: Array) -> int:
    """Write actions from the start of `deals[0]` that win `count` orders, and return how many.

    Between two moves that cannot be played back, the line takes a shortest way. So the repeat rule
    bars none of its moves. The memo must hold no lower bounds from other starts with this stock.
    """
    deal, position, length = deals[0], load(deals[0].start), 0
    if count > 1:
        marked = _mark_best_path(search, _settled_node(search, deal, position), count)
        if marked <= 0:
            return marked
    while length < len(line):
        safe = safe_action(deal, position, ALL_ACTIONS)
        if safe:
            line[index(length)] = lsb(safe)
            position, length = play(deal, position, lsb(safe)), length + 1
            continue
        member, action = _next_move(search, deal, position, count, listing)
        if member == STOPPED:
            return STOPPED
        if member == _NO_MOVE:
            line[index(length)] = DRAW
            return length + (position.drawn < deal.spots)
        arranged = with_work(position, load_work(listing.members[index(member)].work))
        position, length = (
            play(deal, arranged, action),
            write_way(listing, member, action, line, length),
        )
    return 0
