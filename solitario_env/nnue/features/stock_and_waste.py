"""The features of the stock and the waste. None of them depends on the stock's order.

They stay the same while only work cards move, and so does the summary that they leave behind, from
which the features of the tableau and of moves are worked out.
"""

import numpy as np

from solitario_env.engine.card_sets import (
    CARDS,
    RANKS,
    SUITS,
    CardNumber,
    CardSet,
    children,
    count_of_rank,
    cousins,
    higher_in_suit,
    lower_in_suit,
    parents,
    rank_of,
    suit_of,
)
from solitario_env.engine.position import Position, card_at
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, has, index, lsb, members, popcount
from solitario_env.jit.decorators import called, inlined
from solitario_env.nnue.features import position_families as family
from solitario_env.nnue.features.indices import append
from solitario_env.nnue.features.pile_bounds import fewest_piles, fewest_piles_with
from solitario_env.nnue.features.position_families import GRADES

_DEPTH_GRADE = np.searchsorted([1, 2, 3, 5, 8, 12], np.arange(CARDS), side="right") + 1
_SAME_SUIT = 5  # a rank step of its own, beside -2 to 2

SUMMARY = np.dtype(
    [
        ("stock", "i8"),  # sets of cards
        ("waste", "i8"),
        ("burying", "i8"),  # the waste cards that lie above a lower card of their suit
        ("held", "i8", SUITS),  # by suit: the drawn cards that must be held to dig to its lowest
        ("waiting", "i8", CARDS),  # by depth: the cards that wait for one below that depth
        ("order", "u1", CARDS),  # by depth: the card
        ("depth", "u1", CARDS),  # by card, as are the rest: see the functions below
        ("deepest", "u1", CARDS),
        ("awaited", "u1", CARDS),
    ]
)


@inlined
def depth_of(summary: Record, number: CardNumber) -> int:
    """The grade of a card's depth in the waste."""
    return as_int(summary.depth[index(number)])


@inlined
def deepest_of(summary: Record, number: CardNumber) -> int:
    """The grade of the deepest lower card of its suit in the waste."""
    return as_int(summary.deepest[index(number)])


@inlined
def awaited_by(summary: Record, number: CardNumber) -> int:
    """How many lower cards of its suit are in the stock."""
    return as_int(summary.awaited[index(number)])


@inlined
def nearest(summary: Record, cards: CardSet) -> int:
    """The lowest grade among some cards of the waste; 0 if there are none."""
    best = GRADES
    for number in members(cards):
        best = min(best, depth_of(summary, number))
    return best % GRADES


@inlined
def _locate_cards(deal: Record, position: Position, summary: Record) -> None:
    stock = waste = 0
    for number in range(CARDS):
        summary.depth[number] = 0
    for spot in range(position.drawn, deal.spots):
        stock |= 1 << card_at(deal, spot)
    above = popcount(position.waste)
    for spot in members(position.waste):
        above -= 1
        waste |= 1 << card_at(deal, spot)
        summary.depth[card_at(deal, spot)] = _DEPTH_GRADE[index(above)]
    for suit in range(SUITS):
        deepest = awaited = 0
        for rank in range(RANKS):
            number = SUITS * rank + suit
            summary.deepest[number], summary.awaited[number] = deepest, awaited
            deepest = max(deepest, depth_of(summary, number))
            awaited = min(awaited + has(stock, number), GRADES - 1)
    summary.stock, summary.waste, summary.burying = stock, waste, 0


@inlined
def _waste_card_features(
    number: CardNumber,
    under: CardSet,
    beneath: CardSet,
    held: CardSet,
    summary: Record,
    out: Array,
    size: int,
) -> int:
    """The card lies directly on `under`, and above all of `beneath`."""
    card, rank = 1 << number, rank_of(number)
    buried = popcount(lower_in_suit(card) & beneath)
    size = append(out, size, family.WASTE_DEPTH, rank, buried, depth_of(summary, number))
    size = append(out, size, family.WASTE_WAIT, rank, buried, awaited_by(summary, number))
    if under:
        step = min(max(rank_of(lsb(under)) - rank, -2), 2) + 2
        step = step if suit_of(lsb(under)) != suit_of(number) else _SAME_SUIT
        under_buries = as_int(under & summary.burying != 0)
        size = append(out, size, family.WASTE_NEIGHBOUR, rank, buried, under_buries, step)
    free = parents(card) & ~beneath
    if buried:
        summary.burying |= card
        company = popcount(free & held), popcount(cousins(card) & held)
        size = append(out, size, family.BURYING_PARENTS, rank, popcount(free), *company)
        to_come = popcount(free & summary.stock)
        size = append(out, size, family.BURYING_SPAN, rank, deepest_of(summary, number), to_come)
    kin = popcount(free & summary.waste), popcount(children(card) & beneath)
    return append(out, size, family.WASTE_KIN, rank, buried, *kin)


@inlined
def append_sizes(out: Array, size: int, deal: Record, position: Position) -> int:
    stock_size, waste_size = deal.spots - position.drawn, popcount(position.waste)
    return append(out, size, family.SIZES, stock_size, waste_size // 3)


@called
def stock_and_waste_features(deal: Record, position: Position, summary: Record, out: Array) -> int:
    """Fill in `summary`, list the features in `out`, and return how many there are."""
    _locate_cards(deal, position, summary)
    stock, stock_size = summary.stock, popcount(summary.stock)
    size = append_sizes(out, 0, deal, position)

    # Walk up the waste. To dig down to the cards `beneath`, the work piles must hold every other
    # card that waits for one of them, unless it is still in the stock.
    beneath = held = under = most_held = 0
    above = popcount(position.waste)
    for spot in members(position.waste):
        number, above = card_at(deal, spot), above - 1
        size = _waste_card_features(number, under, beneath, held, summary, out, size)
        summary.order[index(above)], summary.waiting[index(above)] = number, held
        under = 1 << number
        beneath |= under
        held = higher_in_suit(beneath) & ~beneath & deal.deck
        if not under & summary.burying:
            summary.held[suit_of(number)] = held & ~stock
            most_held = held if popcount(held) > popcount(most_held) else most_held
            piles, depth = fewest_piles(held & ~stock), depth_of(summary, number)
            filled = max(fewest_piles_with(held, deal.deck & ~beneath) - 2, 0)
            size = append(out, size, family.PRESSURE, piles, fewest_piles(held), filled)
            size = append(out, size, family.PRESSURE_DEPTH, piles, depth, stock_size // 8)

    drawn = most_held & ~stock
    size = append(out, size, family.HELD_COUNT, popcount(drawn), stock_size // 2)
    for rank in range(1, RANKS):
        counts = count_of_rank(most_held, rank), count_of_rank(most_held, rank + 1)
        size = append(out, size, family.HELD_RANK, rank, *counts, count_of_rank(drawn, rank))
    for number in members(stock):
        waits = deepest_of(summary, number), awaited_by(summary, number)
        size = append(out, size, family.STOCK_CARD, rank_of(number), *waits)
    return size
