"""The moves that achieve a position's exact count, up to the next draw."""

from solitario_env.engine.actions import DRAW, REARRANGEMENTS
from solitario_env.engine.position import Position, load
from solitario_env.engine.rules import play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, members
from solitario_env.jit.decorators import inlined, kernel
from solitario_env.search.equivalence import Listing, list_allowed, list_class, member_at, write_way
from solitario_env.search.exact.expectimax import ANY_ACTION, STOPPED, Search, count_after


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
