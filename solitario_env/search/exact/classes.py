"""Equivalence classes by number, each with the classes that one card's move leads to.

A class is a matter of the work piles alone, so what is listed once serves every waste and stock.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.actions import FOUNDATION
from solitario_env.engine.card_sets import CARDS, CardNumber, children
from solitario_env.engine.position import (
    PILES,
    Position,
    Work,
    arrangement_key,
    load_work,
    store_work,
    top,
    work_cards,
    work_tops,
)
from solitario_env.engine.rules import moved, pile_at
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, index, slot_of
from solitario_env.jit.decorators import called, inlined
from solitario_env.search.equivalence import (
    Listing,
    list_class,
    new_listings,
    representative,
)

#: Classes are numbered from 1. This stands for none, and ends each list of links.
NO_CLASS = 0
_CLASS = np.dtype(
    [
        ("work", "i8", PILES),  # its representative
        ("links", "i4", CARDS),  # by card: where its list of links starts, or 0 if it has none yet
    ]
)
_STATE = np.dtype([(name, "i8") for name in ("classes", "links", "is_full")])


class Classes(NamedTuple):
    """The classes met so far. Once `is_full`, its answers are wrong, and the search must stop."""

    state: Array
    classes: Array
    table: Array  # a hash table of class numbers
    links: Array
    representatives: Array
    expanding: Listing
    settling: Listing


def new_classes(room: int) -> Classes:
    """`room` is a power of two."""
    return Classes(
        np.array([(1, 1, False)], _STATE),
        np.zeros(room, _CLASS),
        np.zeros(2 * room, np.int32),
        np.zeros(16 * room, np.int32),
        *new_listings(),
    )


@inlined
def work_of(classes: Classes, number: int) -> Work:
    return load_work(classes.classes[index(number)].work)


@inlined
def _bare(work: Work) -> Position:
    return Position(work, 0, 0, 0)


@called
def class_of(classes: Classes, deal: Record, arrangement: Work) -> int:
    """The number of an arrangement's class."""
    work = representative(classes.settling, classes.representatives, deal, _bare(arrangement))
    state, slot = classes.state[0], arrangement_key(work)
    state.is_full |= classes.settling.state[0].overflowed
    while True:
        number = as_int(classes.table[slot_of(slot, len(classes.table))])
        if number == NO_CLASS:
            break
        if work_of(classes, number) == work:
            return number
        slot += 1
    if state.classes == len(classes.classes):
        state.is_full = True
        return NO_CLASS
    number = classes.table[slot_of(slot, len(classes.table))] = as_int(state.classes)
    store_work(classes.classes[index(number)].work, work)
    state.classes += 1
    return number


@inlined
def _link(classes: Classes, start: int, number: int) -> None:
    """Add a class to the list that begins at `start`, unless it is there."""
    state = classes.state[0]
    for i in range(start, state.links):
        if classes.links[index(i)] == number:
            return
    classes.links[index(state.links)] = number
    state.is_full |= state.links == len(classes.links) - 1
    state.links += not state.is_full


@called
def _make_links(classes: Classes, deal: Record, number: int, card_number: CardNumber) -> None:
    start, card = as_int(classes.state[0].links), 1 << card_number
    for i in range(list_class(classes.expanding, deal, _bare(work_of(classes, number)))):
        work = load_work(classes.expanding.members[i].work)
        if card & work_tops(work):
            _link(classes, start, class_of(classes, deal, moved(work, card, FOUNDATION)))
        elif not card & work_cards(work):
            for place in range(deal.piles):
                pile = pile_at(work, place)
                if not pile or card & children(top(pile)):
                    _link(classes, start, class_of(classes, deal, moved(work, card, place)))
    _link(classes, start, NO_CLASS)
    classes.state[0].is_full |= classes.expanding.state[0].overflowed
    classes.classes[index(number)].links[index(card_number)] = start


@inlined
def first_link(classes: Classes, deal: Record, number: int, card: CardNumber) -> int:
    """Where in `links` the classes begin that follow when a card leaves or joins the work piles."""
    starts = classes.classes[index(number)].links
    if not starts[index(card)]:
        _make_links(classes, deal, number, card)
    return as_int(starts[index(card)])
