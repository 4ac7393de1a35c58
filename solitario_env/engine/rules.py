"""The bare rules on packed positions: which actions are legal, and what they do."""

import numpy as np

from solitario_env.engine.actions import (
    DESTINATION,
    DRAW,
    FOUNDATION,
    FROM_WORK,
    SOURCE,
    WASTE,
    WASTE_TO_FOUNDATION,
    WASTE_TO_WORK,
    ActionSet,
)
from solitario_env.engine.card_sets import ACES, ALL_CARDS, SUITS, CardSet, children
from solitario_env.engine.position import Position, Work, top, waste_top
from solitario_env.jit.arrays import Record
from solitario_env.jit.bits import index, msb_or_zero, only_if
from solitario_env.jit.decorators import inlined
from solitario_env.jit.simd.integers import (
    Ints,
    int64_vector,
    lowest_bits,
    nonzero_lanes,
    unless,
    where,
)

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
