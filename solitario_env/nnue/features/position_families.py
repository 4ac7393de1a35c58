"""The features of a position, which both `ppo` and the value network read.

None names a suit or a pile, so what is learned about one holds for all. `docs/features.md` says
what each family means.
"""

from solitario_env.engine.card_sets import CARDS, RANKS, SUITS
from solitario_env.engine.position import PILES
from solitario_env.nnue.features.indices import FeatureSet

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
