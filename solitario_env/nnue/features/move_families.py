"""The features of a move, which `ppo` reads. `docs/features.md` says what each family means."""

from solitario_env.engine.card_sets import RANKS
from solitario_env.engine.position import PILES
from solitario_env.nnue.features.indices import FeatureSet
from solitario_env.nnue.features.position_families import GRADES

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
