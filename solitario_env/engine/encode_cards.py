"""The observation by cards, which `docs/environment.md` describes.

An episode keeps a word for each card, and a move rewrites just one:

    byte    3             2              1        0
            size mask     size shift     level    place

A card's level is 1 at the bottom of its pile. The sizes of all the piles fit in one word, and the
shift and the mask pick that of the card's pile. So eight cards are encoded at once, with no lookup.
"""

import numpy as np

from solitario_env.engine.fields import AT_HOME, IN_WASTE, IN_WORK, OPEN, TABLE, UNSEEN
from solitario_env.engine.position import (
    CARDS,
    PILES,
    Position,
    card_at,
    stock_size,
    top,
    waste_top,
)
from solitario_env.engine.rules import DESTINATION, DRAW, FOUNDATION, SOURCE, STOCK, WASTE, pile_at
from solitario_env.jit import Array, Record, called, inlined
from solitario_env.jit.bits import has, index, lsb, members, only_if, popcount
from solitario_env.jit.simd import load_eight, minimum, store_vector, unless, where

_BYTE = 255
_WASTE_SHIFT, _WORK_SHIFT = 6, 12  # Six bits each for the stock and the waste, and four a pile.
#: By place, as actions number them: a card's word, but for its level.
_WORDS = np.zeros(STOCK + 1, np.int64)
_WORDS[:PILES] = [IN_WORK + i | _WORK_SHIFT + 4 * i << 16 | 15 << 24 for i in range(PILES)]
_WORDS[[WASTE, FOUNDATION, STOCK]] = (
    IN_WASTE | _WASTE_SHIFT << 16 | 63 << 24,
    AT_HOME,
    UNSEEN | 63 << 24,
)


@inlined
def _word(place: int, level: int) -> int:
    word: int = _WORDS[index(place)] | level << 8
    return word


@called
def place_cards(words: Array, deal: Record, position: Position, view: int) -> None:
    """Begin anew. A hidden stock's cards all count as its top."""
    for number in range(CARDS):
        words[number] = only_if(has(position.home, number), _word(FOUNDATION, 0))
    for spot in range(position.drawn, deal.spots):
        words[card_at(deal, spot)] = _word(STOCK, deal.spots - spot if view == OPEN else CARDS)
    for spot in members(position.waste):
        words[card_at(deal, spot)] = _word(WASTE, popcount(position.waste & (2 << spot) - 1))
    for place in range(PILES):
        pile = pile_at(position.work, place)
        for number in members(pile):
            words[number] = _word(place, popcount(pile >> number))


@inlined
def move_card(words: Array, deal: Record, before: Position, action: int) -> None:
    source, destination = SOURCE[index(action)], DESTINATION[index(action)]
    card = top(pile_at(before.work, source)) | only_if(
        source == WASTE, waste_top(deal, before.waste)
    )
    number = card_at(deal, before.drawn) if action == DRAW else lsb(card)
    beneath = pile_at(before.work, destination) | only_if(action == DRAW, before.waste)
    words[index(number)] = _word(destination, popcount(beneath) + 1)


@inlined
def encode_cards(words: Array, deal: Record, position: Position, view: int, out: Array) -> None:
    """`out` has a 32-bit item for each card, of any type."""
    one, two, three, four = position.work
    piles = popcount(one) | popcount(two) << 4 | popcount(three) << 8 | popcount(four) << 12
    stock, game = stock_size(deal, position), PILES * view + deal.piles - 1 << 24
    sizes = stock | popcount(position.waste) << _WASTE_SHIFT | piles << _WORK_SHIFT
    for start in range(0, CARDS, 8):
        kept = load_eight(words, start)
        place, size = kept & _BYTE, sizes >> (kept >> 16 & _BYTE) & kept >> 24
        depth = size - minimum(kept >> 8 & _BYTE, size)
        shown = place | depth << 8 | size << 16
        if view == TABLE:
            is_covered = unless(place ^ IN_WASTE, depth)
            shown = unless(is_covered, shown) | where(is_covered, UNSEEN | stock << 16)
        store_vector(out, start, shown | game)
