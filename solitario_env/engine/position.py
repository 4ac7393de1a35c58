"""Cards, positions and deals as packed integers.

A card's number is 4 * rank + suit, with ranks counted from 0. It is that bit of a set:

    bit     39 38 37 36   ...    7  6  5  4    3  2  1  0
    card    KS KH KD KC   ...   2S 2H 2D 2C   AS AH AD AC

So each rank has a nibble (four bits), and a shift by four moves a set up or down one rank. A lone
card is usually held as a set of one, and no card as the empty set. A card's *parents* are the three
that it may lie on in a work pile, its *children* the three that may lie on it, and its *cousins*
the three others of its rank. Helpers with no branch and no intrinsic work on SIMD vectors too.

A work pile falls by one rank at a time, so it is just a `CardSet`. Its lowest bit is its top card.

The talon lists the waste from the bottom and then the stock in drawing order, as they were when
the game began. It never changes. An index into it is a *spot*, and the waste is a set of spots:

    spot     0   1   2   3   4 | 5   6   7  ...
    talon   7H  AC  KD  3S  5D | 2C  QH  4S ...
    waste    1   0   1   1   0 |                    7H KD 3S, with 3S on top
                               drawn = 5            2C comes next
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from solitario_env.jit import Array, Record, called, inlined, record_type
from solitario_env.jit.bits import (
    SIGN_BIT,
    as_int,
    index,
    lowest_bit,
    lsb,
    mix,
    msb,
    msb_or_zero,
    popcount,
    remainder,
    splitmix,
)

# Cards, and sets of cards.

CardNumber = int
CardSet = int

SUITS = 4
RANKS = 10
CARDS = SUITS * RANKS
ALL_CARDS: CardSet = (1 << CARDS) - 1
ACES: CardSet = 0xF
CLUBS: CardSet = 0x1111111111
_SPADES: CardSet = 8 * CLUBS


@inlined
def rank_of(number: CardNumber) -> int:
    return number >> 2


@inlined
def suit_of(number: CardNumber) -> int:
    return number & 3


@inlined
def rank_start(number: CardNumber) -> CardNumber:
    """The first card of the same rank, its club. For 64, the `lsb` of no card, it is 0."""
    return number & 60


@inlined
def lowest_rank(cards: CardSet) -> int:
    return lsb(cards) >> 2


@inlined
def highest_rank(cards: CardSet) -> int:
    return msb(cards) >> 2


@inlined
def suit_cards(suit: int) -> CardSet:
    return CLUBS << suit


@inlined
def count_of_rank(cards: CardSet, rank: int) -> int:
    return popcount(cards >> SUITS * rank & ACES)


@inlined
def count_by_rank(cards: CardSet) -> int:
    """Each rank's nibble replaced by how many of its cards are in the set."""
    pairs = cards - (cards >> 1 & 5 * CLUBS)
    return (pairs & 3 * CLUBS) + (pairs >> 2 & 3 * CLUBS)


@inlined
def any_by_rank(cards: CardSet) -> int:
    """Each rank's nibble replaced by 1 if any of its cards is in the set."""
    return (cards | cards >> 1 | cards >> 2 | cards >> 3) & CLUBS


@inlined
def whole_ranks(clubs: CardSet) -> CardSet:
    """All four cards of each rank whose club is in a set of clubs."""
    return clubs * ACES


@inlined
def cousins(card: CardSet) -> CardSet:
    spade = card + 7 * CLUBS & _SPADES  # adding 7 carries any card of a nibble to its top bit
    return (spade << 1) - (spade >> 3) ^ card


@inlined
def children(card: CardSet) -> CardSet:
    return cousins(card) >> SUITS


@inlined
def parents(card: CardSet) -> CardSet:
    return cousins(card) << SUITS & ALL_CARDS


@inlined
def lower_in_suit(card: CardSet) -> CardSet:
    """The cards that must reach the foundation before this one."""
    return CLUBS << suit_of(lsb(card)) & card - (card != 0)


@inlined
def higher_in_suit(cards: CardSet) -> CardSet:
    """The cards that cannot reach the foundation before some of these."""
    cards |= cards << 4
    cards |= cards << 8
    cards |= cards << 16
    return (cards | cards << 32) << SUITS & ALL_CARDS


# Positions and deals.

PILES = 4
SpotSet = int
Work = tuple[CardSet, CardSet, CardSet, CardSet]


class Position(NamedTuple):
    """All that changes in a game."""

    work: Work  # the cards of each work pile
    home: CardSet  # the cards on the foundations
    waste: SpotSet  # the spots still in the waste
    drawn: int  # the spot of the next card to draw


