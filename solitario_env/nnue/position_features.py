"""The features of a position, which both `ppo` and the value network read.

None names a suit or a pile, so what is learned about one holds for all. `docs/features.md` says
what each family means.
"""

import numpy as np

from solitario_env.engine.position import (
    CARDS,
    CLUBS,
    PILES,
    RANKS,
    SUITS,
    CardNumber,
    CardSet,
    Position,
    Work,
    any_by_rank,
    card_at,
    children,
    count_by_rank,
    count_of_rank,
    cousins,
    higher_in_suit,
    highest_rank,
    lower_in_suit,
    lowest_rank,
    parents,
    rank_of,
    suit_cards,
    suit_of,
    top,
    work_cards,
    work_tops,
)
from solitario_env.engine.rules import moved, pile_at, taken_by, wanted
from solitario_env.jit import Array, Record, called, inlined, record_type
from solitario_env.jit.bits import (
    as_int,
    has,
    highest_bit,
    index,
    lsb,
    members,
    msb_or_zero,
    popcount,
)
from solitario_env.nnue.families import FeatureSet, append

POSITION_FEATURES = FeatureSet("positions 1")
_family = POSITION_FEATURES.family

#: Depths in the waste are grouped into grades 1 to 7; 0 stands for "not in the waste".
GRADES = 8

