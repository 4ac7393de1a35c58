"""The action mask: the legal actions, less those that bring back a position of the episode.

Only work-to-work moves are reversible, so no position from before another kind of move can
return. The rule therefore remembers just the keys of the arrangements since the last such move.
"""

import numpy as np

from solitario_env.engine.actions import REARRANGEMENTS, ROUTES, ActionSet
from solitario_env.engine.position import PILES, Position, Work, arrangement_key
from solitario_env.engine.rules import rearranged
from solitario_env.engine.stuck import ways_out
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import index, members
from solitario_env.jit.decorators import inlined
from solitario_env.jit.simd.integers import int64_vector, lowest_bits, nonzero_lanes


def _lone_card_to_empty_pile(with_several: int, with_any: int) -> ActionSet:
    """Given the sets of piles that hold several cards, and any card."""
    return REARRANGEMENTS & sum(
        1 << action
        for action, (source, destination) in enumerate(ROUTES)
        if not (with_several >> source | with_any >> destination) & 1
    )


_IDLE = np.array([_lone_card_to_empty_pile(*divmod(piles, 16)) for piles in range(256)], np.int32)


@inlined
def idle_actions(work: Work) -> ActionSet:
    """The actions that only change the order of the piles, and so repeat the present position."""
    piles = int64_vector(work)
    with_several = nonzero_lanes(piles ^ lowest_bits(piles))
    actions: ActionSet = _IDLE[index(with_several << PILES | nonzero_lanes(piles))]
    return actions


@inlined
def _is_seen(key: int, seen: Array, count: int) -> bool:
    found = False
    for i in range(count):
        found |= seen[i] == key
    return found


@inlined
def without_repeats(work: Work, actions: ActionSet, seen: Array, count: int) -> ActionSet:
    """The actions that lead neither back to this arrangement nor to one in `seen[:count]`."""
    actions &= ~idle_actions(work)
    if count:
        for action in members(actions & REARRANGEMENTS):
            actions ^= _is_seen(arrangement_key(rearranged(work, action)), seen, count) << action
    return actions


@inlined
def unless_stuck(
    deal: Record, position: Position, legal: ActionSet, allowed: ActionSet, scratch: Array
) -> ActionSet:
    """`allowed`; but nothing if the game is stuck, and the ways out if `allowed` is empty."""
    if legal and not legal & ~REARRANGEMENTS:
        exits = ways_out(deal, position, scratch)
        if not exits or not allowed:
            return exits
    return allowed
