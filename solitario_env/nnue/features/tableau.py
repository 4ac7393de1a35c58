"""The features of the work piles and the foundations, given a summary of the stock and waste."""

from solitario_env.engine.card_sets import (
    CARDS,
    RANKS,
    SUITS,
    CardNumber,
    CardSet,
    children,
    count_of_rank,
    higher_in_suit,
    highest_rank,
    lowest_rank,
    parents,
    rank_of,
    suit_cards,
    suit_of,
)
from solitario_env.engine.position import PILES, Position, Work, top, work_cards, work_tops
from solitario_env.engine.rules import moved, pile_at, taken_by, wanted
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, has, highest_bit, lsb, members, msb_or_zero, popcount
from solitario_env.jit.decorators import called, inlined
from solitario_env.nnue.features import position_families as family
from solitario_env.nnue.features.indices import append
from solitario_env.nnue.features.pile_bounds import fewest_piles
from solitario_env.nnue.features.stock_and_waste import awaited_by, deepest_of, depth_of, nearest

_NO_PLACE = 5


@inlined
def _join_distance(pile: CardSet, work: Work) -> int:
    """0 if the pile's bottom fits on a top; the ranks up to a top, to 3; or else 4 or 5."""
    above = parents(highest_bit(pile))
    distance = 4 + (above & work_cards(work) != 0)
    for other in work:
        steps = lowest_rank(other) - highest_rank(pile)
        if other and steps > 0:
            distance = min(distance, 0 if top(other) & above else min(steps, 3))
    return distance


@inlined
def _pile_features(
    pile: CardSet, position: Position, summary: Record, out: Array, size: int
) -> int:
    pile_deepest = pile_awaited = 0
    for number in members(pile):
        deepest, awaited = deepest_of(summary, number), awaited_by(summary, number)
        pile_deepest, pile_awaited = max(pile_deepest, deepest), max(pile_awaited, awaited)
        size = append(out, size, family.WORK_CARD, rank_of(number), deepest, awaited)

    top_rank, bottom_rank = lowest_rank(pile), highest_rank(pile)
    ready = pile & wanted(position.home)
    playable = (ready != 0) + (ready & top(pile) != 0)
    size = append(out, size, family.PILE_SPAN, bottom_rank, top_rank, playable)
    size = append(out, size, family.PILE_WAIT, bottom_rank, pile_deepest, pile_awaited)

    below, above = children(top(pile)), parents(highest_bit(pile))
    child, to_come = nearest(summary, below & summary.waste), popcount(below & summary.stock)
    size = append(out, size, family.PILE_TOP, top_rank, child, to_come)
    child, in_work = nearest(summary, below & summary.burying), below & work_cards(position.work)
    size = append(out, size, family.PILE_TAKES, top_rank, child, popcount(in_work))
    distance = _join_distance(pile, position.work)
    size = append(out, size, family.PILE_JOIN, bottom_rank, popcount(pile) - 1, distance)
    parent, to_come = nearest(summary, above & summary.waste), popcount(above & summary.stock)
    return append(out, size, family.PILE_BOTTOM, bottom_rank, parent, to_come)


@inlined
def _pinned(pile: CardSet, held: CardSet) -> CardSet:
    """The pile's uppermost held card and all that lies under it, which it keeps in place."""
    return pile & -top(pile & held)


@inlined
def _digging_features(position: Position, summary: Record, out: Array, size: int) -> int:
    """How the work piles stand up to digging for each suit's lowest card in the waste."""
    for suit in range(SUITS):
        target = summary.waste & suit_cards(suit)
        if target:
            held = staying = summary.held[suit]
            tied = 0
            for pile in position.work:
                staying |= _pinned(pile, held)
                tied += pile & held != 0
            needed = fewest_piles(staying)
            size = append(out, size, family.DIG, tied, needed, depth_of(summary, lsb(target)))
            size = append(out, size, family.DIG_RANK, lowest_rank(target), tied, needed)
    return size


