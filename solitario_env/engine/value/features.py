"""A position as a short list of true facts, each the number of a row of weights.

No fact names a suit or a pile, so what is learned about one holds for all. Facts about the waste
and the stock form a *backdrop*, which stays the same while only work cards move.

Facts about the stock come in two kinds. With its order hidden they count its cards. With its order
known they say how soon the first, or the last, of those cards arrives.
"""

from math import prod

import numpy as np

from solitario_env.engine.bits import count, highest, index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.layout import ACES, CARDS, CLUBS, PILES, RANKS, Array, Position, Record
from solitario_env.engine.runs import fewest_runs, fewest_runs_with
from solitario_env.engine.rules import (
    children,
    cousins,
    higher_in_suit,
    lower_in_suit,
    moved,
    parents,
    pile_at,
    top,
    wanted,
    work_cards,
)

_rows = [0]


def _family(*sizes: int) -> int:
    """Reserve a row for each combination of values, and return the first."""
    _rows.append(_rows[-1] + prod(sizes))
    return _rows[-2]


# Depths in the waste and waits for the stock are grouped into grades 1 to 7; 0 is "none".
_GRADES = 8
_DEPTH_GRADE = np.searchsorted([1, 2, 3, 5, 8, 12], np.arange(CARDS), side="right") + 1
_WAIT_GRADE = np.searchsorted([1, 3, 6, 10, 15, 22], np.arange(CARDS), side="right") + 1

