"""The 22 actions, and sets of actions as the bits of an integer. They come in this order:

    bit     0    1  2  3  4  5    6  7  8  9    10 11 12 13   14 15 16 17   18 19 20 21
    move    sw   wf w1 w2 w3 w4   1f 12 13 14   2f 21 23 24   3f 31 32 34   4f 41 42 43

A move is written as its source and its destination: s for the stock, w for the waste, f for a
foundation, and 1 to 4 for the work piles.

A *rearrangement* goes from work pile to work pile. It is the only reversible move.
"""

import numpy as np

from solitario_env.engine.position import PILES
from solitario_env.jit.arrays import Array
from solitario_env.jit.decorators import inlined
from solitario_env.jit.simd.integers import store_flags

ActionSet = int

ACTION_COUNT = 22
DRAW, WASTE_TO_FOUNDATION, WASTE_TO_WORK, FROM_WORK = 0, 1, 2, 6  # the first action of each kind
WASTE, FOUNDATION, STOCK = 4, 5, 6  # places; the work piles are 0 to 3
ROUTES = [(STOCK, WASTE)] + [
    (source, destination)
    for source in (WASTE, *range(PILES))
    for destination in (FOUNDATION, *range(PILES))
    if source != destination
]
SOURCE = np.array([source for source, _ in ROUTES])
DESTINATION = np.array([destination for _, destination in ROUTES])

_ACTION_BITS = 1 << np.arange(ACTION_COUNT)


def as_sets(masks: Array) -> Array:
    """The `ActionSet` of each boolean mask."""
    return np.asarray(masks @ _ACTION_BITS)


def as_masks(sets: Array) -> Array:
    """The boolean mask of each `ActionSet`."""
    low_bytes = sets.astype("<u4")[:, None].view(np.uint8)
    return np.unpackbits(low_bytes, axis=1, count=ACTION_COUNT, bitorder="little").view(np.bool_)


ALL_ACTIONS: ActionSet = (1 << ACTION_COUNT) - 1
REARRANGEMENTS: ActionSet = int(as_sets((SOURCE < PILES) & (DESTINATION < PILES)))
TO_FOUNDATION: ActionSet = int(as_sets(DESTINATION == FOUNDATION))
FROM_WASTE: ActionSet = int(as_sets(SOURCE == WASTE))


@inlined
def store_mask(mask: Array, actions: ActionSet) -> None:
    """Write a set as 22 bytes of 0 or 1, in two stores of 16 that overlap."""
    store_flags(mask, 0, actions)
    store_flags(mask, ACTION_COUNT - 16, actions >> ACTION_COUNT - 16)
