"""Cards as numbers, and sets of cards as bitboards.

A card's number is 4 * rank + suit, with ranks counted from 0. It is that bit of a set:

    bit     39 38 37 36   ...    7  6  5  4    3  2  1  0
    card    KS KH KD KC   ...   2S 2H 2D 2C   AS AH AD AC

So each rank has a nibble (four bits), and a shift by four moves a set up or down one rank. A lone
card is usually held as a set of one, and no card as the empty set. A card's *parents* are the three
that it may lie on in a work pile, its *children* the three that may lie on it, and its *cousins*
the three others of its rank. Helpers with no branch and no intrinsic work on SIMD vectors too.
"""

from solitario_env.jit.bits import lsb, msb, popcount
from solitario_env.jit.decorators import inlined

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
