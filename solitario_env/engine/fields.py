"""The layout of the observation, which `docs/environment.md` describes. It never changes."""

from collections.abc import Mapping
from math import prod
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

RECALL, TABLE, OPEN = range(3)  # the places of the views in `VIEWS`


class Field(NamedTuple):
    """One part of the observation: `observation[field.slice].reshape(field.shape)`."""

    slice: slice
    shape: tuple[int, ...]


_SHAPES: dict[str, tuple[int, ...]] = {
    # The position, exactly.
    "stock": (10, 4),
    "waste": (40,),
    "work": (10, 4),
    "foundations": (4,),
    "stock_size": (1,),
    "waste_size": (1,),
    "score": (1,),
    "view_kind": (1,),
    "work_piles": (1,),
    # The cards in play: the four work tops, then the top four of the waste.
    "card_rank": (8,),
    "card_distance": (8,),
    "card_buries": (8,),
    "card_lower_in_waste": (8,),
    "card_lower_depth": (8,),
    "card_lower_unseen": (8,),
    "card_parents_unseen": (8,),
    "card_children_unseen": (8,),
    "card_children_burying": (8,),
    "card_children_left": (8,),
    "card_child_nearness": (8,),
    # The work piles.
    "pile_empty": (4,),
    "pile_single": (4,),
    "pile_size": (4,),
    "pile_bottom_rank": (4,),
    "pile_bottom_king": (4,),
    "pile_bottom_fits": (4,),
    "pile_bottom_parents_unseen": (4,),
    "pile_lower_unseen": (4,),
    "pile_lower_depth": (4,),
    "pile_ready_nearness": (4,),
    # The next card of each foundation.
    "next_unseen": (4,),
    "next_in_work": (4,),
    "next_nearness": (4,),
    # By rank.
    "rank_unseen": (10,),
    "rank_in_work": (10,),
    "rank_in_waste": (10,),
    "rank_burying": (10,),
    "rank_nearness": (10,),
    "rank_tops": (10,),
    "rank_bottoms": (10,),
    "rank_waste_top": (10,),
    "rank_waste_second": (10,),
    "waste_burying": (16,),
    "burying_count": (1,),
    "legal": (22,),
}


def _laid_out() -> dict[str, Field]:
    fields, start = {}, 0
    for name, shape in _SHAPES.items():
        fields[name] = Field(slice(start, start + prod(shape)), shape)
        start += prod(shape)
    return fields


#: The name of each part of the observation, with its `slice` and its `shape`.
OBSERVATION_FIELDS: Mapping[str, Field] = MappingProxyType(_laid_out())
OBSERVATION_SIZE = sum(map(prod, _SHAPES.values()))

#: Where each field starts, for compiled code. Numba reads a module's attributes as constants.
AT: Any = ModuleType("field_starts")
vars(AT).update({name: field.slice.start for name, field in OBSERVATION_FIELDS.items()})


#: The observation by cards: for each card its place, its depth, its pile's size, and the game.
CARDS_SHAPE = (40, 4)
ABSENT, UNSEEN, IN_WASTE, IN_WORK, AT_HOME = 0, 1, 2, 3, 7  # The work piles are 3 to 6.
CARDS_HIGH = (AT_HOME, 39, 40, 11)


def row_size(by_cards: bool) -> int:
    """How many 32-bit items the kernels write."""
    return CARDS_SHAPE[0] if by_cards else OBSERVATION_SIZE


def as_given(rows: Any) -> Any:
    """What the kernels wrote, in the type and the shape of its observation."""
    if rows.shape[-1] == OBSERVATION_SIZE:
        return rows
    return rows.view("u1").reshape(*rows.shape[:-1], *CARDS_SHAPE)
