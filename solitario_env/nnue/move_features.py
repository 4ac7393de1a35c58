"""The features of a move, which `ppo` reads. `docs/features.md` says what each family means.

They describe its card, its two piles, and the piles that it leaves behind.

A draw is described by the waste card that it would cover. Nothing looks at the card to be drawn.
"""

from solitario_env.engine.position import (
    PILES,
    RANKS,
    CardSet,
    Position,
    children,
    cousins,
    highest_rank,
    lower_in_suit,
    lowest_rank,
    parents,
    top,
    waste_top,
    work_cards,
    work_tops,
)
from solitario_env.engine.rules import (
    DESTINATION,
    DRAW,
    FOUNDATION,
    SOURCE,
    WASTE,
    pile_at,
    play,
    taken_by,
    wanted,
)
from solitario_env.jit import Array, Record, called, inlined
from solitario_env.jit.bits import as_int, highest_bit, lsb, members, popcount
from solitario_env.nnue.families import FeatureSet, append
from solitario_env.nnue.position_features import (
    GRADES,
    awaited_by,
    deepest_of,
    fewest_piles,
    nearest,
)

MOVE_FEATURES = FeatureSet("moves 1")
_family = MOVE_FEATURES.family

# A move's kind is its source (the waste or a work pile) with its target; or else it is the draw.
TARGETS = 3  # a foundation, a card, an empty pile
DRAWING = 2 * TARGETS
KINDS = DRAWING + 1
# A card's cover is 1 on top; else twice the cards on it, up to 4, and 1 if those have no place.
ABSENT = 10
COVERS = ABSENT + 1
_ROLES = 3  # a pile is the move's source (1), its target (2) or neither (0)

ROOM = _family(kind=KINDS, empty=PILES + 1, empties_one=2, stock_bucket=5)
CARD_DEPTH = _family(kind=KINDS, rank=RANKS, deepest=GRADES)
CARD_WAIT = _family(kind=KINDS, deepest=GRADES, awaited=GRADES)
CARD_DISTANCE = _family(kind=KINDS, distance=RANKS, stock_bucket=5)
CARD_CHILDREN = _family(kind=KINDS, children_in_stock=4, nearest_burying_child=GRADES)
CARD_KIN = _family(kind=KINDS, children_in_need=4, parents_in_stock=4, cousins_in_work=4)
BARED = _family(kind=KINDS, can_move=3, deepest=GRADES, empty=2)
TARGET_SPAN = _family(from_work=2, bottom_rank=RANKS, size=5)
TARGET_DEPTH = _family(from_work=2, pile_deepest=GRADES, card_deepest=GRADES)
TARGET_WAIT = _family(from_work=2, pile_awaited=GRADES, card_awaited=GRADES)
TARGET_DISTANCE = _family(from_work=2, top_distance=6, card_distance=4)
SOURCE_SPAN = _family(target=TARGETS, bottom_rank=RANKS, size=5)
SOURCE_DISTANCE = _family(target=TARGETS, top_distance=6, card_distance=4)
WASTE_PLACE = _family(depth=3, buries=2, piles_can_hold_it=2, parent_cover=COVERS, empty=3)
WASTE_TOP = _family(kind=KINDS, parent_cover=COVERS, empty=3)
PILES_NEEDED = _family(kind=KINDS, used=PILES + 1, needed=PILES + 1, change_with_waste_top=3)
JOIN = _family(target=TARGETS, role=_ROLES, size=6, empty=3)
READY = _family(target=TARGETS, role=_ROLES, cover=COVERS, empty=3)
TAKES = _family(kind=KINDS, stock_cards=8, empty=3)

#: One from each family, and more for the further piles and waste cards.
MOST_MOVE_FEATURES = len(MOVE_FEATURES.families) + 2 * PILES + 1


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
    stock = summary.stock
    below = children(card)
    distance = _distance(card, after.home)
    deepest = deepest_of(summary, lsb(card))
    awaited = awaited_by(summary, lsb(card))
    size = append(out, size, CARD_DEPTH, kind, lowest_rank(card), deepest)
    size = append(out, size, CARD_WAIT, kind, deepest, awaited)
    size = append(out, size, CARD_DISTANCE, kind, distance, _stock_bucket(summary))
    child = nearest(summary, below & summary.burying)
    size = append(out, size, CARD_CHILDREN, kind, popcount(below & stock), child)
    in_need = popcount(below & ~after.home & ~wanted(after.home))
    rivals = popcount(cousins(card) & work_cards(after.work))
    return append(out, size, CARD_KIN, kind, in_need, popcount(parents(card) & stock), rivals)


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
    size = append(out, size, TARGET_SPAN, from_work, highest_rank(pile), popcount(pile) - 1)
    size = append(out, size, TARGET_DEPTH, from_work, deepest, deepest_of(summary, lsb(card)))
    size = append(out, size, TARGET_WAIT, from_work, awaited, awaited_by(summary, lsb(card)))
    distances = _distance(top(pile), home), _distance(card, home)
    return append(out, size, TARGET_DISTANCE, from_work, *distances)


