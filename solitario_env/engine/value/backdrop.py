"""The facts about the waste and the stock. None of them depends on the stock's order."""

import numpy as np

from solitario_env.engine.bits import count, index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.layout import ACES, CARDS, RANKS, Array, Position, Record
from solitario_env.engine.rules import (
    children,
    cousins,
    higher_in_suit,
    lower_in_suit,
    parents,
)
from solitario_env.engine.runs import fewest_runs, fewest_runs_with
from solitario_env.engine.value import rows
from solitario_env.engine.value.rows import GRADES, note

_DEPTH_GRADE = np.searchsorted([1, 2, 3, 5, 8, 12], np.arange(CARDS), side="right") + 1
BACKDROP = np.dtype(
    [
        ("stock", "i8"),  # sets of cards
        ("waste", "i8"),
        ("burying", "i8"),  # the waste cards that lie above a lower card of their suit
        ("held", "i8", 4),  # by suit: the drawn cards that must be held to dig to its lowest
        ("waiting", "i8", CARDS),  # by depth: the cards that wait for one below that depth
        ("order", "u1", CARDS),  # by depth: the card
        ("depth", "u1", CARDS),  # by card: its grade in the waste
        ("deepest", "u1", CARDS),  # by card: the deepest lower card of its suit in the waste
        ("awaited", "u1", CARDS),  # by card: how many lower cards of its suit are in the stock
    ]
)


@inlined
def _survey(deal: Record, position: Position, backdrop: Record) -> None:
    stock = waste = 0
    for card in range(CARDS):
        backdrop.depth[card] = 0
    for spot in range(position.drawn, deal.spots):
        stock |= 1 << deal.talon[index(spot)]
    spots = position.waste
    while spots:
        card = deal.talon[index(lowest(spots))]
        spots &= spots - 1
        waste |= 1 << card
        backdrop.depth[card] = _DEPTH_GRADE[index(count(spots))]
    for suit in range(4):
        deepest = awaited = 0
        for rank in range(RANKS):
            card = 4 * rank + suit
            backdrop.deepest[card], backdrop.awaited[card] = deepest, awaited
            deepest = max(deepest, backdrop.depth[card])
            awaited = min(awaited + (stock >> card & 1), GRADES - 1)
    backdrop.stock, backdrop.waste = stock, waste


@called
def backdrop_facts(deal: Record, position: Position, backdrop: Record, facts: Array) -> int:
    """Fill in `backdrop`, list its facts, and return how many there are."""
    _survey(deal, position, backdrop)
    stock = backdrop.stock
    size = note(facts, 0, rows.SIZES + count(stock) * 8 + min(count(position.waste) // 3, 7))

    # Walk up the waste. To dig down to the cards `beneath`, the work piles must hold every other
    # card that waits for one of them, unless it is still in the stock.
    beneath = burying = held = under = most = 0
    spots = position.waste
    while spots:
        number = deal.talon[index(lowest(spots))] + 0
        spots &= spots - 1
        card, rank, depth = 1 << number, number >> 2, backdrop.depth[index(number)]
        buried = count(lower_in_suit(card) & beneath)
        buries = min(buried, 1)
        size = note(facts, size, rows.WASTE_DEPTH + (rank * 3 + min(buried, 2)) * GRADES + depth)
        awaited = backdrop.awaited[index(number)]
        size = note(facts, size, rows.WASTE_WAIT + (rank * 2 + buries) * GRADES + awaited)
        if under:
            step = (lowest(under) >> 2) - rank
            kind = min(max(step, -2), 2) + 2 if (lowest(under) ^ number) & 3 else 5
            pair = 2 * buries + (under & burying != 0)
            size = note(facts, size, rows.WASTE_NEIGHBOUR + (rank * 4 + pair) * 6 + kind)
        if buries:
            burying |= card
            above = parents(card) & ~beneath
            company = min(count(above & held), 2) * 3 + min(count(cousins(card) & held), 2)
            size = note(facts, size, rows.BURYING_PARENTS + (rank * 4 + count(above)) * 9 + company)
            span = rank * GRADES + backdrop.deepest[index(number)]
            size = note(facts, size, rows.BURYING_SPAN + span * 4 + count(above & stock))
        over = count(parents(card) & backdrop.waste & ~beneath)
        kin = ((rank * 2 + buries) * 4 + over) * 4 + count(children(card) & beneath)
        size = note(facts, size, rows.WASTE_KIN + kin)
        backdrop.order[index(count(spots))], backdrop.waiting[index(count(spots))] = number, held
        beneath |= card
        held = higher_in_suit(beneath) & ~beneath & deal.deck
        if not buries:
            backdrop.held[number & 3] = held & ~stock
            most = held if count(held) > count(most) else most
            drawn = min(fewest_runs(held & ~stock), 7)
            runs = drawn * 8 + min(fewest_runs(held), 7)
            filled = min(max(fewest_runs_with(held, deal.deck & ~beneath) - 2, 0), 3)
            size = note(facts, size, rows.PRESSURE + runs * 4 + filled)
            stage = min(count(stock) // 8, 3)
            size = note(facts, size, rows.PRESSURE_DEPTH + (drawn * GRADES + depth) * 4 + stage)
        under = card
    backdrop.burying = burying
    size = note(
        facts, size, rows.HELD_COUNT + min(count(most & ~stock), 15) * 21 + count(stock) // 2
    )
    for rank in range(1, RANKS):
        cards, above = most >> 4 * rank & ACES, most >> 4 * rank + 4 & ACES
        counts = (rank * 4 + min(count(cards), 3)) * 4 + min(count(above), 3)
        size = note(
            facts, size, rows.HELD_RANK + counts * 3 + min(count(cards & ~stock >> 4 * rank), 2)
        )

    cards = stock
    while cards:
        number = index(lowest(cards))
        cards &= cards - 1
        where = (number >> 2) * GRADES + backdrop.deepest[number]
        size = note(facts, size, rows.STOCK_CARD + where * GRADES + backdrop.awaited[number])
    return size
