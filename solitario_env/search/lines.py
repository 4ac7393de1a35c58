"""From a chain of equivalence classes to the moves that play it."""

from solitario_env.engine.actions import ALL_ACTIONS, REARRANGEMENTS
from solitario_env.engine.position import Position, load
from solitario_env.engine.rules import play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import index, lsb, members
from solitario_env.jit.decorators import called, inlined
from solitario_env.search.equivalence import Listings, list_class, member_at, settled, write_way
from solitario_env.search.safe_moves import safe_action

#: In place of a line's length: a goal does not follow from the one before.
NO_WAY = -1


@inlined
def write_safe_moves(
    deal: Record, position: Position, line: Array, length: int
) -> tuple[Position, int]:
    """Add to a line the moves that take safe cards home. What does not fit is only counted."""
    while True:
        safe = safe_action(deal, position, ALL_ACTIONS)
        if not safe:
            return position, length
        if length < len(line):
            line[index(length)] = lsb(safe)
        position, length = play(deal, position, lsb(safe)), length + 1


@inlined
def _way_on(
    listings: Listings, size: int, deal: Record, position: Position, goal: Position
) -> tuple[int, int]:
    """The nearest listed member with an action that leads to the goal."""
    cache, listing, settling = listings
    for member in range(size):
        for action in members(listing.members[member].legal & ~REARRANGEMENTS):
            after = play(deal, member_at(listing, member, position), action)
            after = settled(settling, cache, deal, after)
            if (after.waste, after.drawn) == (goal.waste, goal.drawn) and after.work == goal.work:
                return member, action
    return NO_WAY, 0


@called
def trace_line(
    listings: Listings,
    size: int,
    deal: Record,
    position: Position,
    goals: Array,
    line: Array,
    length: int,
) -> int:
    """Add to a line the actions through some `settled` positions, and return its new length.

    `listings.expanding` holds the `size` members of the first position's class, and afterwards
    those of the last. Between two irreversible moves the line takes a shortest way. So it repeats
    no position, and the repeat rule bars none of its moves.
    """
    listing = listings.expanding
    for link in range(len(goals)):
        member, action = _way_on(listings, size, deal, position, load(goals[link]))
        if member == NO_WAY:
            return NO_WAY
        length = write_way(listing, member, action, line, length)
        position = play(deal, member_at(listing, member, position), action)
        position, length = write_safe_moves(deal, position, line, length)
        size = list_class(listing, deal, position)
    return length
