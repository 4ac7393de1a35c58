"""The bare rules on packed positions. A lone card is a set of one; no card is the empty set."""

import numpy as np

from solitario_env.engine.bits import highest, index, lowest, mix
from solitario_env.engine.compiling import inlined
from solitario_env.engine.int_lanes import lanes_of, lanes_set, where
from solitario_env.engine.layout import (
    ACES,
    ALL_CARDS,
    CLUBS,
    DESTINATION,
    DRAW,
    FOUNDATION,
    SOURCE,
    WASTE,
    Array,
    Position,
    Record,
    Work,
)

_TO_LATER_PILES = 0b0000_1000_1100_1110
_FIRST_OF_EACH_FOUR = np.array([int(f"{piles:b}", 16) for piles in range(16)])


@inlined
def load_work(piles: Array) -> Work:
    return piles[0], piles[1], piles[2], piles[3]


@inlined
def store_work(piles: Array, work: Work) -> None:
    piles[0], piles[1], piles[2], piles[3] = work


@inlined
def load(stored: Record) -> Position:
    return Position(load_work(stored.work), stored.home, stored.waste, stored.drawn)


@inlined
def store(stored: Record, position: Position) -> None:
    store_work(stored.work, position.work)
    stored.home, stored.waste, stored.drawn = position.home, position.waste, position.drawn


@inlined
def top(pile: int) -> int:
    return pile & -pile


@inlined
def waste_top(deal: Record, waste: int) -> int:
    card: int = (waste != 0) << deal.talon[index(highest(waste | 1))]
    return card


@inlined
def work_cards(work: Work) -> int:
    return work[0] | work[1] | work[2] | work[3]


@inlined
def work_tops(work: Work) -> int:
    return top(work[0]) | top(work[1]) | top(work[2]) | top(work[3])


@inlined
def wanted(home: int) -> int:
    """The next card of each foundation."""
    return (home << 4 | ACES) & ~home & ALL_CARDS


@inlined
def cousins(card: int) -> int:
    """The cards of the same rank in the other suits. With no branch, so it serves lanes too."""
    spade = card + 7 * CLUBS & 8 * CLUBS
    return (spade << 1) - (spade >> 3) ^ card


@inlined
def children(card: int) -> int:
    """The cards that may lie on this one."""
    return cousins(card) >> 4


@inlined
def parents(card: int) -> int:
    """The cards that this one may lie on."""
    return cousins(card) << 4 & ALL_CARDS


@inlined
def taken_by(work: Work) -> int:
    """The cards that may lie on the top card of some work pile."""
    one, two, three, four = work
    return children(top(one)) | children(top(two)) | children(top(three)) | children(top(four))


@inlined
def lower_in_suit(card: int) -> int:
    """The cards that must reach the foundation before this one."""
    return CLUBS << (lowest(card) & 3) & (card - (card != 0))


@inlined
def higher_in_suit(cards: int) -> int:
    """The cards that cannot reach the foundation before some of these."""
    cards |= cards << 4
    cards |= cards << 8
    cards |= cards << 16
    return (cards | cards << 32) << 4 & ALL_CARDS


@inlined
def legal_actions(deal: Record, position: Position) -> int:
    one, two, three, four = position.work
    piles = lanes_of(position.work)
    exists = 0 - ((1 << deal.piles) - 1 >> lanes_of((0, 1, 2, 3)) & 1)
    takes = children(piles & 0 - piles) | exists ^ where(piles, exists)
    home, card = wanted(position.home), waste_top(deal, position.waste)
    # Four bits for each source pile, one for each destination. Its own, always 0, gives way to
    # the foundation's, which comes first.
    fits = lanes_set(top(one) & takes) | lanes_set(top(two) & takes) << 4
    fits |= lanes_set(top(three) & takes) << 8 | lanes_set(top(four) & takes) << 12
    homeward = _FIRST_OF_EACH_FOUR[index(lanes_set(piles & 0 - piles & home))]
    actions: int = (
        (position.drawn < deal.spots)
        | (card & home != 0) << 1
        | lanes_set(card & takes) << 2
        | (fits & _TO_LATER_PILES | (fits & ~_TO_LATER_PILES) << 1 | homeward) << 6
    )
    return actions


@inlined
def pile_at(work: Work, place: int) -> int:
    """The work pile at a place, or nothing. Masks, since a branch here is rarely foreseen."""
    low = work[0] & -(place == 0) | work[1] & -(place == 1)
    return low | work[2] & -(place == 2) | work[3] & -(place == 3)


@inlined
def moved(work: Work, card: int, destination: int) -> Work:
    """The work piles once a card has left them, if it was there, and reached its destination."""
    return (
        work[0] & ~card | card & -(destination == 0),
        work[1] & ~card | card & -(destination == 1),
        work[2] & ~card | card & -(destination == 2),
        work[3] & ~card | card & -(destination == 3),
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
    card = top(pile_at(work, source)) | waste_top(deal, waste) & -from_waste
    return Position(
        moved(work, card, destination),
        home | card & -(destination == FOUNDATION),
        waste ^ from_waste << highest(waste | 1) | draws << drawn,
        drawn + draws,
    )


@inlined
def with_work(position: Position, work: Work) -> Position:
    return Position(work, position.home, position.waste, position.drawn)


@inlined
def arrangement_key(work: Work) -> int:
    """A 64-bit hash of the work piles that ignores their order."""
    return mix(work[0]) ^ mix(work[1]) ^ mix(work[2]) ^ mix(work[3])


@inlined
def position_key(position: Position) -> int:
    """A 64-bit hash of a position within one deal, which ignores the order of the work piles."""
    # The sign bit keeps the talon's part apart from any pile. `home` follows from the rest.
    talon = -1 << 63 | position.waste << 8 | position.drawn
    return arrangement_key(position.work) ^ mix(talon)


@inlined
def safe_cards(home: int) -> int:
    """The cards that can go to their foundation at no loss: the others are within two ranks.

    Such a card is useful only to carry a child, one rank lower. But every child is then either
    home or wanted there, and could go there instead. That child in turn can carry nothing: the
    cards two ranks lower are all home, in this card's own suit too. So any winning line still
    wins with these moves made first.
    """
    complete = home & home >> 1 & home >> 2 & home >> 3 & CLUBS
    return wanted(home) & (complete * ACES << 8 | 0xFF)


@inlined
def safe_action(deal: Record, position: Position, actions: int) -> int:
    """One of `actions` that takes a safe card to its foundation, as a set of one; or none."""
    safe, work = safe_cards(position.home), position.work
    found = (
        (waste_top(deal, position.waste) & safe != 0) << 1
        | (top(work[0]) & safe != 0) << 6
        | (top(work[1]) & safe != 0) << 10
        | (top(work[2]) & safe != 0) << 14
        | (top(work[3]) & safe != 0) << 18
    )
    return top(found & actions)
