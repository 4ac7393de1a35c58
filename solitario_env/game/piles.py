"""The generic pile, and the four kinds of card pile, each knowing what it accepts."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from solitario_env.game.cards import Card, Rank, Suit

T = TypeVar("T")


class Pile(Generic[T]):
    """A stack of cards. A loop goes through it from the bottom, and `reversed` from the top.

    Args:
        items: what it holds at first, from the bottom up.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items = list(items)

    @property
    def top(self) -> T | None:
        """The last item pushed, or None if the pile is empty."""
        return self._items[-1] if self._items else None

    def push(self, item: T) -> None:
        """Put something on top. It is the game that enforces the rules, and not the pile.

        Args:
            item: what to put there.
        """
        self._items.append(item)

    def pop(self) -> T:
        """Take the top item off.

        Returns:
            That item.
        """
        if not self._items:
            raise IndexError("the pile is empty")
        return self._items.pop()

    def clear(self) -> None:
        """Take every item off."""
        self._items.clear()

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __reversed__(self) -> Iterator[T]:
        return reversed(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pile) and self._items == other._items

    def __str__(self) -> str:
        return " ".join(map(str, self._items))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} [{self}]>"


class CardPile(Pile[Card]):
    """A pile on the table."""

    def refusal(self, card: Card) -> str | None:
        """The rule that keeps a player from putting `card` here, or None."""
        return None

    def accepts(self, card: Card) -> bool:
        """Whether a player may put `card` here."""
        return self.refusal(card) is None


class Stock(CardPile):
    """The face-down cards (mazo). Its top is the next card drawn."""

    def refusal(self, card: Card) -> str | None:
        return "nothing goes back to the stock"


class Waste(CardPile):
    """The cards drawn and not yet played (montón). It takes whatever the stock gives."""


class WorkPile(CardPile):
    """A run that falls by one rank at a time, never on the same suit (pila de trabajo)."""

    def refusal(self, card: Card) -> str | None:
        top = self.top
        if top is None:
            return None
        if top.rank != card.rank + 1:
            return f"{card} cannot go on {top}: a work pile takes only the rank below its top card"
        if top.suit == card.suit:
            return f"{card} cannot go on {top}: a work pile takes only another suit"
        return None


class Foundation(CardPile):
    """One suit, built up from its ace (pila de salida)."""

    def __init__(self, suit: Suit, cards: Iterable[Card] = ()) -> None:
        super().__init__(cards)
        self.suit = suit

    def refusal(self, card: Card) -> str | None:
        if card.suit == self.suit and card.rank == len(self) + 1:
            return None
        if len(self) >= Rank.KING:
            return f"{card} cannot go on a foundation that is complete"
        return f"{card} cannot go on the foundation, which needs {Card(self.suit, len(self) + 1)}"