@inlined
def _prospect_features(position: Position, summary: Record, out: Array, size: int) -> int:
    """What the next draws may do, and how far the top of the waste is from a place."""
    stock, tops, taken = summary.stock, work_tops(position.work), taken_by(position.work)
    ready, thirds = wanted(position.home), popcount(stock) // 3
    outs = popcount(stock & ready), popcount(stock & taken & ~ready)
    size = append(out, size, family.OUTS, *outs, thirds)
    risks = popcount(stock & higher_in_suit(summary.waste) & ~taken)
    size = append(out, size, family.RISKS, risks, thirds)
    for depth in range(min(popcount(position.waste), 4)):
        number = as_int(summary.order[depth])
        higher = tops >> SUITS * (rank_of(number) + 1)
        gap = lowest_rank(higher) + 1 if higher else 0
        parent = 2 if has(taken, number) else as_int(parents(1 << number) & stock != 0)
        size = append(out, size, family.REACH, depth, rank_of(number), gap, parent)
    return size


@inlined
def _gap(pile: CardSet, number: CardNumber, exists: bool) -> int:
    """How well a pile takes a card: 0 as it is, 1 if empty, else 1 + the ranks between."""
    if not pile:
        return 1 if exists else _NO_PLACE
    steps = lowest_rank(pile) - rank_of(number)
    if steps == 1:
        return 0 if suit_of(lsb(pile)) != suit_of(number) else 2
    return min(steps + 1, 4) if steps > 1 else _NO_PLACE


@inlined
def _preference(work: Work, place: int, number: CardNumber, piles: int) -> int:
    """The gap, the bottom card and the place, packed so that the least is the best pile."""
    return _gap(work[place], number, place < piles) << 8 | msb_or_zero(work[place]) << 2 | place


@inlined
def _best_pile(work: Work, number: CardNumber, piles: int) -> tuple[int, int]:
    """The gap and the place of the pile that suits a card best."""
    best = min(
        _preference(work, 0, number, piles),
        _preference(work, 1, number, piles),
        _preference(work, 2, number, piles),
        _preference(work, 3, number, piles),
    )
    return best >> 8, best & PILES - 1


@inlined
def _unwinding_features(
    deal: Record, position: Position, summary: Record, out: Array, size: int
) -> int:
    """A dry run down the waste, as if the stock gave any card when it is needed.

    Each burying card takes the pile that suits it best. All other cards go to their foundations.
    """
    work, left = position.work, summary.burying
    gaps = failures = first_gap = first_failure = 0
    for depth in range(CARDS):
        if not left:
            break
        number = as_int(summary.order[depth])
        if not has(left, number):
            continue
        left ^= 1 << number
        waiting = summary.waiting[depth]
        one, two = _pinned(work[0], waiting), _pinned(work[1], waiting)
        staying = one, two, _pinned(work[2], waiting), _pinned(work[3], waiting)
        gap, place = _best_pile(staying, number, deal.piles)
        trouble = 2 if failures else min(gaps, 1)
        size = append(out, size, family.UNWOUND_CARD, rank_of(number), gap, trouble)
        if gap == _NO_PLACE:
            failures, first_failure = failures + 1, first_failure or depth_of(summary, number)
        else:
            work = moved(staying, 1 << number, place)
            if gap > 1:
                gaps, first_gap = gaps + gap - 1, first_gap or depth_of(summary, number)
    size = append(out, size, family.UNWOUND, gaps, failures, popcount(summary.stock) // 3)
    return append(out, size, family.FIRST_TROUBLE, first_gap, first_failure)


@called
def tableau_features(
    deal: Record, position: Position, summary: Record, out: Array, size: int
) -> int:
    """Add the features of the work piles and foundations to the first `size`; return the total."""
    stock, waste, work = summary.stock, summary.waste, work_cards(position.work)
    for rank in range(RANKS):
        counts = count_of_rank(stock, rank), count_of_rank(waste, rank), count_of_rank(work, rank)
        size = append(out, size, family.RANK_COUNTS, rank, *counts)
    for suit in range(SUITS):
        height = popcount(position.home & suit_cards(suit))
        number = SUITS * min(height, RANKS - 1) + suit
        place = has(stock, number), depth_of(summary, number)
        size = append(out, size, family.FOUNDATION, height, *place)
    size = _digging_features(position, summary, out, size)
    size = _prospect_features(position, summary, out, size)
    size = _unwinding_features(deal, position, summary, out, size)
    empty = 0
    for pile_number in range(deal.piles):
        pile = pile_at(position.work, pile_number)
        if pile:
            size = _pile_features(pile, position, summary, out, size)
        else:
            empty += 1
    return append(out, size, family.EMPTY_PILES, empty, popcount(stock))