@inlined
def _waste_features(
    kind: int, deal: Record, after: Position, burying: CardSet, out: Array, size: int
) -> int:
    """How near each of the top three waste cards is to a place."""
    tops = work_tops(after.work)
    ready = wanted(after.home)
    held = work_cards(after.work)
    empty = deal.piles - popcount(tops)
    needed = fewest_piles(held)
    spots = after.waste
    for depth in range(min(popcount(spots), 3)):
        card = waste_top(deal, spots)
        spots ^= highest_bit(spots)
        cover = 0 if card & ready else ABSENT
        for pile in after.work:
            if pile & parents(card):
                cover = min(cover, _cover(pile, pile & parents(card), tops))
        held |= card & ~ready
        needed_with_it = fewest_piles(held)
        buries = popcount(card & burying)
        fits = as_int(needed_with_it <= deal.piles)
        size = append(out, size, WASTE_PLACE, depth, buries, fits, cover, empty)
        if not depth:
            size = append(out, size, WASTE_TOP, kind, cover, empty)
            change = max(needed_with_it - needed + 1, 0)
            size = append(out, size, PILES_NEEDED, kind, popcount(tops), needed, change)
    return size


@inlined
def _pile_features(
    kind: int, action: int, empty: int, after: Position, stock: CardSet, out: Array, size: int
) -> int:
    """Which piles could be joined, which hold a wanted card, and what their tops take."""
    tops = work_tops(after.work)
    ready = wanted(after.home)
    target = kind % TARGETS if SOURCE[action] < PILES else 0
    for place in range(PILES):
        pile = pile_at(after.work, place)
        if not pile:
            continue
        role = (place == SOURCE[action]) + 2 * (place == DESTINATION[action])
        above = parents(highest_bit(pile))
        if above & work_cards(after.work):
            cards = popcount(pile) if above & tops else 0
            size = append(out, size, JOIN, target, role, cards, empty)
        if pile & ready:
            cover = _cover(pile, top(pile & ready), tops)
            size = append(out, size, READY, target, role, cover, empty)
    return append(out, size, TAKES, kind, popcount(taken_by(after.work) & stock), empty)


@called
def move_features(
    deal: Record, position: Position, action: int, summary: Record, out: Array, size: int
) -> int:
    """Add the features of a legal action to the first `size`, and return the total."""
    source = SOURCE[action]
    destination = DESTINATION[action]
    home = position.home
    giver, taker = pile_at(position.work, source), pile_at(position.work, destination)
    card = top(giver) or waste_top(deal, position.waste)
    from_work = as_int(source < PILES)
    target = 0 if destination == FOUNDATION else 1 if taker else 2
    kind = DRAWING if action == DRAW else TARGETS * from_work + target
    after = position if action == DRAW else play(deal, position, action)
    tops = work_tops(after.work)
    rest = giver & ~card
    empty = deal.piles - popcount(tops)

    size = append(out, size, ROOM, kind, empty, as_int(giver == card), _stock_bucket(summary))
    if card:
        size = _card_features(kind, card, after, summary, out, size)
    bared = waste_top(deal, after.waste) if source == WASTE else top(rest)
    if bared:
        can_move = 2 if bared & wanted(after.home) else as_int(parents(bared) & tops != 0)
        size = append(out, size, BARED, kind, can_move, deepest_of(summary, lsb(bared)), empty)
    if taker:
        size = _target_features(from_work, card, taker, home, summary, out, size)
    if rest:
        size = append(out, size, SOURCE_SPAN, target, highest_rank(rest), popcount(rest) - 1)
        distances = _distance(top(rest), home), _distance(card, home)
        size = append(out, size, SOURCE_DISTANCE, target, *distances)
    size = _waste_features(kind, deal, after, summary.burying, out, size)
    return _pile_features(kind, action, empty, after, summary.stock, out, size)
