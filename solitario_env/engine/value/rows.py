"""A position as a short list of true facts, each the number of a row of weights.

No fact names a suit or a pile, so what is learned about one holds for all. Facts about the waste
and the stock form a *backdrop*, which stays the same while only work cards move.
"""

from math import prod

from solitario_env.engine.bits import index
from solitario_env.engine.compiling import inlined
from solitario_env.engine.layout import CARDS, PILES, RANKS, Array

_starts = [0]


def _family(*sizes: int) -> int:
    """Reserve a row for each combination of values, and return the first."""
    _starts.append(_starts[-1] + prod(sizes))
    return _starts[-2]


# Depths in the waste are grouped into grades 1 to 7; 0 is "none".
GRADES = 8

SIZES = _family(CARDS + 1, 8)  # stock size, waste size
WASTE_DEPTH = _family(RANKS, 3, GRADES)  # rank, cards of its suit that it buries, depth
WASTE_WAIT = _family(RANKS, 2, GRADES)  # rank, buries any, lower cards in the stock
WASTE_NEIGHBOUR = _family(RANKS, 4, 6)  # rank, which of two neighbours bury, their rank step
BURYING_PARENTS = _family(RANKS, 4, 3, 3)  # rank, parents not beneath, held with it; held cousins
BURYING_SPAN = _family(RANKS, GRADES, 4)  # rank, how long it is held, parents in the stock
PRESSURE = _family(8, 8, 4)  # runs that the held cards need: drawn, all, with gaps filled
PRESSURE_DEPTH = _family(8, GRADES, 4)  # runs that the drawn held cards need, depth, stock size
STOCK_CARD = _family(RANKS, GRADES, GRADES)  # rank, deepest lower card, lower cards in the stock
RANK_COUNTS = _family(RANKS, 5, 5, 5)  # rank, cards in the stock, the waste, the work piles
WORK_CARD = _family(RANKS, GRADES, GRADES)  # rank, deepest lower card, lower cards in the stock
PILE_SPAN = _family(RANKS, RANKS, 3)  # bottom rank, top rank, where a playable card lies
PILE_WAIT = _family(RANKS, GRADES, GRADES)  # bottom rank, deepest card awaited, most in the stock
PILE_TOP = _family(RANKS, GRADES, 4)  # rank, nearest child in the waste, children in the stock
PILE_TAKES = _family(RANKS, GRADES, 3)  # rank, nearest burying child, children in work piles
PILE_BOTTOM = _family(RANKS, GRADES, 4)  # rank, nearest parent in the waste, parents in the stock
FOUNDATION = _family(RANKS + 1, 2 * GRADES)  # height, where its next card is
EMPTY_PILES = _family(PILES + 1, CARDS + 1)  # how many, stock size
WASTE_KIN = _family(RANKS, 2, 4, 4)  # rank, buries any, parents above it, children beneath it
HELD_RANK = _family(RANKS, 4, 4, 3)  # where most is held: rank, held cards, held parents, drawn
HELD_COUNT = _family(16, CARDS // 2 + 1)  # where most is held: drawn cards, stock size
DIG = _family(PILES + 1, 8, GRADES)  # to a suit's lowest card: piles tied up, runs needed, depth
DIG_RANK = _family(RANKS, PILES + 1, 8)  # the same with that card's rank
OUTS = _family(5, 8, 10)  # stock cards that could go to a foundation, on a pile; stock size
RISKS = _family(12, 10)  # stock cards that would bury and could not move; stock size
REACH = _family(4, RANKS, 5, 3)  # top of the waste: depth, rank, ranks up to a pile's top, gap
PILE_JOIN = _family(RANKS, 5, 6)  # bottom rank, size, how near another pile is to taking it
UNWOUND_CARD = _family(RANKS, 6, 3)  # a burying card's rank, how it finds a place, trouble before
UNWOUND = _family(7, 4, 10)  # gaps to fill, cards with no place, stock size
FIRST_TROUBLE = _family(GRADES, GRADES)  # depth of the first gap, of the first failure
FEATURES = _starts[-1]

_MOST_IN_BACKDROP = 2 + 8 * CARDS + RANKS
MOST_FACTS = _MOST_IN_BACKDROP + RANKS + CARDS + 6 * PILES + 4 + 1 + 14 + CARDS + 2


@inlined
def note(facts: Array, size: int, row: int) -> int:
    facts[index(size)] = row
    return size + 1
