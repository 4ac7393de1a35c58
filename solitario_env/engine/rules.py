"""The rules on packed positions: which actions are legal and allowed, and what they do.

There are 22 actions, and a set of them is the bits of an integer, in this order:

    bit     0    1  2  3  4  5    6  7  8  9    10 11 12 13   14 15 16 17   18 19 20 21
    move    sw   wf w1 w2 w3 w4   1f 12 13 14   2f 21 23 24   3f 31 32 34   4f 41 42 43

A move is written as its source and its destination: s for the stock, w for the waste, f for a
foundation, and 1 to 4 for the work piles.

A *rearrangement* goes from work pile to work pile. It is the only reversible move.
"""

import numpy as np

from solitario_env.engine.position import (
    ACES,
    ALL_CARDS,
    PILES,
    SUITS,
    CardSet,
    Position,
    Work,
    arrangement_key,
    children,
    load_work,
    store_work,
    top,
    waste_top,
    with_work,
)
from solitario_env.jit import Array, Record, called, inlined, record_type
from solitario_env.jit.bits import index, members, msb_or_zero, only_if
from solitario_env.jit.simd import (
    Ints,
    flag_bytes,
    int64_vector,
    lowest_bits,
    nonzero_lanes,
    store_vector,
    unless,
    where,
)

ActionSet = int

ACTION_COUNT = 22
DRAW, WASTE_TO_FOUNDATION, WASTE_TO_WORK, FROM_WORK = 0, 1, 2, 6  # the first action of each kind
WASTE, FOUNDATION, STOCK = 4, 5, 6  # places; the work piles are 0 to 3
ROUTES = [(STOCK, WASTE)] + [
    (source, destination)
    for source in (WASTE, *range(PILES))
    for destination in (FOUNDATION, *range(PILES))
    if source != destination
]
SOURCE = np.array([source for source, _ in ROUTES])
DESTINATION = np.array([destination for _, destination in ROUTES])

_ACTION_BITS = 1 << np.arange(ACTION_COUNT)


def as_sets(masks: Array) -> Array:
    """The `ActionSet` of each boolean mask."""
    return np.asarray(masks @ _ACTION_BITS)


def as_masks(sets: Array) -> Array:
    """The boolean mask of each `ActionSet`."""
    low_bytes = sets.astype("<u4")[:, None].view(np.uint8)
    return np.unpackbits(low_bytes, axis=1, count=ACTION_COUNT, bitorder="little").view(np.bool_)


ALL_ACTIONS: ActionSet = (1 << ACTION_COUNT) - 1
REARRANGEMENTS: ActionSet = int(as_sets((SOURCE < PILES) & (DESTINATION < PILES)))
TO_FOUNDATION: ActionSet = int(as_sets(DESTINATION == FOUNDATION))
FROM_WASTE: ActionSet = int(as_sets(SOURCE == WASTE))


@inlined
def store_mask(mask: Array, actions: ActionSet) -> None:
    """Write a set as 22 bytes of 0 or 1, in two stores of 16 that overlap."""
    store_vector(mask, 0, flag_bytes(actions))
    store_vector(mask, ACTION_COUNT - 16, flag_bytes(actions >> ACTION_COUNT - 16))


# The bare rules.

# The moves from work piles take a nibble for each source. These are its bits for later piles.
_TO_LATER_PILES = 0b0000_1000_1100_1110
#: For each set of piles, the first bit of each one's nibble: its move to the foundation.
_TO_FOUNDATION_FROM = np.array([int(f"{piles:b}", 16) for piles in range(16)])


@inlined
def wanted(home: CardSet) -> CardSet:
    """The next card of each foundation."""
    return (home << SUITS | ACES) & ~home & ALL_CARDS


@inlined
def taken_by(work: Work) -> CardSet:
    """The cards that may lie on the top card of some work pile."""
    one, two, three, four = work
    return children(top(one)) | children(top(two)) | children(top(three)) | children(top(four))


@inlined
def existing_piles(deal: Record) -> Ints:
    """A lane for each work pile: 1 if the game has it."""
    return (1 << deal.piles) - 1 >> int64_vector((0, 1, 2, 3)) & 1


@inlined
def work_to_foundation(work: Work, cards: CardSet) -> ActionSet:
    """The actions that take one of these cards from the top of a work pile to its foundation."""
    piles = nonzero_lanes(lowest_bits(int64_vector(work)) & cards)
    actions: ActionSet = _TO_FOUNDATION_FROM[index(piles)] << FROM_WORK
    return actions


@inlined
def legal_actions(deal: Record, position: Position) -> ActionSet:
    one, two, three, four = position.work
    piles = int64_vector(position.work)
    takes = children(lowest_bits(piles)) | unless(piles, where(existing_piles(deal), -1))
    home, card = wanted(position.home), waste_top(deal, position.waste)
    # A nibble for each source pile, with a bit for each destination. The source's own bit is
    # always 0. The bits before it move up one, which makes room for the foundation's.
    fits = nonzero_lanes(top(one) & takes) | nonzero_lanes(top(two) & takes) << 4
    fits |= nonzero_lanes(top(three) & takes) << 8 | nonzero_lanes(top(four) & takes) << 12
    actions: ActionSet = (
        (position.drawn < deal.spots) << DRAW
        | (card & home != 0) << WASTE_TO_FOUNDATION
        | nonzero_lanes(card & takes) << WASTE_TO_WORK
        | (fits & _TO_LATER_PILES | (fits & ~_TO_LATER_PILES) << 1) << FROM_WORK
        | work_to_foundation(position.work, home)
    )
    return actions


