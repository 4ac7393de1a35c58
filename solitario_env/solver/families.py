"""Families: the arrangements that work-to-work moves lead to from one another.

Every such move can be played back, since a card that leaves a pile bares its parent or an empty
place. So all the positions of a family are winnable or none is, and the search keeps just one
of them, the family's *head*. The order of the work piles makes no difference either.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import index, lowest
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.layout import PILES, REARRANGEMENTS, Array, Position, Record, Work
from solitario_env.engine.rules import (
    arrangement_key,
    legal_actions,
    load_work,
    rearranged,
    store_work,
    with_work,
)

_LARGEST = 1 << 15
_KEPT_HEADS = 1 << 14
_MEMBER = np.dtype(
    [("work", "i8", PILES), ("key", "i8"), ("legal", "i4"), ("parent", "i2"), ("action", "i2")]
)
_SLOT = np.dtype([("listing", "i4"), ("member", "i4")])
_STATE = np.dtype([("listings", "i8"), ("visited", "i8"), ("overflowed", "i8")])
_KEPT = np.dtype([("work", "i8", PILES), ("head", "i8", PILES)])


class Family(NamedTuple):
    """Room to list one family at a time."""

    members: Array
    slots: Array  # a hash table, emptied by counting listings
    state: Array


def new_family() -> Family:
    return Family(np.empty(_LARGEST, _MEMBER), np.zeros(2 * _LARGEST, _SLOT), np.zeros(1, _STATE))


def new_heads() -> Array:
    """Heads found lately. An unused entry says, rightly, that four empty piles head themselves."""
    return np.zeros(_KEPT_HEADS, _KEPT)


@inlined
def in_order(work: Work) -> Work:
    """The piles from the largest number down, which keeps missing piles last."""
    a, b = max(work[0], work[1]), min(work[0], work[1])
    c, d = max(work[2], work[3]), min(work[2], work[3])
    second, third = min(a, c), max(b, d)
    return max(a, c), max(second, third), min(second, third), min(b, d)


@inlined
def _join(family: Family, size: int, work: Work, parent: int, action: int) -> int:
    """Add an arrangement unless it is listed, and return the new size."""
    key = slot = arrangement_key(work)
    listing = family.state[0].listings
    while True:
        entry = family.slots[index(slot & (2 * _LARGEST - 1))]
        if entry.listing != listing:
            break
        twin = family.members[index(entry.member)]
        if twin.key == key and in_order(load_work(twin.work)) == in_order(work):
            return size
        slot += 1
    if size == _LARGEST:
        family.state[0].overflowed = True
        return size
    entry.listing, entry.member = listing, size
    member = family.members[index(size)]
    store_work(member.work, work)
    member.key, member.parent, member.action = key, parent, action
    return size + 1


@called
def list_family(family: Family, deal: Record, position: Position) -> int:
    """List a position's family, nearest first, and return its size."""
    family.state[0].listings += 1
    size, done = _join(family, 0, position.work, 0, 0), 0
    while done < size:
        member = family.members[index(done)]
        work = load_work(member.work)
        member.legal = legal_actions(deal, with_work(position, work))
        actions = member.legal & REARRANGEMENTS
        while actions:
            action = lowest(actions)
            actions &= actions - 1
            size = _join(family, size, rearranged(work, action), done, action)
        done += 1
    family.state[0].visited += size
    return size


@inlined
def _piles_used(member: Record) -> int:
    work = member.work
    used: int = (work[0] != 0) + (work[1] != 0) + (work[2] != 0) + (work[3] != 0)
    return used


@called
def head_of(family: Family, heads: Array, deal: Record, position: Position) -> Work:
    """The same arrangement for every member of a family: one with the most empty piles."""
    work = in_order(position.work)
    kept = heads[index(arrangement_key(work) & (_KEPT_HEADS - 1))]
    if load_work(kept.work) == work:
        return load_work(kept.head)
    size = list_family(family, deal, position)
    best = family.members[0]
    for i in range(size):
        member = family.members[i]
        if (_piles_used(member), member.key) < (_piles_used(best), best.key):
            best = member
    head = in_order(load_work(best.work))
    for i in range(size):
        kept = heads[index(family.members[i].key & (_KEPT_HEADS - 1))]
        store_work(kept.work, in_order(load_work(family.members[i].work)))
        store_work(kept.head, head)
    return head
