"""The table (tapete), which has all the piles of one position. Each pile knows what it accepts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from solitario_env.game.cards import (
    Card,
    Deck,
    Rank,
    Suit,
    checked_cards,
    missing_and_repeated,
    parse_cards,
)
from solitario_env.game.moves import WORK_PLACES, Place
from solitario_env.game.rules import Rules
from solitario_env.support.checks import quoted

T = TypeVar("T")

Cards = Iterable[Card] | str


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


class Table:
    """Where every card lies. A `Game` can begin from one.

    Each pile is given from its bottom card up, as cards or as text.

    Args:
        stock: the cards that are still to be drawn. The last one is drawn next.
        waste: the cards that were drawn and not yet played.
        work: a list with one pile for each work pile.
        foundations: four piles, in the order clubs, diamonds, hearts and spades.
    """

    def __init__(
        self,
        stock: Cards = (),
        waste: Cards = (),
        work: Iterable[Cards] = ((), (), (), ()),
        foundations: Iterable[Cards] = ((), (), (), ()),
    ) -> None:
        for name, piles in (("work", work), ("foundations", foundations)):
            if isinstance(piles, str) or not isinstance(piles, Iterable):
                raise ValueError(f"{name} must be a list of piles, not {quoted(piles)}")
        self.stock = Stock(card.turned_down() for card in _face_up(stock))
        self.waste = Waste(_face_up(waste))
        self.work = tuple(WorkPile(_face_up(cards)) for cards in work)
        built = [_face_up(cards) for cards in foundations]
        if len(built) != len(Suit):
            raise ValueError(f"a table has four foundations, in suit order, not {len(built)}")
        self.foundations = tuple(map(Foundation, Suit, built))

    def copy(self) -> Table:
        """Return a table with the same cards, which shares no pile with this one."""
        return Table(self.stock, self.waste, self.work, self.foundations)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and vars(self) == vars(other)

    def __repr__(self) -> str:
        piles = ", ".join(f"{name}={text!r}" for name, text in pile_texts(self).items())
        return f"Table({piles})"


def dealt(deck: Deck, rules: Rules) -> Table:
    """Deal one card to each work pile, one to the waste, and the rest to the stock."""
    if len(deck) != rules.deck_size:
        raise ValueError(
            f"the deck has {len(deck)} cards, but {rules} needs {rules.deck_size}:"
            f" {missing_and_repeated(deck, rules.ranks)}"
        )
    piles = rules.work_piles
    return Table(reversed(deck[piles + 1 :]), [deck[piles]], [[card] for card in deck[:piles]])


def check_table(table: Table, rules: Rules) -> None:
    """Raise a ValueError unless `table` is a position of a game with these rules."""
    if len(table.work) != rules.work_piles:
        raise ValueError(
            f"the table has {len(table.work)} work piles, but {rules} needs {rules.work_piles}"
        )
    piles = (table.stock, table.waste, *table.work, *table.foundations)
    cards = checked_cards(card for pile in piles for card in pile)
    if fault := missing_and_repeated(cards, rules.ranks):
        raise ValueError(f"the table does not hold the deck of {rules}: {fault}")
    fresh = (*(WorkPile() for _ in table.work), *map(Foundation, Suit))
    for pile, rebuilt in zip((*table.work, *table.foundations), fresh, strict=True):
        for card in pile:
            if reason := rebuilt.refusal(card):
                raise ValueError(f"the table is impossible: {reason}")
            rebuilt.push(card)


def pile_at(table: Table, place: Place, card: Card | None = None) -> CardPile:
    """The pile at `place`; for the foundations, the one that `card` belongs to."""
    if place is Place.STOCK:
        return table.stock
    if place is Place.WASTE:
        return table.waste
    if place is Place.FOUNDATION:
        assert card is not None
        return table.foundations[card.suit]
    return table.work[WORK_PLACES.index(place)]


def pile_texts(table: Table) -> dict[str, str | list[str]]:
    """The arguments of `Table` that rebuild `table`, as text."""
    return {
        "stock": str(table.stock),
        "waste": str(table.waste),
        "work": [str(pile) for pile in table.work],
        "foundations": [str(pile) for pile in table.foundations],
    }


def _face_up(cards: Cards) -> list[Card]:
    listed = parse_cards(cards) if isinstance(cards, str) else checked_cards(cards)
    return [card.turned_up() for card in listed]
