"""The observation by cards, which `docs/environment.md` describes.

An episode keeps a word for each card, and a move rewrites just one:

    byte    3             2              1        0
            size mask     size shift     level    place

A card's level is 1 at the bottom of its pile. The sizes of all the piles fit in one word, and the
shift and the mask pick that of the card's pile. So eight cards are encoded at once, with no lookup.
"""

import numpy as np

from solitario_env.engine.actions import DESTINATION, DRAW, FOUNDATION, SOURCE, STOCK, WASTE
from solitario_env.engine.card_sets import CARDS, SUITS, CardSet, parents
from solitario_env.engine.observation.fields import (
    ABSENT,
    AT_HOME,
    IN_WASTE,
    IN_WORK,
    OPEN,
    TABLE,
    UNSEEN,
)
from solitario_env.engine.position import PILES, Position, card_at, stock_size, top, waste_top
from solitario_env.engine.rules import pile_at
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, has, index, lsb, members, only_if, popcount
from solitario_env.jit.decorators import called, inlined
from solitario_env.jit.simd.integers import load_words, minimum, store_words, unless, where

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
_NO_SPOT = 255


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
        kept = load_words(words, start)
        place, size = kept & _BYTE, sizes >> (kept >> 16 & _BYTE) & kept >> 24
        depth = size - minimum(kept >> 8 & _BYTE, size)
        shown = place | depth << 8 | size << 16
        if view == TABLE:
            is_covered = unless(place ^ IN_WASTE, depth)
            shown = unless(is_covered, shown) | where(is_covered, UNSEEN | stock << 16)
        store_words(out, start, shown | game)


@inlined
def _is_run(pile: CardSet) -> bool:
    sound = True
    for number in members(pile ^ top(pile)):
        sound &= has(parents(top(pile)), number) != 0
        pile ^= top(pile)
    return sound


@inlined
def decode_cards(cards: Array, view: int, deal: Record) -> bool:
    """Fill a `deal` of zeros as `decode` does, and return whether the cards show a position."""
    start, stock, unseen, placed = deal.start, 0, 0, 0
    deal.number, deal.piles = -1, cards[0, 3] % PILES + 1
    for number in range(CARDS):
        place, card = as_int(cards[number, 0]), 1 << number
        deal.deck |= only_if(place != ABSENT, card)
        start.home |= only_if(place == AT_HOME, card)
        if IN_WORK <= place < IN_WORK + deal.piles:
            start.work[place - IN_WORK] |= card
        elif place == UNSEEN:
            stock, unseen = as_int(cards[number, 2]), unseen | card
        elif place == IN_WASTE:
            start.drawn = cards[number, 2]
        deal.talon[number] = _NO_SPOT
    deal.spots = start.drawn + stock
    if deal.spots > CARDS:
        return False
    start.waste = (1 << start.drawn) - 1
    for number in range(CARDS):
        place, depth = cards[number, 0], as_int(cards[number, 1])
        if place == IN_WASTE and depth < start.drawn:
            deal.talon[start.drawn - 1 - depth] = number
        elif place == UNSEEN and view == OPEN and depth < stock:
            deal.talon[start.drawn + depth], unseen = number, unseen ^ 1 << number
    for spot in range(CARDS):
        if spot >= deal.spots:
            deal.talon[spot] = 0
            continue
        if deal.talon[spot] == _NO_SPOT:
            if not unseen:
                return False
            deal.talon[spot], unseen = lsb(unseen), unseen & unseen - 1
        placed |= 1 << card_at(deal, spot)
    sound, size = start.home >> SUITS & ~start.home == 0, popcount(deal.deck)
    for pile in range(PILES):
        sound, placed = sound & _is_run(start.work[pile]), placed | start.work[pile]
    is_whole = size >= 2 * SUITS and size % SUITS == 0 and deal.deck == (1 << size) - 1
    return sound and is_whole and placed | start.home == deal.deck