SIZES = _family(stock_size=CARDS + 1, waste_thirds=8)
WASTE_DEPTH = _family(rank=RANKS, buried=3, depth=GRADES)
WASTE_WAIT = _family(rank=RANKS, buries=2, awaited=GRADES)
WASTE_NEIGHBOUR = _family(rank=RANKS, buries=2, neighbour_buries=2, rank_step=6)
BURYING_PARENTS = _family(rank=RANKS, parents_not_beneath=4, held_parents=3, held_cousins=3)
BURYING_SPAN = _family(rank=RANKS, deepest=GRADES, parents_in_stock=4)
PRESSURE = _family(piles_for_drawn=8, piles_for_all=8, piles_with_fillers=4)
PRESSURE_DEPTH = _family(piles_for_drawn=8, depth=GRADES, stock_eighths=4)
STOCK_CARD = _family(rank=RANKS, deepest=GRADES, awaited=GRADES)
RANK_COUNTS = _family(rank=RANKS, in_stock=5, in_waste=5, in_work=5)
WORK_CARD = _family(rank=RANKS, deepest=GRADES, awaited=GRADES)
PILE_SPAN = _family(bottom_rank=RANKS, top_rank=RANKS, wanted_card=3)
PILE_WAIT = _family(bottom_rank=RANKS, deepest=GRADES, awaited=GRADES)
PILE_TOP = _family(top_rank=RANKS, nearest_child=GRADES, children_in_stock=4)
PILE_TAKES = _family(top_rank=RANKS, nearest_burying_child=GRADES, children_in_work=3)
PILE_BOTTOM = _family(bottom_rank=RANKS, nearest_parent=GRADES, parents_in_stock=4)
FOUNDATION = _family(height=RANKS + 1, next_in_stock=2, next_depth=GRADES)
EMPTY_PILES = _family(empty=PILES + 1, stock_size=CARDS + 1)
WASTE_KIN = _family(rank=RANKS, buries=2, parents_above=4, children_beneath=4)
HELD_RANK = _family(rank=RANKS, held=4, held_one_higher=4, held_and_drawn=3)
HELD_COUNT = _family(held_and_drawn=16, stock_halves=CARDS // 2 + 1)
DIG = _family(piles_tied=PILES + 1, piles_needed=8, depth=GRADES)
DIG_RANK = _family(rank=RANKS, piles_tied=PILES + 1, piles_needed=8)
OUTS = _family(to_foundation=5, to_work=8, stock_thirds=10)
RISKS = _family(cards=12, stock_thirds=10)
REACH = _family(depth=4, rank=RANKS, ranks_up_to_a_top=5, parent=3)
PILE_JOIN = _family(bottom_rank=RANKS, size=5, distance=6)
UNWOUND_CARD = _family(rank=RANKS, gap=6, earlier_trouble=3)
UNWOUND = _family(gaps=7, failures=4, stock_thirds=10)
FIRST_TROUBLE = _family(first_gap=GRADES, first_failure=GRADES)

_MOST_OF_STOCK_AND_WASTE = 2 + 8 * CARDS + RANKS
_MOST_OF_TABLEAU = RANKS + 2 * CARDS + 6 * PILES + 3 * SUITS + 9
#: No position has more features than this.
MOST_FEATURES = _MOST_OF_STOCK_AND_WASTE + _MOST_OF_TABLEAU


# How many work piles a set of cards needs, if it may be arranged at will.
#
# The features describe positions by these bounds, and the solver's relaxation prunes by them.


@inlined
def _subtract_nibbles(left: int, right: int) -> int:
    """`max(left - right, 0)` in each nibble, for nibbles up to 7."""
    difference = (left | 8 * CLUBS) - right  # a nibble keeps its 8 unless it went below zero
    return difference & (difference >> 3 & CLUBS) * 7


@inlined
def _sum_of_nibbles(nibbles: int) -> int:
    """The sum of nibbles that are each at most 7."""
    ones, twos, fours = nibbles & CLUBS, nibbles & 2 * CLUBS, nibbles & 4 * CLUBS
    return popcount(ones) + 2 * popcount(twos) + 4 * popcount(fours)


@inlined
def fewest_piles(cards: CardSet) -> int:
    """The fewest work piles that can hold exactly these cards.

    A card begins a pile unless it has a parent to lie on. Two neighbouring ranks pair up as far
    as their counts allow, except when each has just one card and those share a suit.
    """
    counts = count_by_rank(cards)
    unpaired = _sum_of_nibbles(_subtract_nibbles(counts, counts >> SUITS))
    not_single = counts ^ CLUBS
    unlike_next_rank = cards ^ cards >> SUITS
    return unpaired + popcount(~any_by_rank(not_single | unlike_next_rank) & CLUBS)


@inlined
def fewest_piles_with(cards: CardSet, fillers: CardSet) -> int:
    """A lower bound on the piles that hold `cards`, if any of `fillers` may join them."""
    piles = open_piles = 0
    for rank in range(RANKS - 1, -1, -1):
        needed = count_of_rank(cards, rank)
        piles += max(needed - open_piles, 0)
        open_piles = min(max(needed, open_piles), count_of_rank(cards | fillers, rank))
    return piles


# The features of the stock and the waste. None of them depends on the stock's order.
#
# They stay the same while only work cards move, and so does the summary that they leave behind,
# from which the features of the tableau and of moves are worked out.


_DEPTH_GRADE = np.searchsorted([1, 2, 3, 5, 8, 12], np.arange(CARDS), side="right") + 1
_SAME_SUIT = 5  # a rank step of its own, beside -2 to 2

SUMMARY = record_type(
    stock="i8",  # sets of cards
    waste="i8",
    burying="i8",  # the waste cards that lie above a lower card of their suit
    held=("i8", SUITS),  # by suit: the drawn cards that must be held to dig to its lowest
    waiting=("i8", CARDS),  # by depth: the cards that wait for one below that depth
    order=("u1", CARDS),  # by depth: the card
    depth=("u1", CARDS),  # by card, as are the rest: see the functions below
    deepest=("u1", CARDS),
    awaited=("u1", CARDS),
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
    summary.stock = stock
    summary.waste = waste
    summary.burying = 0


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
    card = 1 << number
    rank = rank_of(number)
    buried = popcount(lower_in_suit(card) & beneath)
    size = append(out, size, WASTE_DEPTH, rank, buried, depth_of(summary, number))
    size = append(out, size, WASTE_WAIT, rank, buried, awaited_by(summary, number))
    if under:
        step = min(max(rank_of(lsb(under)) - rank, -2), 2) + 2
        step = step if suit_of(lsb(under)) != suit_of(number) else _SAME_SUIT
        under_buries = as_int(under & summary.burying != 0)
        size = append(out, size, WASTE_NEIGHBOUR, rank, buried, under_buries, step)
    free = parents(card) & ~beneath
    if buried:
        summary.burying |= card
        company = popcount(free & held), popcount(cousins(card) & held)
        size = append(out, size, BURYING_PARENTS, rank, popcount(free), *company)
        to_come = popcount(free & summary.stock)
        size = append(out, size, BURYING_SPAN, rank, deepest_of(summary, number), to_come)
    kin = popcount(free & summary.waste), popcount(children(card) & beneath)
    return append(out, size, WASTE_KIN, rank, buried, *kin)


@inlined
def append_sizes(out: Array, size: int, deal: Record, position: Position) -> int:
    stock_size = deal.spots - position.drawn
    waste_size = popcount(position.waste)
    return append(out, size, SIZES, stock_size, waste_size // 3)


@called
def stock_and_waste_features(deal: Record, position: Position, summary: Record, out: Array) -> int:
    """Fill in `summary`, list the features in `out`, and return how many there are."""
    _locate_cards(deal, position, summary)
    stock = summary.stock
    stock_size = popcount(summary.stock)
    size = append_sizes(out, 0, deal, position)

    # Walk up the waste. To dig down to the cards `beneath`, the work piles must hold every other
    # card that waits for one of them, unless it is still in the stock.
    beneath = held = under = most_held = 0
    above = popcount(position.waste)
    for spot in members(position.waste):
        number = card_at(deal, spot)
        above -= 1
        size = _waste_card_features(number, under, beneath, held, summary, out, size)
        summary.order[index(above)], summary.waiting[index(above)] = number, held
        under = 1 << number
        beneath |= under
        held = higher_in_suit(beneath) & ~beneath & deal.deck
        if not under & summary.burying:
            summary.held[suit_of(number)] = held & ~stock
            most_held = held if popcount(held) > popcount(most_held) else most_held
            piles = fewest_piles(held & ~stock)
            depth = depth_of(summary, number)
            filled = max(fewest_piles_with(held, deal.deck & ~beneath) - 2, 0)
            size = append(out, size, PRESSURE, piles, fewest_piles(held), filled)
            size = append(out, size, PRESSURE_DEPTH, piles, depth, stock_size // 8)

    drawn = most_held & ~stock
    size = append(out, size, HELD_COUNT, popcount(drawn), stock_size // 2)
    for rank in range(1, RANKS):
        counts = count_of_rank(most_held, rank), count_of_rank(most_held, rank + 1)
        size = append(out, size, HELD_RANK, rank, *counts, count_of_rank(drawn, rank))
    for number in members(stock):
        waits = deepest_of(summary, number), awaited_by(summary, number)
        size = append(out, size, STOCK_CARD, rank_of(number), *waits)
    return size


# The features of the work piles and the foundations, given a summary of the stock and the waste.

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
        deepest = deepest_of(summary, number)
        awaited = awaited_by(summary, number)
        pile_deepest, pile_awaited = max(pile_deepest, deepest), max(pile_awaited, awaited)
        size = append(out, size, WORK_CARD, rank_of(number), deepest, awaited)

    top_rank = lowest_rank(pile)
    bottom_rank = highest_rank(pile)
    ready = pile & wanted(position.home)
    playable = (ready != 0) + (ready & top(pile) != 0)
    size = append(out, size, PILE_SPAN, bottom_rank, top_rank, playable)
    size = append(out, size, PILE_WAIT, bottom_rank, pile_deepest, pile_awaited)

    below = children(top(pile))
    above = parents(highest_bit(pile))
    child = nearest(summary, below & summary.waste)
    to_come = popcount(below & summary.stock)
    size = append(out, size, PILE_TOP, top_rank, child, to_come)
    child = nearest(summary, below & summary.burying)
    in_work = below & work_cards(position.work)
    size = append(out, size, PILE_TAKES, top_rank, child, popcount(in_work))
    distance = _join_distance(pile, position.work)
    size = append(out, size, PILE_JOIN, bottom_rank, popcount(pile) - 1, distance)
    parent = nearest(summary, above & summary.waste)
    to_come = popcount(above & summary.stock)
    return append(out, size, PILE_BOTTOM, bottom_rank, parent, to_come)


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
            size = append(out, size, DIG, tied, needed, depth_of(summary, lsb(target)))
            size = append(out, size, DIG_RANK, lowest_rank(target), tied, needed)
    return size


@inlined
def _prospect_features(position: Position, summary: Record, out: Array, size: int) -> int:
    """What the next draws may do, and how far the top of the waste is from a place."""
    stock = summary.stock
    tops = work_tops(position.work)
    taken = taken_by(position.work)
    ready = wanted(position.home)
    thirds = popcount(stock) // 3
    outs = popcount(stock & ready), popcount(stock & taken & ~ready)
    size = append(out, size, OUTS, *outs, thirds)
    risks = popcount(stock & higher_in_suit(summary.waste) & ~taken)
    size = append(out, size, RISKS, risks, thirds)
    for depth in range(min(popcount(position.waste), 4)):
        number = as_int(summary.order[depth])
        higher = tops >> SUITS * (rank_of(number) + 1)
        gap = lowest_rank(higher) + 1 if higher else 0
        parent = 2 if has(taken, number) else as_int(parents(1 << number) & stock != 0)
        size = append(out, size, REACH, depth, rank_of(number), gap, parent)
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
    work = position.work
    left = summary.burying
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
        size = append(out, size, UNWOUND_CARD, rank_of(number), gap, trouble)
        if gap == _NO_PLACE:
            failures += 1
            first_failure = first_failure or depth_of(summary, number)
        else:
            work = moved(staying, 1 << number, place)
            if gap > 1:
                gaps += gap - 1
                first_gap = first_gap or depth_of(summary, number)
    size = append(out, size, UNWOUND, gaps, failures, popcount(summary.stock) // 3)
    return append(out, size, FIRST_TROUBLE, first_gap, first_failure)


@called
def tableau_features(
    deal: Record, position: Position, summary: Record, out: Array, size: int
) -> int:
    """Add the features of the work piles and foundations to the first `size`; return the total."""
    stock = summary.stock
    waste = summary.waste
    work = work_cards(position.work)
    for rank in range(RANKS):
        counts = count_of_rank(stock, rank), count_of_rank(waste, rank), count_of_rank(work, rank)
        size = append(out, size, RANK_COUNTS, rank, *counts)
    for suit in range(SUITS):
        height = popcount(position.home & suit_cards(suit))
        number = SUITS * min(height, RANKS - 1) + suit
        place = has(stock, number), depth_of(summary, number)
        size = append(out, size, FOUNDATION, height, *place)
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
    return append(out, size, EMPTY_PILES, empty, popcount(stock))
