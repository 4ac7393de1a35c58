"""The facts about the work piles and the foundations, against a backdrop."""

from solitario_env.engine.bits import count, highest, index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.layout import ACES, CARDS, CLUBS, PILES, RANKS, Array, Position, Record
from solitario_env.engine.rules import (
    children,
    higher_in_suit,
    moved,
    parents,
    pile_at,
    taken_by,
    top,
    wanted,
    work_cards,
    work_tops,
)
from solitario_env.engine.runs import fewest_runs
from solitario_env.engine.value import rows
from solitario_env.engine.value.rows import GRADES, note


@inlined
def nearest(grades: Array, cards: int) -> int:
    """The lowest grade among some cards; 0 if there are none."""
    best = GRADES
    while cards:
        best = min(best, grades[index(lowest(cards))])
        cards &= cards - 1
    return best % GRADES


@inlined
def _pile_facts(pile: int, position: Position, backdrop: Record, facts: Array, size: int) -> int:
    deepest = awaited = 0
    cards = pile
    while cards:
        number = index(lowest(cards))
        cards &= cards - 1
        deepest, awaited = (
            max(deepest, backdrop.deepest[number]),
            max(awaited, backdrop.awaited[number]),
        )
        where = (number >> 2) * GRADES + backdrop.deepest[number]
        size = note(facts, size, rows.WORK_CARD + where * GRADES + backdrop.awaited[number])

    top_rank, bottom_rank = lowest(pile) >> 2, highest(pile) >> 2
    ready = pile & wanted(position.home)
    playable = (ready != 0) + (ready & top(pile) != 0)
    size = note(facts, size, rows.PILE_SPAN + (bottom_rank * RANKS + top_rank) * 3 + playable)
    size = note(facts, size, rows.PILE_WAIT + (bottom_rank * GRADES + deepest) * GRADES + awaited)

    below, above = children(top(pile)), parents(1 << highest(pile))
    child = top_rank * GRADES + nearest(backdrop.depth, below & backdrop.waste)
    size = note(facts, size, rows.PILE_TOP + child * 4 + count(below & backdrop.stock))
    child = top_rank * GRADES + nearest(backdrop.depth, below & backdrop.burying)
    at_work = min(count(below & work_cards(position.work)), 2)
    size = note(facts, size, rows.PILE_TAKES + child * 3 + at_work)
    join = 4 + (above & work_cards(position.work) != 0)
    for other in position.work:
        steps = (lowest(other) >> 2) - bottom_rank
        if other and steps > 0:
            join = min(join, 0 if top(other) & above else min(steps, 3))
    size = note(
        facts, size, rows.PILE_JOIN + (bottom_rank * 5 + min(count(pile), 5) - 1) * 6 + join
    )
    parent = bottom_rank * GRADES + nearest(backdrop.depth, above & backdrop.waste)
    return note(facts, size, rows.PILE_BOTTOM + parent * 4 + count(above & backdrop.stock))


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
            size = note(facts, size, rows.DIG + (tied * 8 + runs) * GRADES + backdrop.depth[number])
            size = note(
                facts, size, rows.DIG_RANK + ((number >> 2) * (PILES + 1) + tied) * 8 + runs
            )
    return size


@inlined
def _prospect_facts(position: Position, backdrop: Record, facts: Array, size: int) -> int:
    """What the next draws may do, and how far the top of the waste is from a place."""
    stock, tops, taken = backdrop.stock, work_tops(position.work), taken_by(position.work)
    ready, stage = wanted(position.home), min(count(stock) // 3, 9)
    outs = count(stock & ready) * 8 + min(count(stock & taken & ~ready), 7)
    size = note(facts, size, rows.OUTS + outs * 10 + stage)
    risks = count(stock & higher_in_suit(backdrop.waste) & ~taken)
    size = note(facts, size, rows.RISKS + min(risks, 11) * 10 + stage)
    for depth in range(min(count(position.waste), 4)):
        number = backdrop.order[depth] + 0
        rank = number >> 2
        higher = tops >> 4 * rank + 4
        gap = min(lowest(higher) >> 2, 3) + 1 if higher else 0
        between = parents(1 << number)
        filler = 2 if taken >> number & 1 else between & stock != 0
        size = note(facts, size, rows.REACH + ((depth * RANKS + rank) * 5 + gap) * 3 + filler)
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
def _unwinding_facts(
    deal: Record, position: Position, backdrop: Record, facts: Array, size: int
) -> int:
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
        size = note(facts, size, rows.UNWOUND_CARD + ((number >> 2) * 6 + gap) * 3 + trouble)
        if gap == 5:
            failures, first_failure = failures + 1, first_failure or grade
        else:
            work = moved((one, two, three, four), 1 << number, best & 3)
            if gap > 1:
                gaps, first_gap = gaps + gap - 1, first_gap or grade
    stage = min(count(backdrop.stock) // 3, 9)
    size = note(facts, size, rows.UNWOUND + (min(gaps, 6) * 4 + min(failures, 3)) * 10 + stage)
    return note(facts, size, rows.FIRST_TROUBLE + first_gap * GRADES + first_failure)


@called
def table_facts(deal: Record, position: Position, backdrop: Record, facts: Array, size: int) -> int:
    """Add the facts about the work piles and foundations to the first `size`; return the total."""
    stock, waste, work = backdrop.stock, backdrop.waste, work_cards(position.work)
    for rank in range(RANKS):
        counts = (rank * 5 + count(stock >> 4 * rank & ACES)) * 5 + count(waste >> 4 * rank & ACES)
        size = note(facts, size, rows.RANK_COUNTS + counts * 5 + count(work >> 4 * rank & ACES))
    for suit in range(4):
        height = count(position.home & CLUBS << suit)
        number = index(min(4 * height, CARDS - 4) + suit)
        where = backdrop.depth[number] + (stock >> number & 1) * GRADES
        size = note(facts, size, rows.FOUNDATION + height * 2 * GRADES + where)
    size = _digging_facts(position, backdrop, facts, size)
    size = _prospect_facts(position, backdrop, facts, size)
    size = _unwinding_facts(deal, position, backdrop, facts, size)
    empty = 0
    for place in range(deal.piles):
        pile = pile_at(position.work, place)
        if pile:
            size = _pile_facts(pile, position, backdrop, facts, size)
        else:
            empty += 1
    return note(facts, size, rows.EMPTY_PILES + empty * (CARDS + 1) + count(stock))
