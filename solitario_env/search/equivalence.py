"""Equivalence classes: the arrangements that work-to-work moves lead to from one another.

Every such move is reversible, since a card that leaves a pile bares its parent or an empty
place. So all the positions of a class are winnable or none is, and the search keeps just one
of them, the class's *representative*. The order of the work piles makes no difference either.

A *safe* move to a foundation can never lose a game, so every search plays those at once. A search
finds a chain of classes, and `trace_line` turns that into the moves that play it.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import (
    ACES,
    CLUBS,
    PILES,
    SUITS,
    CardSet,
    Position,
    Work,
    arrangement_key,
    load,
    load_work,
    store_work,
    waste_top,
    whole_ranks,
    with_work,
)
from solitario_env.engine.rules import (
    ALL_ACTIONS,
    REARRANGEMENTS,
    ROUTES,
    WASTE_TO_FOUNDATION,
    ActionSet,
    idle_actions,
    legal_actions,
    play,
    rearranged,
    wanted,
    work_to_foundation,
)
from solitario_env.jit import Array, Record, called, inlined, record_type
from solitario_env.jit.bits import as_int, index, lowest_bit, lsb, members, slot_of

_ACES_AND_TWOS: CardSet = ACES | ACES << SUITS

_LARGEST = 1 << 15
_CACHE_SLOTS = 1 << 14
# A key's first slot is among these, which stay in the processor's cache. Most classes are small.
_NEAR_SLOTS = 1 << 8
#: For each rearrangement, the one that takes it back, as a set.
_UNDOING = np.array(
    [1 << ROUTES.index(route[::-1]) if route[::-1] in ROUTES else 0 for route in ROUTES]
)
_MEMBER = record_type(work=("i8", PILES), key="i8", legal="i4", parent="i2", action="i2")
_SLOT = record_type(listing="i4", member="i4")
_STATE = record_type(listings="i8", visited="i8", overflowed="i8")
_CACHED = record_type(work=("i8", PILES), chosen=("i8", PILES))

#: In place of a line's length: a goal does not follow from the one before.
NO_WAY = -1


@inlined
def safe_cards(home: CardSet) -> CardSet:
    """The cards that can go to their foundation at no loss: the others are within two ranks.

    Such a card is useful only to carry a child, one rank lower. But every child is then either
    home or wanted there, and could go there instead. That child in turn can carry nothing: the
    cards two ranks lower are all home, in this card's own suit too. So any winning line still
    wins with these moves made first.
    """
    complete = whole_ranks(home & home >> 1 & home >> 2 & home >> 3 & CLUBS)
    return wanted(home) & (complete << 2 * SUITS | _ACES_AND_TWOS)


@inlined
def safe_action(deal: Record, position: Position, actions: ActionSet) -> ActionSet:
    """One of `actions` that takes a safe card to its foundation, as a set of one; or none."""
    safe = safe_cards(position.home)
    from_waste = (waste_top(deal, position.waste) & safe != 0) << WASTE_TO_FOUNDATION
    return lowest_bit((from_waste | work_to_foundation(position.work, safe)) & actions)


@inlined
def with_safe_cards_home(deal: Record, position: Position) -> Position:
    while True:
        safe = safe_action(deal, position, ALL_ACTIONS)
        if not safe:
            return position
        position = play(deal, position, lsb(safe))


class Listing(NamedTuple):
    """Room to list one class at a time."""

    members: Array
    slots: Array  # a hash table, emptied by counting listings
    state: Array


class Listings(NamedTuple):
    """Room to list a class, and meanwhile to find the representatives of those that it leads to."""

    representatives: Array
    expanding: Listing
    settling: Listing


def new_listings() -> Listings:
    """Each entry of the cache that is unused rightly maps four empty piles to themselves."""
    return Listings(np.zeros(_CACHE_SLOTS, _CACHED), new_listing(), new_listing())


def new_listing() -> Listing:
    return Listing(np.empty(_LARGEST, _MEMBER), np.zeros(2 * _LARGEST, _SLOT), np.zeros(1, _STATE))


@inlined
def in_order(work: Work) -> Work:
    """The piles from the largest number down, which keeps missing piles last."""
    a = max(work[0], work[1])
    b = min(work[0], work[1])
    c = max(work[2], work[3])
    d = min(work[2], work[3])
    second = min(a, c)
    third = max(b, d)
    return max(a, c), max(second, third), min(second, third), min(b, d)


@inlined
def _join(listing: Listing, size: int, work: Work, parent: int, action: int) -> int:
    """Add an arrangement unless it is listed, and return the new size."""
    key = slot = arrangement_key(work)
    turn = listing.state[0].listings
    at = slot_of(key, _NEAR_SLOTS)
    while True:
        entry = listing.slots[at]
        if entry.listing != turn:
            break
        twin = listing.members[index(entry.member)]
        if twin.key == key and in_order(load_work(twin.work)) == in_order(work):
            return size
        slot += 1
        at = slot_of(slot, 2 * _LARGEST)
    if size == _LARGEST:
        listing.state[0].overflowed = True
        return size
    entry.listing, entry.member = turn, size
    member = listing.members[index(size)]
    store_work(member.work, work)
    member.key, member.parent, member.action = key, parent, action
    return size + 1


@inlined
def _begin(listing: Listing, work: Work) -> int:
    listing.state[0].listings += 1
    return _join(listing, 0, work, 0, 0)


@inlined
def _grow(listing: Listing, deal: Record, position: Position, barred: int) -> int:
    """Go on from the first member. Any others that are listed, up to `barred`, get no moves."""
    size = barred
    done = 0
    while done < size:
        member = listing.members[index(done)]
        work = load_work(member.work)
        member.legal = 0 if 0 < done < barred else legal_actions(deal, with_work(position, work))
        repeats = idle_actions(work) | _UNDOING[index(member.action)]
        for action in members(member.legal & REARRANGEMENTS & ~repeats):
            size = _join(listing, size, rearranged(work, action), done, action)
        done += 1
    listing.state[0].visited += size
    return size


@called
def list_class(listing: Listing, deal: Record, position: Position) -> int:
    """List a position's class, nearest first, and return its size."""
    return _grow(listing, deal, position, _begin(listing, position.work))