@inlined
def pile_at(work: Work, place: int) -> CardSet:
    """The work pile at a place; empty if the place is not a work pile."""
    low = only_if(place == 0, work[0]) | only_if(place == 1, work[1])
    return low | only_if(place == 2, work[2]) | only_if(place == 3, work[3])


@inlined
def moved(work: Work, card: CardSet, destination: int) -> Work:
    """The work piles once a card has left them, if it was there, and reached its destination."""
    return (
        work[0] & ~card | only_if(destination == 0, card),
        work[1] & ~card | only_if(destination == 1, card),
        work[2] & ~card | only_if(destination == 2, card),
        work[3] & ~card | only_if(destination == 3, card),
    )


@inlined
def rearranged(work: Work, action: int) -> Work:
    """The work piles after a legal work-to-work action."""
    return moved(work, top(pile_at(work, SOURCE[index(action)])), DESTINATION[index(action)])


@inlined
def play(deal: Record, position: Position, action: int) -> Position:
    """The position after a legal action."""
    work, home, waste, drawn = position
    source, destination = SOURCE[index(action)], DESTINATION[index(action)]
    from_waste, draws = source == WASTE, action == DRAW
    card = top(pile_at(work, source)) | only_if(from_waste, waste_top(deal, waste))
    return Position(
        moved(work, card, destination),
        home | only_if(destination == FOUNDATION, card),
        waste ^ from_waste << msb_or_zero(waste) | draws << drawn,
        drawn + draws,
    )


# The way out of a position that has only work-to-work moves.

# The search stops at any empty pile, which would take the waste's top. Without one, a move lays
# a top on a top one rank higher and bares that rank again, so the four tops keep their ranks.
# Cards then change parents at three ranks at most, which hold at most one, two and three cards,
# each on one of four parents: 4 * (4 * 3) * (4 * 3 * 2) arrangements.
_MOST_ARRANGEMENTS = 1152
_NODE = record_type(work=("i8", PILES), key="i8", first_moves="i8")


def new_scratch() -> Array:
    """Room for one `ways_out` at a time."""
    return np.empty(_MOST_ARRANGEMENTS, _NODE)


@called
def ways_out(deal: Record, position: Position, nodes: Array) -> ActionSet:
    """The actions that begin a shortest way to another kind of move; none if the game is stuck."""
    work = position.work  # A breadth-first search, level by level.
    store_work(nodes[0].work, work)
    nodes[0].key = arrangement_key(work)
    level_start, level_end, size, found = 0, 1, 1, 0
    while level_start < level_end and not found:
        for parent in range(level_start, level_end):
            work = load_work(nodes[parent].work)
            for action in members(legal_actions(deal, with_work(position, work))):
                first_moves = nodes[parent].first_moves if parent else 1 << action
                after = rearranged(work, action)
                if legal_actions(deal, with_work(position, after)) & ~REARRANGEMENTS:
                    found |= first_moves
                    continue
                key, twin = arrangement_key(after), 0
                while twin < size and nodes[twin].key != key:
                    twin += 1
                node = nodes[twin]
                if twin == size:
                    store_work(node.work, after)
                    node.key, node.first_moves = key, first_moves
                    size += 1
                elif twin >= level_end:
                    node.first_moves |= first_moves
        level_start, level_end = level_end, size
    return found


# The action mask: the legal actions, less those that bring back a position of the episode.
#
# Only work-to-work moves are reversible, so no position from before another kind of move can
# return. The rule therefore remembers just the keys of the arrangements since the last such move.


def _lone_card_to_empty_pile(with_several: int, with_any: int) -> ActionSet:
    """Given the sets of piles that hold several cards, and any card."""
    return REARRANGEMENTS & sum(
        1 << action
        for action, (source, destination) in enumerate(ROUTES)
        if not (with_several >> source | with_any >> destination) & 1
    )


_IDLE = np.array([_lone_card_to_empty_pile(*divmod(piles, 16)) for piles in range(256)], np.int32)


@inlined
def idle_actions(work: Work) -> ActionSet:
    """The actions that only change the order of the piles, and so repeat the present position."""
    piles = int64_vector(work)
    with_several = nonzero_lanes(piles ^ lowest_bits(piles))
    actions: ActionSet = _IDLE[index(with_several << PILES | nonzero_lanes(piles))]
    return actions


@inlined
def _is_seen(key: int, seen: Array, count: int) -> bool:
    found = False
    for i in range(count):
        found |= seen[i] == key
    return found


@inlined
def without_repeats(work: Work, actions: ActionSet, seen: Array, count: int) -> ActionSet:
    """The actions that lead neither back to this arrangement nor to one in `seen[:count]`."""
    actions &= ~idle_actions(work)
    if count:
        for action in members(actions & REARRANGEMENTS):
            actions ^= _is_seen(arrangement_key(rearranged(work, action)), seen, count) << action
    return actions


@inlined
def unless_stuck(
    deal: Record, position: Position, legal: ActionSet, allowed: ActionSet, scratch: Array
) -> ActionSet:
    """`allowed`; but nothing if the game is stuck, and the ways out if `allowed` is empty."""
    if legal and not legal & ~REARRANGEMENTS:
        exits = ways_out(deal, position, scratch)
        if not exits or not allowed:
            return exits
    return allowed
