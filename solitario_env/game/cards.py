"""Suits, ranks and cards."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

from solitario_env.game.notation import RANK_LETTERS, SUIT_LETTERS, read_card, split_cards
from solitario_env.support.checks import whole_number


class Suit(IntEnum):
    """The four suits; in the Spanish deck bastos, oros, copas and espadas."""

    CLUBS = 0
    DIAMONDS = 1
    HEARTS = 2
    SPADES = 3


class Rank(IntEnum):
    """The ten ranks. The figures (sota, caballo, rey) follow the seven."""

    ACE = 1
    TWO = 2
    THREE = 3
    FOUR = 4
    FIVE = 5
    SIX = 6
    SEVEN = 7
    JACK = 8
    QUEEN = 9
    KING = 10


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Card:
    """One playing card. It cannot be changed, and it equals itself whichever way up it lies.

    Args:
        suit: a `Suit`.
        rank: a `Rank`.
        face_up: whether its face is shown.
    """

    suit: Suit
    rank: Rank
    face_up: bool = field(compare=False)

    def __init__(self, suit: int, rank: int, face_up: bool = True) -> None:
        object.__setattr__(self, "suit", Suit(whole_number("suit", suit, 0, 3)))
        object.__setattr__(self, "rank", Rank(whole_number("rank", rank, 1, 10)))
        object.__setattr__(self, "face_up", bool(face_up))

    @staticmethod
    def parse(text: str) -> Card:
        """Read a card as people write it.

        Args:
            text: such as `7H`, `A♣` or `sota de oros`.

        Returns:
            The card, face up.
        """
        return Card(*read_card(text))

    @property
    def successor(self) -> Card | None:
        """The next card of the suit, or None for a king."""
        return _CARDS.get((self.suit, self.rank + 1, self.face_up))

    @property
    def predecessor(self) -> Card | None:
        """The card before in the suit, or None for an ace."""
        return _CARDS.get((self.suit, self.rank - 1, self.face_up))

    @property
    def sprite_index(self) -> int:
        """The card's place in a 52-card sheet in cards.dll order."""
        face = self.rank - 1 if self.rank < Rank.JACK else self.rank + 2
        return 4 * face + self.suit

    def flipped(self) -> Card:
        """Return the same card, the other way up."""
        return _CARDS[self.suit, self.rank, not self.face_up]

    def turned_up(self) -> Card:
        """Return the same card, face up."""
        return _CARDS[self.suit, self.rank, True]

    def turned_down(self) -> Card:
        """Return the same card, face down."""
        return _CARDS[self.suit, self.rank, False]

    def __str__(self) -> str:
        return RANK_LETTERS[self.rank - 1] + SUIT_LETTERS[self.suit]

    def __repr__(self) -> str:
        return f"<Card {self}{'' if self.face_up else ', face down'}>"


_CARDS: dict[tuple[int, int, bool], Card] = {
    (suit, rank, face_up): Card(suit, rank, face_up)
    for suit in Suit
    for rank in Rank
    for face_up in (True, False)
}


def all_cards(ranks: int) -> list[Card]:
    """The cards of the lowest `ranks` ranks, by suit and then by rank."""
    return [_CARDS[suit, rank, True] for suit in Suit for rank in range(1, ranks + 1)]


def parse_cards(text: str) -> list[Card]:
    """Read any number of cards."""
    return [Card.parse(name) for name in split_cards(text)]
