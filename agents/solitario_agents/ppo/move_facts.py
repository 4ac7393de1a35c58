"""The facts about one legal move: its card, its two piles, and the piles that it leaves behind.

A draw is described by the waste card that it would cover. Nothing looks at the card to be drawn.
"""

from solitario_agents.ppo import move_rows as rows
from solitario_agents.ppo.move_rows import row
from solitario_env.engine.bits import count, highest, index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.layout import (
    DESTINATION,
    DRAW,
    FOUNDATION,
    PILES,
    SOURCE,
    WASTE,
    Array,
    Position,
    Record,
)
from solitario_env.engine.rules import (
    children,
    cousins,
    lower_in_suit,
    parents,
    pile_at,
    play,
    taken_by,
    top,
    wanted,
    waste_top,
    work_cards,
    work_tops,
)
from solitario_env.engine.runs import fewest_runs
from solitario_env.engine.value.rows import note
from solitario_env.engine.value.table_facts import nearest


@inlined
def _distance(card: int, home: int) -> int:
    return count(lower_in_suit(card) & ~home)


@inlined
def _cover(pile: int, card: int, tops: int) -> int:
    above = pile & card - 1
    if not above:
        return 1
    return 2 * min(count(above), 4) + (parents(1 << highest(above)) & tops == 0)


@inlined
def _card_facts(
    kind: int, card: int, stage: int, after: Position, backdrop: Record, facts: Array, size: int
) -> int:
    number, stock, below = index(lowest(card)), backdrop.stock, children(card)
    deepest, awaited = backdrop.deepest[number] + 0, backdrop.awaited[number] + 0
    size = note(facts, size, row(rows.CARD_DEPTH, kind, number >> 2, deepest))
    size = note(facts, size, row(rows.CARD_WAIT, kind, deepest, awaited))
    size = note(facts, size, row(rows.CARD_DISTANCE, kind, _distance(card, after.home), stage))
    child = nearest(backdrop.depth, below & backdrop.burying)
    size = note(facts, size, row(rows.CARD_CHILDREN, kind, count(below & stock), child))
    needy = count(below & ~after.home & ~wanted(after.home))
    rivals = count(cousins(card) & work_cards(after.work))
    return note(facts, size, row(rows.CARD_KIN, kind, needy, count(parents(card) & stock), rivals))


@inlined
def _target_facts(
    from_work: int, card: int, pile: int, home: int, backdrop: Record, facts: Array, size: int
) -> int:
    """Whether the card will be in the way of the pile that it is put on."""
    deepest = awaited = 0
    cards = pile
    while cards:
        deepest = max(deepest, backdrop.deepest[index(lowest(cards))])
        awaited = max(awaited, backdrop.awaited[index(lowest(cards))])
        cards &= cards - 1
    own = index(lowest(card))
    size = note(facts, size, row(rows.TARGET_SPAN, from_work, highest(pile) >> 2, count(pile) - 1))
    size = note(facts, size, row(rows.TARGET_DEPTH, from_work, deepest, backdrop.deepest[own] + 0))
    size = note(facts, size, row(rows.TARGET_WAIT, from_work, awaited, backdrop.awaited[own] + 0))
    distances = _distance(top(pile), home), _distance(card, home)
    return note(facts, size, row(rows.TARGET_DISTANCE, from_work, *distances))


@inlined
def _waste_facts(
    kind: int, deal: Record, after: Position, burying: int, facts: Array, size: int
) -> int:
    """How near each of the top three waste cards is to a place."""
    tops, ready, held = work_tops(after.work), wanted(after.home), work_cards(after.work)
    free, needed, spots = deal.piles - count(tops), fewest_runs(held), after.waste
    for depth in range(min(count(spots), 3)):
        card = waste_top(deal, spots)
        spots ^= 1 << highest(spots)
        cover = 0 if card & ready else rows.ABSENT
        for pile in after.work:
            if pile & parents(card):
                cover = min(cover, _cover(pile, pile & parents(card), tops))
        held |= card & ~ready
        runs = fewest_runs(held)
        buries, fits = count(card & burying), int(runs <= deal.piles)
        size = note(facts, size, row(rows.WASTE_PLACE, depth, buries, fits, cover, free))
        if not depth:
            size = note(facts, size, row(rows.WASTE_TOP, kind, cover, free))
            change = max(runs - needed + 1, 0)
            size = note(facts, size, row(rows.RUNS, kind, count(tops), needed, change))
    return size


@inlined
def _pile_facts(
    kind: int, action: int, free: int, after: Position, stock: int, facts: Array, size: int
) -> int:
    """Which piles could be joined, which hold a wanted card, and what their tops take."""
    tops, ready = work_tops(after.work), wanted(after.home)
    target = kind % rows.TARGETS if SOURCE[action] < PILES else 0
    for place in range(PILES):
        pile = pile_at(after.work, place)
        if not pile:
            continue
        role = (place == SOURCE[action]) + 2 * (place == DESTINATION[action])
        above = parents(1 << highest(pile))
        if above & work_cards(after.work):
            cards = count(pile) if above & tops else 0
            size = note(facts, size, row(rows.JOIN, target, role, cards, free))
        if pile & ready:
            cover = _cover(pile, top(pile & ready), tops)
            size = note(facts, size, row(rows.READY, target, role, cover, free))
    return note(facts, size, row(rows.OUTS, kind, count(taken_by(after.work) & stock), free))


@called
def move_facts(
    deal: Record, position: Position, action: int, backdrop: Record, facts: Array, size: int
) -> int:
    """Add the facts about a legal action to the first `size`, and return the total."""
    source, destination, home = SOURCE[action], DESTINATION[action], position.home
    giver, taker = pile_at(position.work, source), pile_at(position.work, destination)
    card, from_work = top(giver) or waste_top(deal, position.waste), int(source < PILES)
    target = 0 if destination == FOUNDATION else 1 if taker else 2
    kind = rows.DRAWING if action == DRAW else rows.TARGETS * from_work + target
    after = position if action == DRAW else play(deal, position, action)
    tops, rest = work_tops(after.work), giver & ~card
    free, stage = deal.piles - count(tops), (count(backdrop.stock) + 5) // 8

    size = note(facts, size, row(rows.ROOM, kind, free, int(giver == card), stage))
    if card:
        size = _card_facts(kind, card, stage, after, backdrop, facts, size)
    bared = waste_top(deal, after.waste) if source == WASTE else top(rest)
    if bared:
        can_move = 2 if bared & wanted(after.home) else int(parents(bared) & tops != 0)
        deepest = backdrop.deepest[index(lowest(bared))] + 0
        size = note(facts, size, row(rows.BARED, kind, can_move, deepest, free))
    if taker:
        size = _target_facts(from_work, card, taker, home, backdrop, facts, size)
    if rest:
        size = note(facts, size, row(rows.SOURCE_SPAN, target, highest(rest) >> 2, count(rest) - 1))
        distances = _distance(top(rest), home), _distance(card, home)
        size = note(facts, size, row(rows.SOURCE_DISTANCE, target, *distances))
    size = _waste_facts(kind, deal, after, backdrop.burying, facts, size)
    return _pile_facts(kind, action, free, after, backdrop.stock, facts, size)