_SIZES = _family(CARDS + 1, 8)  # stock size, waste size
_WASTE_DEPTH = _family(RANKS, 3, _GRADES)  # rank, cards of its suit that it buries, depth
_WASTE_WAIT = _family(RANKS, 2, _GRADES)  # rank, buries any, lower cards in the stock
_WASTE_NEIGHBOUR = _family(RANKS, 4, 6)  # rank, which of two neighbours bury, their rank step
_BURYING_PARENTS = _family(RANKS, 4, 3, 3)  # rank, parents not beneath, held with it; held cousins
_BURYING_SPAN = _family(RANKS, _GRADES, 4)  # rank, how long it is held, parents in the stock
_PRESSURE = _family(8, 8, 4)  # runs that the held cards need: drawn, all, with gaps filled
_PRESSURE_DEPTH = _family(8, _GRADES, 4)  # runs that the drawn held cards need, depth, stock size
_STOCK_CARD = _family(RANKS, _GRADES, _GRADES)  # rank, deepest lower card, arrival
_RANK_COUNTS = _family(RANKS, 5, 5, 5)  # rank, cards in the stock, the waste, the work piles
_WORK_CARD = _family(RANKS, _GRADES, _GRADES)  # rank, deepest lower card, lower cards in the stock
_PILE_SPAN = _family(RANKS, RANKS, 3)  # bottom rank, top rank, where a playable card lies
_PILE_WAIT = _family(RANKS, _GRADES, _GRADES)  # bottom rank, deepest and last card it waits for
_PILE_TOP = _family(RANKS, _GRADES, 4)  # rank, nearest child in the waste, children in the stock
_PILE_TAKES = _family(RANKS, _GRADES, 3)  # rank, nearest burying child, children in work piles
_PILE_BOTTOM = _family(RANKS, _GRADES, 4)  # rank, nearest parent in the waste, parents in the stock
_FOUNDATION = _family(RANKS + 1, 2 * _GRADES)  # height, where its next card is
_EMPTY_PILES = _family(PILES + 1, CARDS + 1)  # how many, stock size
_WASTE_KIN = _family(RANKS, 2, 4, 4)  # rank, buries any, parents above it, children beneath it
_HELD_RANK = _family(RANKS, 4, 4, 3)  # where most is held: rank, held cards, held parents, drawn
_HELD_COUNT = _family(16, CARDS // 2 + 1)  # where most is held: drawn cards, stock size
_DIG = _family(PILES + 1, 8, _GRADES)  # to a suit's lowest card: piles tied up, runs needed, depth
_DIG_RANK = _family(RANKS, PILES + 1, 8)  # the same with that card's rank
_OUTS = _family(5, 8, 10)  # stock cards that could go to a foundation, on a pile; stock size
_RISKS = _family(12, 10)  # stock cards that would bury and could not move; stock size
_REACH = _family(4, RANKS, 5, 3)  # top of the waste: depth, rank, ranks up to a pile's top, gap
_PILE_JOIN = _family(RANKS, 5, 6)  # bottom rank, size, how near another pile is to taking it
_UNWOUND_CARD = _family(RANKS, 6, 3)  # a burying card's rank, how it finds a place, trouble before
_UNWOUND = _family(7, 4, 10)  # gaps to fill, cards with no place, stock size
_FIRST_TROUBLE = _family(_GRADES, _GRADES)  # depth of the first gap, of the first failure
FEATURES = _rows[-1]

MOST_BACKDROP_FACTS = 2 + 8 * CARDS + RANKS
MOST_FACTS = MOST_BACKDROP_FACTS + RANKS + CARDS + 6 * PILES + 4 + 1 + 14 + CARDS + 2

BACKDROP = np.dtype(
    [
        ("stock", "i8"),  # sets of cards
        ("waste", "i8"),
        ("burying", "i8"),  # the waste cards that lie above a lower card of their suit
        ("held", "i8", 4),  # by suit: the drawn cards that must be held to dig to its lowest
        ("waiting", "i8", CARDS),  # by depth: the cards that wait for one below that depth
        ("order", "u1", CARDS),  # by depth: the card
        ("depth", "u1", CARDS),  # by card: its grade in the waste
        ("wait", "u1", CARDS),  # by card: its grade in the stock, if the order is known
        ("deepest", "u1", CARDS),  # by card: the deepest lower card of its suit in the waste
        ("last", "u1", CARDS),  # by card: the count, or last arrival, of those in the stock
    ]
)


@inlined
def _note(facts: Array, size: int, row: int) -> int:
    facts[index(size)] = row
    return size + 1


@inlined
def _nearest(grades: Array, cards: int) -> int:
    """The lowest grade among some cards; 0 if there are none."""
    best = _GRADES
    while cards:
        best = min(best, grades[index(lowest(cards))])
        cards &= cards - 1
    return best % _GRADES


@inlined
def _coming(backdrop: Record, cards: int, knows_order: bool) -> int:
    """From 0 to 3: how many of at most three cards are in the stock, or how soon one arrives."""
    cards &= backdrop.stock
    if knows_order and cards:
        return (9 - _nearest(backdrop.wait, cards)) * 3 // 7
    return count(cards)


@inlined
def _survey(deal: Record, position: Position, knows_order: bool, backdrop: Record) -> None:
    stock = waste = 0
    for card in range(CARDS):
        backdrop.depth[card] = backdrop.wait[card] = 0
    for spot in range(position.drawn, deal.spots):
        card = deal.talon[index(spot)]
        stock |= 1 << card
        backdrop.wait[card] = _WAIT_GRADE[index(spot - position.drawn)] if knows_order else 0
    spots = position.waste
    while spots:
        card = deal.talon[index(lowest(spots))]
        spots &= spots - 1
        waste |= 1 << card
        backdrop.depth[card] = _DEPTH_GRADE[index(count(spots))]
    for suit in range(4):
        deepest = last = 0
        for rank in range(RANKS):
            card = 4 * rank + suit
            backdrop.deepest[card], backdrop.last[card] = deepest, last
            deepest = max(deepest, backdrop.depth[card])
            counted = min(last + (stock >> card & 1), _GRADES - 1)
            last = max(last, backdrop.wait[card]) if knows_order else counted
    backdrop.stock, backdrop.waste = stock, waste


@called
def backdrop_facts(
    deal: Record, position: Position, knows_order: bool, backdrop: Record, facts: Array
) -> int:
    """Fill in `backdrop`, list its facts, and return how many there are."""
    _survey(deal, position, knows_order, backdrop)
    stock = backdrop.stock
    size = _note(facts, 0, _SIZES + count(stock) * 8 + min(count(position.waste) // 3, 7))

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
        size = _note(facts, size, _WASTE_DEPTH + (rank * 3 + min(buried, 2)) * _GRADES + depth)
        last = backdrop.last[index(number)]
        size = _note(facts, size, _WASTE_WAIT + (rank * 2 + buries) * _GRADES + last)
        if under:
            step = (lowest(under) >> 2) - rank
            kind = min(max(step, -2), 2) + 2 if (lowest(under) ^ number) & 3 else 5
            pair = 2 * buries + (under & burying != 0)
            size = _note(facts, size, _WASTE_NEIGHBOUR + (rank * 4 + pair) * 6 + kind)
        if buries:
            burying |= card
            above = parents(card) & ~beneath
            company = min(count(above & held), 2) * 3 + min(count(cousins(card) & held), 2)
            size = _note(facts, size, _BURYING_PARENTS + (rank * 4 + count(above)) * 9 + company)
            span = rank * _GRADES + backdrop.deepest[index(number)]
            coming = _coming(backdrop, above, knows_order)
            size = _note(facts, size, _BURYING_SPAN + span * 4 + coming)
        over = count(parents(card) & backdrop.waste & ~beneath)
        kin = ((rank * 2 + buries) * 4 + over) * 4 + count(children(card) & beneath)
        size = _note(facts, size, _WASTE_KIN + kin)
        backdrop.order[index(count(spots))], backdrop.waiting[index(count(spots))] = number, held
        beneath |= card
        held = higher_in_suit(beneath) & ~beneath & deal.deck
        if not buries:
            backdrop.held[number & 3] = held & ~stock
            most = held if count(held) > count(most) else most
            drawn = min(fewest_runs(held & ~stock), 7)
            runs = drawn * 8 + min(fewest_runs(held), 7)
            filled = min(max(fewest_runs_with(held, deal.deck & ~beneath) - 2, 0), 3)
            size = _note(facts, size, _PRESSURE + runs * 4 + filled)
            stage = min(count(stock) // 8, 3)
            size = _note(facts, size, _PRESSURE_DEPTH + (drawn * _GRADES + depth) * 4 + stage)
        under = card
    backdrop.burying = burying
    size = _note(facts, size, _HELD_COUNT + min(count(most & ~stock), 15) * 21 + count(stock) // 2)
    for rank in range(1, RANKS):
        cards, above = most >> 4 * rank & ACES, most >> 4 * rank + 4 & ACES
        counts = (rank * 4 + min(count(cards), 3)) * 4 + min(count(above), 3)
        size = _note(facts, size, _HELD_RANK + counts * 3 + min(count(cards & ~stock >> 4 * rank), 2))

    cards = stock
    while cards:
        number = index(lowest(cards))
        cards &= cards - 1
        arrival = backdrop.wait[number] if knows_order else backdrop.last[number]
        where = (number >> 2) * _GRADES + backdrop.deepest[number]
        size = _note(facts, size, _STOCK_CARD + where * _GRADES + arrival)
    return size


@inlined
def _pile_facts(
    pile: int, position: Position, knows_order: bool, backdrop: Record, facts: Array, size: int
) -> int:
    deepest = last = 0
    cards = pile
    while cards:
        number = index(lowest(cards))
        cards &= cards - 1
        deepest, last = max(deepest, backdrop.deepest[number]), max(last, backdrop.last[number])
        where = (number >> 2) * _GRADES + backdrop.deepest[number]
        size = _note(facts, size, _WORK_CARD + where * _GRADES + backdrop.last[number])

    top_rank, bottom_rank = lowest(pile) >> 2, highest(pile) >> 2
    ready = pile & wanted(position.home)
    playable = (ready != 0) + (ready & top(pile) != 0)
    size = _note(facts, size, _PILE_SPAN + (bottom_rank * RANKS + top_rank) * 3 + playable)
    size = _note(facts, size, _PILE_WAIT + (bottom_rank * _GRADES + deepest) * _GRADES + last)

    below, above = children(top(pile)), parents(1 << highest(pile))
    child = top_rank * _GRADES + _nearest(backdrop.depth, below & backdrop.waste)
    size = _note(facts, size, _PILE_TOP + child * 4 + _coming(backdrop, below, knows_order))
    child = top_rank * _GRADES + _nearest(backdrop.depth, below & backdrop.burying)
    at_work = min(count(below & work_cards(position.work)), 2)
    size = _note(facts, size, _PILE_TAKES + child * 3 + at_work)
    join = 4 + (above & work_cards(position.work) != 0)
    for other in position.work:
        steps = (lowest(other) >> 2) - bottom_rank
        if other and steps > 0:
            join = min(join, 0 if top(other) & above else min(steps, 3))
    size = _note(facts, size, _PILE_JOIN + (bottom_rank * 5 + min(count(pile), 5) - 1) * 6 + join)
    parent = bottom_rank * _GRADES + _nearest(backdrop.depth, above & backdrop.waste)
    return _note(facts, size, _PILE_BOTTOM + parent * 4 + _coming(backdrop, above, knows_order))


@inlined
def _digging_facts(position: Position, backdrop: Record, facts: Array, size: int) -> int:
    """How the work piles stand up to digging for each suit's lowest card in the waste."""
    for suit in range(4):
        target = backdrop.waste & CLUBS << suit
        if target:
            held = needed = backdrop.held[suit]
            tied = 0
            for pile in position.work:
                # A held card keeps all that lies under it in place too.
                needed |= pile & -top(pile & held)
                tied += pile & held != 0
            runs, number = min(fewest_runs(needed), 7), index(lowest(target))
            size = _note(facts, size, _DIG + (tied * 8 + runs) * _GRADES + backdrop.depth[number])
            size = _note(facts, size, _DIG_RANK + ((number >> 2) * (PILES + 1) + tied) * 8 + runs)
    return size


@inlined
def _prospect_facts(position: Position, backdrop: Record, facts: Array, size: int) -> int:
    """What the next draws may do, and how far the top of the waste is from a place."""
    stock, tops, taken = backdrop.stock, 0, 0
    for pile in position.work:
        tops, taken = tops | top(pile), taken | children(top(pile))
    ready, stage = wanted(position.home), min(count(stock) // 3, 9)
    outs = count(stock & ready) * 8 + min(count(stock & taken & ~ready), 7)
    size = _note(facts, size, _OUTS + outs * 10 + stage)
    risks = count(stock & higher_in_suit(backdrop.waste) & ~taken)
    size = _note(facts, size, _RISKS + min(risks, 11) * 10 + stage)
    for depth in range(min(count(position.waste), 4)):
        number = backdrop.order[depth] + 0
        rank = number >> 2
        higher = tops >> 4 * rank + 4
        gap = min(lowest(higher) >> 2, 3) + 1 if higher else 0
        between = parents(1 << number)
        filler = 2 if taken >> number & 1 else between & stock != 0
        size = _note(facts, size, _REACH + ((depth * RANKS + rank) * 5 + gap) * 3 + filler)
    return size


@inlined
def _gap(pile: int, number: int, exists: bool) -> int:
    """How well a pile takes a card: 0 as it is, 1 if empty, 1 + the ranks between, or 5 for not."""
    if not pile:
        return 1 if exists else 5
    steps = (lowest(pile) >> 2) - (number >> 2)
    if steps == 1:
        return 0 if (lowest(pile) ^ number) & 3 else 2
    return min(steps + 1, 4) if steps > 1 else 5


@inlined
def _unwinding_facts(deal: Record, position: Position, backdrop: Record, facts: Array, size: int) -> int:
    """A dry run down the waste, as if the stock gave any card when it is needed.

    Each burying card takes the pile that suits it best. All other cards go to their foundations.
    """
    work = position.work
    gaps = failures = first_gap = first_failure = 0
    left = backdrop.burying
    for depth in range(CARDS):
        if not left:
            break
        number = backdrop.order[depth] + 0
        if not left >> number & 1:
            continue
        left ^= 1 << number
        waiting = backdrop.waiting[depth]
        one, two = work[0] & -top(work[0] & waiting), work[1] & -top(work[1] & waiting)
        three, four = work[2] & -top(work[2] & waiting), work[3] & -top(work[3] & waiting)
        best = min(
            _gap(one, number, True) << 8 | highest(one | 1) << 2,
            _gap(two, number, deal.piles > 1) << 8 | highest(two | 1) << 2 | 1,
            _gap(three, number, deal.piles > 2) << 8 | highest(three | 1) << 2 | 2,
            _gap(four, number, deal.piles > 3) << 8 | highest(four | 1) << 2 | 3,
        )
        gap, grade = best >> 8, backdrop.depth[index(number)]
        trouble = 2 if failures else min(gaps, 1)
        size = _note(facts, size, _UNWOUND_CARD + ((number >> 2) * 6 + gap) * 3 + trouble)
        if gap == 5:
            failures, first_failure = failures + 1, first_failure or grade
        else:
            work = moved((one, two, three, four), 1 << number, best & 3)
            if gap > 1:
                gaps, first_gap = gaps + gap - 1, first_gap or grade
    stage = min(count(backdrop.stock) // 3, 9)
    size = _note(facts, size, _UNWOUND + (min(gaps, 6) * 4 + min(failures, 3)) * 10 + stage)
    return _note(facts, size, _FIRST_TROUBLE + first_gap * _GRADES + first_failure)


@called
def table_facts(
    deal: Record, position: Position, knows_order: bool, backdrop: Record, facts: Array, size: int
) -> int:
    """Add the facts about the work piles and foundations to the first `size`; return the total."""
    stock, waste, work = backdrop.stock, backdrop.waste, work_cards(position.work)
    for rank in range(RANKS):
        counts = (rank * 5 + count(stock >> 4 * rank & ACES)) * 5 + count(waste >> 4 * rank & ACES)
        size = _note(facts, size, _RANK_COUNTS + counts * 5 + count(work >> 4 * rank & ACES))
    for suit in range(4):
        height = count(position.home & CLUBS << suit)
        number = index(min(4 * height, CARDS - 4) + suit)
        where = backdrop.depth[number] + (stock >> number & 1) * (_GRADES + backdrop.wait[number])
        size = _note(facts, size, _FOUNDATION + height * 2 * _GRADES + where)
    size = _digging_facts(position, backdrop, facts, size)
    size = _prospect_facts(position, backdrop, facts, size)
    size = _unwinding_facts(deal, position, backdrop, facts, size)
    empty = 0
    for place in range(deal.piles):
        pile = pile_at(position.work, place)
        if pile:
            size = _pile_facts(pile, position, knows_order, backdrop, facts, size)
        else:
            empty += 1
    return _note(facts, size, _EMPTY_PILES + empty * (CARDS + 1) + count(stock))
