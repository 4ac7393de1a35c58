"""What a view shows of the waste, kept up move by move so that no step has to walk through it.

Depths are bit-sliced: `depth_bits[i]` is the set of cards whose depth has binary digit i. So all
the cards sink or rise in a few operations, and so is the deepest card of any set found.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.card_sets import (
    CARDS,
    CardNumber,
    CardSet,
    any_by_rank,
    suit_cards,
    suit_of,
    whole_ranks,
)
from solitario_env.engine.position import Position, SpotSet, card_at, work_cards
from solitario_env.jit.arrays import Record
from solitario_env.jit.bits import highest_bit, index, members, only_if
from solitario_env.jit.decorators import called, inlined
from solitario_env.jit.simd.integers import Ints, narrowed, or_else, where

_DEPTH_BITS = 6
_EVERY_BIT = -1
#: A card's code is its number plus one, and 0 is no card. `codes` lists the waste from
#: `codes[top]` down to its bottom card at `codes[CARDS]`. Zeros follow. `track` always writes
#: above the top, so there is room for that even over a waste of 40 cards.
WASTE_TRACKER = np.dtype(
    [
        ("cards", "i8"),
        ("burying", "i8"),  # those that lie above a lower card of their suit
        ("burying_depths", "i8"),  # the same, as a set of depths
        ("depth_bits", "i8", _DEPTH_BITS),
        ("top", "i8"),
        ("codes", "u1", 2 * CARDS + 8),
    ]
)


class Visible(NamedTuple):
    """Sets of cards, as far as the view shows them."""

    home: CardSet
    unseen: CardSet
    waste: CardSet
    burying: CardSet
    depth_bits: tuple[CardSet, CardSet, CardSet, CardSet]  # deeper cards count as 15 deep


@inlined
def card_of_code(code: int) -> CardSet:
    return 1 << code >> 1


@inlined
def track(tracker: Record, taken: CardSet, number: CardNumber, is_drawn: bool) -> None:
    """Remove the card `taken` from the top, if any. Lay card `number` there, if it `is_drawn`."""
    card, is_taken = is_drawn << number, taken != 0
    buries = is_drawn & (suit_cards(suit_of(number)) & card - 1 & tracker.cards != 0)
    # All the other cards sink or rise by one: a ripple carry, for all of them at once.
    rises = only_if(is_taken, _EVERY_BIT)
    carry = only_if(is_taken | is_drawn, tracker.cards & ~taken)
    for digit in range(_DEPTH_BITS):
        before = tracker.depth_bits[digit]
        tracker.depth_bits[digit] = before ^ carry
        carry &= before ^ rises
    tracker.cards ^= taken | card
    tracker.burying = tracker.burying & ~taken | buries << number
    tracker.burying_depths = tracker.burying_depths >> is_taken << is_drawn | buries
    tracker.codes[index(tracker.top - 1)] = number + 1
    tracker.top += is_taken - is_drawn


@called
def rebuild(tracker: Record, deal: Record, waste: SpotSet, only_top: bool) -> None:
    """Begin anew from the spots of the waste."""
    tracker.cards = tracker.burying = tracker.burying_depths = 0
    tracker.top = CARDS + 1
    for digit in range(_DEPTH_BITS):
        tracker.depth_bits[digit] = 0
    for spot in members(highest_bit(waste) if only_top else waste):
        track(tracker, 0, card_at(deal, spot), True)


@inlined
def card_at_depth(tracker: Record, depth: int) -> CardSet:
    return card_of_code(tracker.codes[index(tracker.top) + depth])


@inlined
def visible_cards(tracker: Record, deal: Record, position: Position) -> Visible:
    waste, bits = tracker.cards, tracker.depth_bits
    unseen = deal.deck & ~(position.home | work_cards(position.work) | waste)
    deep = bits[4] | bits[5]
    depth_bits = bits[0] | deep, bits[1] | deep, bits[2] | deep, bits[3] | deep
    return Visible(position.home, unseen, waste, tracker.burying, depth_bits)


@inlined
def _greatest(sets: Ints, visible: Visible, flip: int) -> Ints:
    """One more than the greatest `depth ^ flip` in each set, found digit by digit; 0 for none."""
    sets = sets & visible.waste
    found = where(sets, 1)
    for digit in range(3, -1, -1):
        having = sets & (visible.depth_bits[digit] ^ flip)
        found = found + where(having, 1 << digit)
        sets = or_else(having, sets)
    return narrowed(found)


@inlined
def depth(sets: Ints, visible: Visible) -> Ints:
    """How deep each set reaches into the waste: 1 for the top card, up to 16."""
    return _greatest(sets, visible, 0)


@inlined
def nearness(sets: Ints, visible: Visible) -> Ints:
    """How near each set comes to the top of the waste: 16 for the top card, down to 1."""
    return _greatest(sets, visible, _EVERY_BIT)


@inlined
def nearness_by_rank(visible: Visible) -> int:
    """One less than the nearness of each rank that is in the waste, in that rank's nibble."""
    cards, found = visible.waste, 0
    for digit in range(3, -1, -1):
        having = any_by_rank(cards & ~visible.depth_bits[digit])
        found |= having << digit
        cards &= ~(visible.depth_bits[digit] & whole_ranks(having))
    return found
