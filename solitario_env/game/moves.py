"""Places, moves, and the 22 moves in action order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from solitario_env.game.notation import NotationError, read_move
from solitario_env.support.checks import quoted


class IllegalMoveError(ValueError):
    """A move or an undo that the rules do not allow. The game is unchanged."""


class Place(Enum):
    """Where a move begins or ends. One place stands for all the four foundations."""

    STOCK = "s"
    WASTE = "w"
    WORK_1 = "1"
    WORK_2 = "2"
    WORK_3 = "3"
    WORK_4 = "4"
    FOUNDATION = "f"

    def __str__(self) -> str:
        return f"work pile {self.value}" if self in WORK_PLACES else f"the {self.name.lower()}"


WORK_PLACES = (Place.WORK_1, Place.WORK_2, Place.WORK_3, Place.WORK_4)


@dataclass(frozen=True, slots=True, repr=False)
class Move:
    """A move of one card, from the top of one pile to another.

    Args:
        source: the `Place` that the card leaves.
        destination: the `Place` that it goes to.
    """

    source: Place
    destination: Place

    def __post_init__(self) -> None:
        for place in (self.source, self.destination):
            if not isinstance(place, Place):
                raise ValueError(f"a move joins two Place values, not {quoted(place)}")

    @staticmethod
    def parse(text: str) -> Move:
        """Read a move as people write it.

        Args:
            text: such as `w3`, `2 -> f` or `draw`.

        Returns:
            The move.
        """
        move = Move(*map(Place, read_move(text)))
        if reason := why_never_legal(move):
            raise NotationError(f"there is no move {quoted(text)}: {reason}")
        return move

    def __str__(self) -> str:
        return f"{self.source.value}{self.destination.value}"

    def __repr__(self) -> str:
        return f"<Move {self}>"


def why_never_legal(move: Move) -> str | None:
    """The rule that bars `move` in every position, or None."""
    if move.source is move.destination:
        return "a card must go to another pile"
    if move.source is Place.FOUNDATION:
        return "nothing comes back from a foundation"
    if move.destination is Place.STOCK:
        return "nothing goes back to the stock"
    if move.source is Place.STOCK and move.destination is not Place.WASTE:
        return "a card from the stock goes to the waste first"
    if move.destination is Place.WASTE and move.source is not Place.STOCK:
        return "only the stock puts cards on the waste"
    return None


def is_rearrangement(move: Move) -> bool:
    """Whether `move` goes from work pile to work pile, the only reversible kind."""
    return move.source in WORK_PLACES and move.destination in WORK_PLACES


#: Some moves that follow one another.
Line = tuple[Move, ...]

DRAW_MOVE = Move(Place.STOCK, Place.WASTE)
ACTIONS: tuple[Move, ...] = (
    DRAW_MOVE,
    *(
        Move(source, destination)
        for source in (Place.WASTE, *WORK_PLACES)
        for destination in (Place.FOUNDATION, *WORK_PLACES)
        if source is not destination
    ),
)


def moves_of(actions: Iterable[Any]) -> Line:
    return tuple(ACTIONS[action] for action in actions)


def notation_of(line: Iterable[Move]) -> str:
    return " ".join(map(str, line))
