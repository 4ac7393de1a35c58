"""The packed forms of a position and of a deal.

A work pile falls by one rank at a time, so it is just a `CardSet`. Its lowest bit is its top card.

The talon lists the waste from the bottom and then the stock in drawing order, as they were when
the game began. It never changes. An index into it is a *spot*, and the waste is a set of spots:

    spot     0   1   2   3   4 | 5   6   7  ...
    talon   7H  AC  KD  3S  5D | 2C  QH  4S ...
    waste    1   0   1   1   0 |                    7H KD 3S, with 3S on top
                               drawn = 5            2C comes next
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from solitario_env.engine.card_sets import CARDS, CardNumber, CardSet
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import SIGN_BIT, as_int, index, lowest_bit, mix, msb_or_zero
from solitario_env.jit.decorators import inlined

PILES = 4
SpotSet = int
Work = tuple[CardSet, CardSet, CardSet, CardSet]


class Position(NamedTuple):
    """All that changes in a game."""

    work: Work  # the cards of each work pile
    home: CardSet  # the cards on the foundations
    waste: SpotSet  # the spots still in the waste
    drawn: int  # the spot of the next card to draw


#: A `Position` as it is stored in arrays.
POSITION = np.dtype([("work", "i8", PILES), ("home", "i8"), ("waste", "i8"), ("drawn", "i8")])

DEAL = np.dtype(
    [
        ("number", "i8"),  # -1 if it has none
        ("deck", "i8"),  # the cards in play
        ("piles", "i8"),  # how many work piles there are
        ("spots", "i8"),  # the talon's length
        ("barred", "i8"),  # actions barred as the first move, by the masks of `States.sample`
        ("talon", "u1", CARDS),
        ("start", POSITION),
    ]
)


@inlined
def load_work(piles: Array) -> Work:
    return piles[0], piles[1], piles[2], piles[3]


@inlined
def store_work(piles: Array, work: Work) -> None:
    piles[0], piles[1], piles[2], piles[3] = work


@inlined
def load(stored: Record) -> Position:
    return Position(load_work(stored.work), stored.home, stored.waste, stored.drawn)


@inlined
def store(stored: Record, position: Position) -> None:
    store_work(stored.work, position.work)
    stored.home, stored.waste, stored.drawn = position.home, position.waste, position.drawn


@inlined
def with_work(position: Position, work: Work) -> Position:
    return Position(work, position.home, position.waste, position.drawn)


#: The top card of a work pile.
top = lowest_bit


@inlined
def card_at(deal: Record, spot: int) -> CardNumber:
    return as_int(deal.talon[index(spot)])


@inlined
def waste_top(deal: Record, waste: SpotSet) -> CardSet:
    return (waste != 0) << card_at(deal, msb_or_zero(waste))


@inlined
def stock_size(deal: Record, position: Position) -> int:
    size: int = deal.spots - position.drawn
    return size


def joined(parts: Iterable[Array]) -> Array:
    """Concatenate arrays of records. NumPy would copy them field by field."""
    first, *others = parts
    as_bytes = np.dtype((np.void, first.itemsize))
    return np.concatenate([part.view(as_bytes) for part in (first, *others)]).view(first.dtype)


def after_the_draw(deals: Array) -> Array:
    """Each deal with its next card drawn. It must have one."""
    start = (drawn := deals.copy())["start"]
    start["waste"] |= 1 << start["drawn"]
    start["drawn"] += 1
    return drawn


def stock_sizes(deals: Array | Record) -> Array:
    return np.asarray(deals["spots"] - deals["start"]["drawn"])


def waste_sizes(deals: Array) -> Array:
    return np.asarray(np.bitwise_count(deals["start"]["waste"]))


@inlined
def work_cards(work: Work) -> CardSet:
    return work[0] | work[1] | work[2] | work[3]


@inlined
def work_tops(work: Work) -> CardSet:
    return top(work[0]) | top(work[1]) | top(work[2]) | top(work[3])


@inlined
def arrangement_key(work: Work) -> int:
    """A 64-bit hash of the work piles that ignores their order."""
    return mix(work[0]) ^ mix(work[1]) ^ mix(work[2]) ^ mix(work[3])


@inlined
def talon_state(position: Position) -> int:
    """The waste and the number drawn, as one number."""
    return position.waste << 8 | position.drawn


@inlined
def position_key(position: Position) -> int:
    """A 64-bit hash of a position within one deal, which ignores the order of the work piles."""
    # The sign bit keeps the talon's part apart from any pile. `home` follows from the rest.
    return arrangement_key(position.work) ^ mix(SIGN_BIT | talon_state(position))