#: A `Position` as it is stored in arrays.
POSITION = record_type(work=("i8", PILES), home="i8", waste="i8", drawn="i8")

DEAL = record_type(
    number="i8",  # -1 if it has none
    deck="i8",  # the cards in play
    piles="i8",  # how many work piles there are
    spots="i8",  # the talon's length
    barred="i8",  # actions barred as the first move, by the masks of `States.sample`
    talon=("u1", CARDS),
    start=POSITION,
)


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
def with_work(position: Position, work: Work) -> Position:
    return Position(work, position.home, position.waste, position.drawn)


#: The top card of a work pile.
top = lowest_bit


@inlined
def card_at(deal: Record, spot: int) -> CardNumber:
    return as_int(deal.talon[index(spot)])


@inlined
def waste_top(deal: Record, waste: SpotSet) -> CardSet:
    return (waste != 0) << card_at(deal, msb_or_zero(waste))


@inlined
def stock_size(deal: Record, position: Position) -> int:
    size: int = deal.spots - position.drawn
    return size


def joined(parts: Iterable[Array]) -> Array:
    """Concatenate arrays of records. NumPy would copy them field by field."""
    first, *others = parts
    as_bytes = np.dtype((np.void, first.itemsize))
    return np.concatenate([part.view(as_bytes) for part in (first, *others)]).view(first.dtype)


def after_the_draw(deals: Array) -> Array:
    """Each deal with its next card drawn. It must have one."""
    start = (drawn := deals.copy())["start"]
    start["waste"] |= 1 << start["drawn"]
    start["drawn"] += 1
    return drawn


def stock_sizes(deals: Array | Record) -> Array:
    return np.asarray(deals["spots"] - deals["start"]["drawn"])


def waste_sizes(deals: Array) -> Array:
    return np.asarray(np.bitwise_count(deals["start"]["waste"]))


@inlined
def work_cards(work: Work) -> CardSet:
    return work[0] | work[1] | work[2] | work[3]


@inlined
def work_tops(work: Work) -> CardSet:
    return top(work[0]) | top(work[1]) | top(work[2]) | top(work[3])


@inlined
def arrangement_key(work: Work) -> int:
    """A 64-bit hash of the work piles that ignores their order."""
    return mix(work[0]) ^ mix(work[1]) ^ mix(work[2]) ^ mix(work[3])


@inlined
def talon_state(position: Position) -> int:
    """The waste and the number drawn, as one number."""
    return position.waste << 8 | position.drawn


@inlined
def position_key(position: Position) -> int:
    """A 64-bit hash of a position within one deal, which ignores the order of the work piles."""
    # The sign bit keeps the talon's part apart from any pile. `home` follows from the rest.
    return arrangement_key(position.work) ^ mix(SIGN_BIT | talon_state(position))


# Shuffling, and numbered deals.


@inlined
def shuffle_talon(deal: Record, first: int, end: int, state: int) -> int:
    """A Fisher-Yates shuffle of some spots. It takes and returns a SplitMix64 state."""
    cards = deal.talon
    for i in range(end - 1, first, -1):
        state, bits = splitmix(state)
        j = index(first + remainder(bits, i - first + 1))
        cards[index(i)], cards[j] = cards[j], cards[index(i)]
    return state


@called
def deal_numbered(deal: Record, number: int, ranks: int, piles: int) -> None:
    """Fill `deal` with the deal of that number, by the shuffle that `docs/rules.md` describes."""
    size = SUITS * ranks
    cards = deal.talon
    for suit in range(SUITS):
        for rank in range(ranks):
            cards[index(suit * ranks + rank)] = SUITS * rank + suit
    shuffle_talon(deal, 0, size, number)

    for pile in range(PILES):
        deal.start.work[pile] = (pile < piles) << cards[pile]
    for spot in range(size - piles):
        cards[spot] = cards[index(spot + piles)]
    deal.barred = 0
    deal.start.home, deal.start.waste, deal.start.drawn = 0, 1, 1
    deal.number, deal.deck, deal.piles, deal.spots = number, (1 << size) - 1, piles, size - piles


def waste_cards(deal: Record) -> Array:
    """The numbers of the cards in the waste of one `DEAL`, from the bottom up."""
    spots = np.arange(deal["start"]["drawn"])
    is_in_waste = (deal["start"]["waste"] >> spots) & 1 == 1
    return np.asarray(deal["talon"][spots[is_in_waste]])
