"""Finding the way out of a position that has only work-to-work moves."""

import numpy as np

from solitario_env.engine.actions import REARRANGEMENTS, ActionSet
from solitario_env.engine.position import (
    PILES,
    Position,
    arrangement_key,
    load_work,
    store_work,
    with_work,
)
from solitario_env.engine.rules import legal_actions, rearranged
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import members
from solitario_env.jit.decorators import called

# The search stops at any empty pile, which would take the waste's top. Without one, a move lays
# a top on a top one rank higher and bares that rank again, so the four tops keep their ranks.
# Cards then change parents at three ranks at most, which hold at most one, two and three cards,
# each on one of four parents: 4 * (4 * 3) * (4 * 3 * 2) arrangements.
_MOST_ARRANGEMENTS = 1152
_NODE = np.dtype([("work", "i8", PILES), ("key", "i8"), ("first_moves", "i8")])


def new_scratch() -> Array:
    """Room for one `ways_out` at a time."""
    return np.empty(_MOST_ARRANGEMENTS, _NODE)


@called
def ways_out(deal: Record, position: Position, nodes: Array) -> ActionSet:
    """The actions that begin a shortest way to another kind of move; none if the game is stuck."""
    work = position.work  # A breadth-first search, level by level.
    store_work(nodes[0].work, work)
    nodes[0].key = arrangement_key(work)
    level_start, level_end, size, found = 0, 1, 1, 0
    while level_start < level_end and not found:
        for parent in range(level_start, level_end):
            work = load_work(nodes[parent].work)
            for action in members(legal_actions(deal, with_work(position, work))):
                first_moves = nodes[parent].first_moves if parent else 1 << action
                after = rearranged(work, action)
                if legal_actions(deal, with_work(position, after)) & ~REARRANGEMENTS:
                    found |= first_moves
                    continue
                key, twin = arrangement_key(after), 0
                while twin < size and nodes[twin].key != key:
                    twin += 1
                node = nodes[twin]
                if twin == size:
                    store_work(node.work, after)
                    node.key, node.first_moves = key, first_moves
                    size += 1
                elif twin >= level_end:
                    node.first_moves |= first_moves
        level_start, level_end = level_end, size
    return found
