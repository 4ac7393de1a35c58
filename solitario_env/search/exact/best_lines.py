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
from solitario_env.search.exact.nodes import Node, load_node, node_at, settled
from solitario_env.search.safe_moves import safe_action

_NO_MOVE = -2
_ANY_WIN = -3  # the goal where just one order of the stock can be won


@inlined
def _settled_node(search: Search, deal: Record, position: Position) -> Node:
    root = search.roots[0]
    return settled(search.classes, root, node_at(search.classes, root, deal, position))


@called
def _best_draw(search: Search, start: Node, count: int) -> int:
    """The place in `reached` of a node whose draw wins `count`; or `STOPPED`."""
    end, _ = list_reached(search, start, 0, count - 1)
    for at in range(end - 1, 0, -1):
        if search.reached[at].mark != DOMINATED:
            found = count_orders(search, load_node(search.reached[at]), count - 1, end, True)
            if found in (STOPPED, count):
                return at if found == count else STOPPED
    return 0


@inlined
def _leads_to(reached: Array, node: Node, goal: int) -> int:
    """1 if a node comes after the start on the way to `reached[goal]`, and else 0."""
    while goal and load_node(reached[index(goal)]) != node:
        goal = as_int(reached[index(goal)].parent)
    return as_int(goal != 0)


@called
def _next_move(
    search: Search, deal: Record, position: Position, goal: int, listing: Listing
) -> tuple[int, int]:
    """The nearest member of the class, with its action, that goes on towards the goal.

    In place of the member it may give `_NO_MOVE` or `STOPPED`.
    """
    for member in range(list_class(listing, deal, position)):
        arranged = with_work(position, load_work(listing.members[member].work))
        for action in members(listing.members[member].legal & ~REARRANGEMENTS & ~(1 << DRAW)):
            node = _settled_node(search, deal, play(deal, arranged, action))
            if goal == _ANY_WIN:
                goes_on = can_win(search, node)
            else:
                goes_on = _leads_to(search.reached, node, goal)
            if goes_on:
                return STOPPED if goes_on == STOPPED else member, action
    return _NO_MOVE, 0


@kernel
def trace_best_line(search: Search, deals: Array, count: int, listing: Listing, line: Array) -> int:
    """Write actions from the start of `deals[0]` that win `count` orders, and return how many.

    It gives `STOPPED` as the search does, and 0 if the line is too long. Between two moves that
    cannot be played back the line takes a shortest way, so it repeats none of its own positions.
    """
    deal, position, length = deals[0], load(deals[0].start), 0
    goal = (
        _best_draw(search, _settled_node(search, deal, position), count) if count > 1 else _ANY_WIN
    )
    if goal == STOPPED:
        return STOPPED
    while length < len(line):
        safe = safe_action(deal, position, ALL_ACTIONS)
        if safe:
            line[index(length)] = lsb(safe)
            position, length = play(deal, position, lsb(safe)), length + 1
            continue
        member, action = _next_move(search, deal, position, goal, listing)
        if member == STOPPED:
            return STOPPED
        if member == _NO_MOVE:
            line[index(length)] = DRAW
            return length + as_int(position.drawn < deal.spots)
        arranged = with_work(position, load_work(listing.members[index(member)].work))
        position, length = (
            play(deal, arranged, action),
            write_way(listing, member, action, line, length),
        )
    return 0