@called
def list_allowed(listing: Listing, deal: Record, position: Position, trail: Array) -> int:
    """The same under the repeat rule, for the position that a trail leads to from a deal's start.

    The arrangements that the trail or the deal's `barred` rules out are listed with no moves.
    """
    size = _begin(listing, position.work)
    work = load_work(deal.start.work)
    length = 0
    while trail[index(length)]:
        size = _join(listing, size, work, 0, 0)
        work = rearranged(work, trail[index(length)])
        length += 1
    for action in members(legal_actions(deal, position) & deal.barred & REARRANGEMENTS):
        size = _join(listing, size, rearranged(position.work, action), 0, 0)
    size = _grow(listing, deal, position, size)
    listing.members[0].legal &= ~deal.barred
    return size


@inlined
def member_at(listing: Listing, member: int, position: Position) -> Position:
    return with_work(position, load_work(listing.members[index(member)].work))


@inlined
def _piles_used(member: Record) -> int:
    work = member.work
    used: int = (work[0] != 0) + (work[1] != 0) + (work[2] != 0) + (work[3] != 0)
    return used


@inlined
def roomiest_member(listing: Listing, size: int) -> int:
    """The nearest of those with the most empty piles. One that is barred has no moves."""
    best = 0
    for i in range(1, size):
        member = listing.members[i]
        if member.legal and _piles_used(member) < _piles_used(listing.members[index(best)]):
            best = i
    return best


@inlined
def representative(listings: Listings, deal: Record, position: Position) -> Work:
    """The same arrangement for every member of a class: one with the most empty piles."""
    work = in_order(position.work)
    cached = listings.representatives[slot_of(arrangement_key(work), _CACHE_SLOTS)]
    if load_work(cached.work) == work:
        return load_work(cached.chosen)
    return _new_representative(listings, deal, position)


@called
def _new_representative(listings: Listings, deal: Record, position: Position) -> Work:
    cache, _, listing = listings
    size = list_class(listing, deal, position)
    best = listing.members[0]
    for i in range(size):
        member = listing.members[i]
        if (_piles_used(member), member.key) < (_piles_used(best), best.key):
            best = member
    chosen = in_order(load_work(best.work))
    for i in range(size):
        cached = cache[slot_of(listing.members[i].key, _CACHE_SLOTS)]
        store_work(cached.work, in_order(load_work(listing.members[i].work)))
        store_work(cached.chosen, chosen)
    return chosen


@called
def settled(listings: Listings, deal: Record, position: Position) -> Position:
    """The representative of the class that a position is in once its safe cards have gone home."""
    position = with_safe_cards_home(deal, position)
    return with_work(position, representative(listings, deal, position))


@inlined
def write_way(listing: Listing, member: int, action: int, line: Array, length: int) -> int:
    """Add to a line the way to a listed member, and then an action. Return the line's new length.

    What does not fit is left out, but counted.
    """
    step = as_int(member)
    while step:
        step = as_int(listing.members[index(step)].parent)
        length += 1
    at = length
    step = as_int(member)
    while True:
        if at < len(line):
            line[index(at)] = action
        if not step:
            return length + 1
        listed = listing.members[index(step)]
        at -= 1
        action = as_int(listed.action)
        step = as_int(listed.parent)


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
        position = play(deal, position, lsb(safe))
        length += 1


@inlined
def _way_on(
    listings: Listings, size: int, deal: Record, position: Position, goal: Position
) -> tuple[int, int]:
    """The nearest listed member with an action that leads to the goal."""
    listing = listings.expanding
    for member in range(size):
        for action in members(listing.members[member].legal & ~REARRANGEMENTS):
            after = play(deal, member_at(listing, member, position), action)
            after = settled(listings, deal, after)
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
