"""Suits, ranks, cards and decks, and the shuffle that gives each deal its number."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import overload

from solitario_env.game.notation import (
    RANK_LETTERS,
    SUIT_LETTERS,
    NotationError,
    read_card,
    split_cards,
)
from solitario_env.game.rules import Rules
from solitario_env.support.checks import quoted, whole_number

LAST_DEAL = 2**63 - 1
#: The deals that agents are rated on, and those that they are tuned and selected on.
BENCHMARK_START = 10_000_000_000
VALIDATION_START = 20_000_000_000
NAMED_SETS = {
    "benchmark": range(BENCHMARK_START, BENCHMARK_START + 10_000),
    "validation": range(VALIDATION_START, VALIDATION_START + 10_000),
}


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


class Deck(Sequence[Card]):
    """A whole deck in the order in which it is dealt.

    Args:
        cards: each card once, of all ten ranks or of the lowest few.
    """

    __slots__ = ("_cards",)

    def __init__(self, cards: Iterable[Card]) -> None:
        self._cards = tuple(card.turned_up() for card in checked_cards(cards))
        highest = max((card.rank for card in self._cards), default=10)
        if fault := missing_and_repeated(self._cards, max(highest, 2)):
            raise ValueError(f"these {len(self._cards)} cards are not a whole deck: {fault}")

    @staticmethod
    def numbered(n: int, ranks: int = 10) -> Deck:
        """Make the deck of a numbered deal, which is the same for ever and on every platform.

        Args:
            n: the deal's number, from 0 to 2**63 - 1.
            ranks: how many ranks the deck has, from 2 to 10.

        Returns:
            The deck.
        """
        numbers = _splitmix64(deal_number(n))
        cards = all_cards(Rules(ranks).ranks)
        for i in range(len(cards) - 1, 0, -1):
            j = next(numbers) % (i + 1)
            cards[i], cards[j] = cards[j], cards[i]
        return Deck(cards)

    @staticmethod
    def parse(text: str) -> Deck:
        """Read a deck from text.

        Args:
            text: its cards, parted by spaces, commas, semicolons, tabs or line ends.

        Returns:
            The deck.
        """
        cards = parse_cards(text)
        try:
            return Deck(cards)
        except ValueError as error:
            raise NotationError(str(error)) from None

    @overload
    def __getitem__(self, index: int) -> Card: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Card]: ...
    def __getitem__(self, index: int | slice) -> Card | Sequence[Card]:
        return self._cards[index]

    def __len__(self) -> int:
        return len(self._cards)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deck) and self._cards == other._cards

    def __hash__(self) -> int:
        return hash(self._cards)

    def __str__(self) -> str:
        return " ".join(map(str, self._cards))

    def __repr__(self) -> str:
        return f"Deck.parse('{self}')"


def deal_number(value: object) -> int:
    """Return `value` as a deal's number, or raise a ValueError that gives the range."""
    return whole_number("a deal's number", value, 0, LAST_DEAL)


def checked_cards(cards: Iterable[Card]) -> list[Card]:
    """List `cards`, or raise a ValueError if one is not a card."""
    if isinstance(cards, str) or not isinstance(cards, Iterable):
        raise ValueError(f"expected a sequence of Card objects, not {quoted(cards)}")
    listed = list(cards)
    for card in listed:
        if not isinstance(card, Card):
            raise ValueError(f"expected a Card, not {quoted(card)}")
    return listed


def missing_and_repeated(cards: Iterable[Card], ranks: int) -> str:
    """Say how `cards` differ from a deck of `ranks` ranks; empty if they do not."""
    counts = Counter(cards)
    faults = {
        "missing": [card for card in all_cards(ranks) if card not in counts],
        "repeated": [card for card, count in counts.items() if count > 1],
        f"beyond the {ranks} ranks in play": [card for card in counts if card.rank > ranks],
    }
    return "; ".join(
        f"{fault}: {' '.join(map(str, found))}" for fault, found in faults.items() if found
    )


def _splitmix64(state: int) -> Iterator[int]:
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        mixed = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        yield mixed ^ mixed >> 31
