"""The packed forms of a position and of a deal.

A card is the number 4 * (rank - 1) + suit, and a set of cards is the bits of an integer:

    bit     39 38 37 36   ...    7  6  5  4    3  2  1  0
    card    KS KH KD KC   ...   2S 2H 2D 2C   AS AH AD AC

A work pile falls by one rank at a time, so it is just a set, whose lowest bit is its top card.

The talon lists the waste from the bottom and then the stock in drawing order, as they were when
the game began. It never changes. An index into it is a spot, and the waste is a set of spots:

    spot     0   1   2   3   4 | 5   6   7  ...
    talon   7H  AC  KD  3S  5D | 2C  QH  4S ...
    waste    1   0   1   1   0 |                    7H KD 3S, with 3S on top
                               drawn = 5            2C comes next
"""

from typing import Any, NamedTuple

import numpy as np

Work = tuple[int, int, int, int]
#: One element of a record array, or the array itself. Type checkers cannot see its fields.
Record = Any
Array = Any

CARDS = 40
RANKS = 10
PILES = 4
ALL_CARDS = (1 << CARDS) - 1
ACES = 0xF
CLUBS = 0x1111111111


class Position(NamedTuple):
    """All that changes in a game."""

    work: Work  # the cards of each work pile
    home: int  # the cards on the foundations
    waste: int  # the spots still in the waste
    drawn: int  # the spot of the next card to draw


POSITION = np.dtype([("work", "i8", PILES), ("home", "i8"), ("waste", "i8"), ("drawn", "i8")])

DEAL = np.dtype(
    [
        ("number", "i8"),  # -1 if it has none
        ("deck", "i8"),  # the cards in play
        ("piles", "i8"),  # how many work piles there are
        ("spots", "i8"),  # the talon's length
        ("talon", "u1", CARDS),
        ("start", POSITION),
    ]
)

# A set of actions is the bits of an integer too. They come in this order:
#     0    1  2  3  4  5    6  7  8  9    10 11 12 13   14 15 16 17   18 19 20 21
#     sw   wf w1 w2 w3 w4   1f 12 13 14   2f 21 23 24   3f 31 32 34   4f 41 42 43
ACTION_COUNT = 22
DRAW = 0
WASTE, FOUNDATION, STOCK = 4, 5, 6  # places; the work piles are 0 to 3
ROUTES = [(STOCK, WASTE)] + [
    (source, destination)
    for source in (WASTE, *range(PILES))
    for destination in (FOUNDATION, *range(PILES))
    if source != destination
]
SOURCE = np.array([source for source, _ in ROUTES])
DESTINATION = np.array([destination for _, destination in ROUTES])
REARRANGEMENTS = sum(1 << action for action, route in enumerate(ROUTES) if max(route) < PILES)
TO_FOUNDATION = sum(1 << action for action, route in enumerate(ROUTES) if FOUNDATION in route)
FROM_WASTE = sum(1 << action for action, route in enumerate(ROUTES) if route[0] == WASTE)
