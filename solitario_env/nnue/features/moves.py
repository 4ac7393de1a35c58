"""The features of one legal move: its card, its two piles, and the piles that it leaves behind.

A draw is described by the waste card that it would cover. Nothing looks at the card to be drawn.
"""

from solitario_env.engine.actions import DESTINATION, DRAW, FOUNDATION, SOURCE, WASTE
from solitario_env.engine.card_sets import (
    CardSet,
    children,
    cousins,
    highest_rank,
    lower_in_suit,
    lowest_rank,
    parents,
)
from solitario_env.engine.position import PILES, Position, top, waste_top, work_cards, work_tops
from solitario_env.engine.rules import pile_at, play, taken_by, wanted
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, highest_bit, lsb, members, popcount
from solitario_env.jit.decorators import called, inlined
from solitario_env.nnue.features import move_families as family
from solitario_env.nnue.features.indices import append
from solitario_env.nnue.features.move_families import ABSENT, DRAWING, TARGETS
from solitario_env.nnue.features.pile_bounds import fewest_piles
from solitario_env.nnue.features.stock_and_waste import awaited_by, deepest_of, nearest


@inlined
def _distance(card: CardSet, home: CardSet) -> int:
    """How many cards must reach the foundation before this one."""
    return popcount(lower_in_suit(card) & ~home)


@inlined
def _cover(pile: CardSet, card: CardSet, tops: CardSet) -> int:
    above = pile & card - 1
    if not above:
        return 1
    return 2 * min(popcount(above), 4) + (parents(highest_bit(above)) & tops == 0)


@inlined
def _stock_bucket(summary: Record) -> int:
    return (popcount(summary.stock) + 5) // 8


@inlined
def _card_features(
    kind: int, card: CardSet, after: Position, summary: Record, out: Array, size: int
) -> int:
    stock, below, distance = summary.stock, children(card), _distance(card, after.home)
    deepest, awaited = deepest_of(summary, lsb(card)), awaited_by(summary, lsb(card))
    size = append(out, size, family.CARD_DEPTH, kind, lowest_rank(card), deepest)
    size = append(out, size, family.CARD_WAIT, kind, deepest, awaited)
    size = append(out, size, family.CARD_DISTANCE, kind, distance, _stock_bucket(summary))
    child = nearest(summary, below & summary.burying)
    size = append(out, size, family.CARD_CHILDREN, kind, popcount(below & stock), child)
    in_need = popcount(below & ~after.home & ~wanted(after.home))
    rivals = popcount(cousins(card) & work_cards(after.work))
    return append(
        out, size, family.CARD_KIN, kind, in_need, popcount(parents(card) & stock), rivals
    )


@inlined
def _target_features(
    from_work: int,
    card: CardSet,
    pile: CardSet,
    home: CardSet,
    summary: Record,
    out: Array,
    size: int,
) -> int:
    """Whether the card will be in the way of the pile that it is put on."""
    deepest = awaited = 0
    for number in members(pile):
        deepest = max(deepest, deepest_of(summary, number))
        awaited = max(awaited, awaited_by(summary, number))
    size = append(out, size, family.TARGET_SPAN, from_work, highest_rank(pile), popcount(pile) - 1)
    size = append(
        out, size, family.TARGET_DEPTH, from_work, deepest, deepest_of(summary, lsb(card))
    )
    size = append(out, size, family.TARGET_WAIT, from_work, awaited, awaited_by(summary, lsb(card)))
    distances = _distance(top(pile), home), _distance(card, home)
    return append(out, size, family.TARGET_DISTANCE, from_work, *distances)


@inlined
def _waste_features(
    kind: int, deal: Record, after: Position, burying: CardSet, out: Array, size: int
) -> int:
    """How near each of the top three waste cards is to a place."""
    tops, ready, held = work_tops(after.work), wanted(after.home), work_cards(after.work)
    empty, needed, spots = deal.piles - popcount(tops), fewest_piles(held), after.waste
    for depth in range(min(popcount(spots), 3)):
        card = waste_top(deal, spots)
        spots ^= highest_bit(spots)
        cover = 0 if card & ready else ABSENT
        for pile in after.work:
            if pile & parents(card):
                cover = min(cover, _cover(pile, pile & parents(card), tops))
        held |= card & ~ready
        needed_with_it = fewest_piles(held)
        buries, fits = popcount(card & burying), as_int(needed_with_it <= deal.piles)
        size = append(out, size, family.WASTE_PLACE, depth, buries, fits, cover, empty)
        if not depth:
            size = append(out, size, family.WASTE_TOP, kind, cover, empty)
            change = max(needed_with_it - needed + 1, 0)
            size = append(out, size, family.PILES_NEEDED, kind, popcount(tops), needed, change)
    return size


@inlined
def _pile_features(
    kind: int, action: int, empty: int, after: Position, stock: CardSet, out: Array, size: int
) -> int:
    """Which piles could be joined, which hold a wanted card, and what their tops take."""
    tops, ready = work_tops(after.work), wanted(after.home)
    target = kind % TARGETS if SOURCE[action] < PILES else 0
    for place in range(PILES):
        pile = pile_at(after.work, place)
        if not pile:
            continue
        role = (place == SOURCE[action]) + 2 * (place == DESTINATION[action])
        above = parents(highest_bit(pile))
        if above & work_cards(after.work):
            cards = popcount(pile) if above & tops else 0
            size = append(out, size, family.JOIN, target, role, cards, empty)
        if pile & ready:
            cover = _cover(pile, top(pile & ready), tops)
            size = append(out, size, family.READY, target, role, cover, empty)
    return append(out, size, family.TAKES, kind, popcount(taken_by(after.work) & stock), empty)


@called
def move_features(
    deal: Record, position: Position, action: int, summary: Record, out: Array, size: int
) -> int:
    """Add the features of a legal action to the first `size`, and return the total."""
    source, destination, home = SOURCE[action], DESTINATION[action], position.home
    giver, taker = pile_at(position.work, source), pile_at(position.work, destination)
    card, from_work = top(giver) or waste_top(deal, position.waste), as_int(source < PILES)
    target = 0 if destination == FOUNDATION else 1 if taker else 2
    kind = DRAWING if action == DRAW else TARGETS * from_work + target
    after = position if action == DRAW else play(deal, position, action)
    tops, rest = work_tops(after.work), giver & ~card
    empty = deal.piles - popcount(tops)

    size = append(
        out, size, family.ROOM, kind, empty, as_int(giver == card), _stock_bucket(summary)
    )
    if card:
        size = _card_features(kind, card, after, summary, out, size)
    bared = waste_top(deal, after.waste) if source == WASTE else top(rest)
    if bared:
        can_move = 2 if bared & wanted(after.home) else as_int(parents(bared) & tops != 0)
        size = append(
            out, size, family.BARED, kind, can_move, deepest_of(summary, lsb(bared)), empty
        )
    if taker:
        size = _target_features(from_work, card, taker, home, summary, out, size)
    if rest:
        size = append(out, size, family.SOURCE_SPAN, target, highest_rank(rest), popcount(rest) - 1)
        distances = _distance(top(rest), home), _distance(card, home)
        size = append(out, size, family.SOURCE_DISTANCE, target, *distances)
    size = _waste_features(kind, deal, after, summary.burying, out, size)
    return _pile_features(kind, action, empty, after, summary.stock, out, size)
