"""What a view shows of the waste, kept up move by move so that no step has to walk through it."""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import highest, index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.int_lanes import Ints, or_else, shortened, where
from solitario_env.engine.layout import CARDS, CLUBS, Position, Record
from solitario_env.engine.rules import work_cards
from solitario_env.engine.runs import any_by_rank

_DIGITS = 6
#: A card's code is its number plus one, and 0 is no card. `codes` lists the waste from
#: `codes[top]` down to its bottom card at `codes[CARDS]`. Zeros follow. `follow` always writes
#: above the top, so there is room for that even over a waste of 40 cards.
RECOLLECTION = np.dtype(
    [
        ("cards", "i8"),
        ("burying", "i8"),  # those that lie above a lower card of their suit
        ("burying_depths", "i8"),  # the same, as a set of depths
        ("digits", "i8", _DIGITS),  # item i: the cards whose depth has binary digit i
        ("top", "i8"),
        ("codes", "u1", 2 * CARDS + 8),
    ]
)


class Sight(NamedTuple):
    """Sets of cards, as far as the view shows them."""

    home: int
    unseen: int
    waste: int
    burying: int
    depths: tuple[int, int, int, int]  # `digits`, with deeper cards counted as 15 deep


@inlined
def follow(known: Record, gone: int, number: int, comes: bool) -> None:
    """Take the card `gone` off the top, if any. Lay card `number` there, if it `comes`."""
    card = comes << number
    buries = comes & (CLUBS << (number & 3) & card - 1 & known.cards != 0)
    # All the other cards sink or rise by one: binary counting, for all of them at once.
    rises = -(gone != 0)
    carry = known.cards & ~gone & (rises | -comes)
    for digit in range(_DIGITS):
        before = known.digits[digit]
        known.digits[digit] = before ^ carry
        carry &= before ^ rises
    known.cards ^= gone | card
    known.burying = known.burying & ~gone | buries << number
    known.burying_depths = known.burying_depths >> (gone != 0) << comes | buries
    known.codes[index(known.top - 1)] = number + 1
    known.top += (gone != 0) - comes


@called
def recollect(known: Record, deal: Record, waste: int, only_top: bool) -> None:
    """Begin anew from the spots of the waste."""
    known.cards = known.burying = known.burying_depths = 0
    known.top = CARDS + 1
    for digit in range(_DIGITS):
        known.digits[digit] = 0
    spots = waste & 1 << highest(waste | 1) if only_top else waste
    while spots:
        follow(known, 0, deal.talon[index(lowest(spots))] + 0, True)
        spots &= spots - 1


@inlined
def card_at(known: Record, depth: int) -> int:
    card: int = 1 << known.codes[index(known.top) + depth] >> 1
    return card


@inlined
def sight_of(known: Record, deal: Record, position: Position) -> Sight:
    waste, digits = known.cards, known.digits
    unseen = deal.deck & ~(position.home | work_cards(position.work) | waste)
    deep = digits[4] | digits[5]
    depths = digits[0] | deep, digits[1] | deep, digits[2] | deep, digits[3] | deep
    return Sight(position.home, unseen, waste, known.burying, depths)


@inlined
def _extreme(sets: Ints, sight: Sight, flip: int) -> Ints:
    """One more than the greatest `depth ^ flip` in each set, found digit by digit; 0 for none."""
    sets = sets & sight.waste
    found = where(sets, 1)
    for digit in range(3, -1, -1):
        having = sets & (sight.depths[digit] ^ flip)
        found = found + where(having, 1 << digit)
        sets = or_else(having, sets)
    return shortened(found)


@inlined
def depth(sets: Ints, sight: Sight) -> Ints:
    """How deep each set reaches into the waste: 1 for the top card, up to 16."""
    return _extreme(sets, sight, 0)


@inlined
def nearness(sets: Ints, sight: Sight) -> Ints:
    """How near each set comes to the top of the waste: 16 for the top card, down to 1."""
    return _extreme(sets, sight, -1)


@inlined
def nearness_by_rank(sight: Sight) -> int:
    """One less than the nearness of each rank that is in the waste, in that rank's four bits."""
    sets, found = sight.waste, 0
    for digit in range(3, -1, -1):
        having = any_by_rank(sets & ~sight.depths[digit])
        found |= having << digit
        sets &= ~(sight.depths[digit] & having * 15)
    return found
