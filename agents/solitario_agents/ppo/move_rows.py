"""The facts that can be true of a move, each the number of a row of weights.

A family of facts has one row for each combination of its values. Stored models depend on this
numbering, so it never changes.
"""

from math import prod

from solitario_env.engine.compiling import inlined
from solitario_env.engine.layout import PILES, RANKS
from solitario_env.engine.value.rows import GRADES

#: The first row, and then how many values each part can have.
Family = tuple[int, ...]

_starts = [0]


def _family(*sizes: int) -> Family:
    _starts.append(_starts[-1] + prod(sizes))
    return (_starts[-2], *sizes)


# A move's kind is its source, waste or work pile, with its target; or else it is the draw.
TARGETS = 3  # a foundation, a card, an empty pile
DRAWING = 2 * TARGETS
KINDS = DRAWING + 1
# A card's cover is 1 on top; else twice the cards on it, up to 4, and 1 if those have no place.
ABSENT = 10
COVERS = ABSENT + 1
_FREE, _STAGES, _ROLES = 3, 5, 3  # empty piles after the move; stock size; other, source, target

ROOM = _family(KINDS, PILES + 1, 2, _STAGES)  # empty piles, whether it empties one
CARD_DEPTH = _family(KINDS, RANKS, GRADES)  # rank, deepest lower card
CARD_WAIT = _family(KINDS, GRADES, GRADES)  # deepest lower card, lower cards in the stock
CARD_DISTANCE = _family(KINDS, RANKS, _STAGES)  # lower cards not at home
CARD_CHILDREN = _family(KINDS, 4, GRADES)  # children in the stock, nearest burying child
CARD_KIN = _family(KINDS, 4, 4, 4)  # children that need it, parents in the stock, cousins at work
BARED = _family(KINDS, 3, GRADES, 2)  # the card beneath: can move, deepest lower card, a free pile
TARGET_SPAN = _family(2, RANKS, 5)  # source, bottom rank, size
TARGET_DEPTH = _family(2, GRADES, GRADES)  # source, deepest lower card: the pile's, the card's
TARGET_WAIT = _family(2, GRADES, GRADES)  # the same for lower cards in the stock
TARGET_DISTANCE = _family(2, 6, 4)  # the same for lower cards not at home
SOURCE_SPAN = _family(TARGETS, RANKS, 5)  # bottom rank, size
SOURCE_DISTANCE = _family(TARGETS, 6, 4)  # lower cards not at home: the new top's, the card's
WASTE_PLACE = _family(3, 2, 2, COVERS, _FREE)  # depth, buries, piles can hold it, parent's cover
WASTE_TOP = _family(KINDS, COVERS, _FREE)  # its parent's cover
RUNS = _family(KINDS, PILES + 1, PILES + 1, 3)  # piles used, needed, change with the waste top
JOIN = _family(TARGETS, _ROLES, 6, _FREE)  # the size of a pile that fits on another's top
READY = _family(TARGETS, _ROLES, COVERS, _FREE)  # the cover of a card that a foundation wants
OUTS = _family(KINDS, 8, _FREE)  # stock cards that fit on a pile
MOVE_ROWS = _starts[-1]

#: One from each family, and more for the further piles and waste cards.
MOST_MOVE_FACTS = len(_starts) + 2 * PILES


@inlined
def row(family: Family, *values: int) -> int:
    """The row for some values. One that is too large counts as the largest."""
    number = 0
    for i in range(len(values)):
        number = number * family[i + 1] + min(values[i], family[i + 1] - 1)
    return family[0] + number
