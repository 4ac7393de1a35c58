"""The engine's sets of cards and of actions in 32-bit words, which is JAX's default width.

Everything here works on arrays of sets or of card numbers, element by element. XLA makes fast
code of arithmetic on one number a game, and slow code of reductions over short axes.
"""

import functools
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from solitario_env.engine.position import ACES, ALL_CARDS, CLUBS, PILES, SUITS
from solitario_env.engine.rules import ACTION_COUNT, ROUTES

NO_CARD = -1
_WORD = 32
_ONE, _ONES = np.uint32(1), np.uint32(2**_WORD - 1)

#: The source and the destination of each work-to-work action.
REARRANGING = {action: route for action, route in enumerate(ROUTES) if max(route) < PILES}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class CardSet:
    """A set of cards, as the bits of two 32-bit words."""

    low: Any  # uint32: the ranks up to the jack
    high: Any  # uint32: the queens and the kings

    def __and__(self, other: "CardSet") -> "CardSet":
        return CardSet(self.low & other.low, self.high & other.high)

    def __or__(self, other: "CardSet") -> "CardSet":
        return CardSet(self.low | other.low, self.high | other.high)

    def __xor__(self, other: "CardSet") -> "CardSet":
        return CardSet(self.low ^ other.low, self.high ^ other.high)

    def __invert__(self) -> "CardSet":
        return CardSet(~self.low, ~self.high)

    def __lshift__(self, places: int) -> "CardSet":
        return CardSet(self.low << places, self.high << places | self.low >> _WORD - places)

    def __rshift__(self, places: int) -> "CardSet":
        return CardSet(self.low >> places | self.high << _WORD - places, self.high >> places)

    def __getitem__(self, index: Any) -> "CardSet":
        return CardSet(self.low[index], self.high[index])

    def any(self) -> Array:
        return jnp.asarray(self.low | self.high != 0)

    def size(self) -> Array:
        return popcount(self.low) + popcount(self.high)

    def has(self, number: Any) -> Array:
        return self._from(number) & 1 != 0

    def suits_at(self, rank: Any) -> Array:
        """Its cards of one rank, as a set of suits. There are none below the aces."""
        return self._from(SUITS * rank) & ACES

    def lowest(self) -> Array:
        """The number of its lowest card, or `NO_CARD`."""
        in_high = jnp.where(self.high != 0, _WORD + _lsb(self.high), NO_CARD)
        return jnp.where(self.low != 0, _lsb(self.low), in_high)

    def highest(self) -> Array:
        """The number of its highest card, or `NO_CARD`."""
        return jnp.where(self.high != 0, _WORD + _msb(self.high), _msb(self.low))

    def only_if(self, test: Any) -> "CardSet":
        return CardSet(jnp.where(test, self.low, 0), jnp.where(test, self.high, 0))

    def union(self) -> "CardSet":
        """Of the sets along the first axis. XLA would not fuse a reduction with its neighbours."""
        return functools.reduce(operator.or_, (self[i] for i in range(len(self.low))))

    def _from(self, number: Any) -> Array:
        word = jnp.where(number >> 5 == 0, self.low, jnp.where(number >> 5 == 1, self.high, 0))
        return word >> _place(number)


def constant(bits: int) -> CardSet:
    return CardSet(jnp.uint32(bits % 2**_WORD), jnp.uint32(bits >> _WORD))


def popcount(word: Any) -> Array:
    return lax.population_count(word).astype(jnp.int32)


def rank_of(number: Any) -> Any:
    """It is -1 for `NO_CARD`."""
    return number >> 2


def suit_of(number: Any) -> Any:
    return number & 3


def card(number: Any) -> CardSet:
    """The set of one card; empty for `NO_CARD`."""
    return _placed(_ONE, number)


def rank_cards(rank: Any) -> CardSet:
    return _placed(np.uint32(ACES), SUITS * rank)


def suit_cards(suit: Any) -> CardSet:
    clubs, places = constant(CLUBS), _place(suit)
    return CardSet(clubs.low << places, clubs.high << places)


def below(number: Any) -> CardSet:
    """The cards with smaller numbers."""
    part = CardSet(*(word - (word != 0) for word in vars(card(number)).values()))
    return CardSet(jnp.where(number >= _WORD, _ONES, part.low), part.high)


def lower_in_suit(number: Any) -> CardSet:
    return suit_cards(suit_of(number)) & below(number)


def lower_than_any(cards: CardSet) -> CardSet:
    """The cards that are lower than one of these in its suit."""
    lower = cards >> SUITS
    for ranks in (1, 2, 4, 1):
        lower |= lower >> SUITS * ranks
    return lower


def other_suits(number: Any) -> Array:
    """As a set of suits; empty for `NO_CARD`."""
    return jnp.where(number >= 0, ACES ^ _ONE << _place(suit_of(number)), 0)


def wanted(home: CardSet) -> CardSet:
    """The next card of each foundation."""
    return (home << SUITS | constant(ACES)) & ~home & constant(ALL_CARDS)


def _placed(bits: Any, number: Any) -> CardSet:
    word = bits << _place(number)
    return CardSet(jnp.where(number >> 5 == 0, word, 0), jnp.where(number >> 5 == 1, word, 0))


def _place(number: Any) -> Array:
    """A card's place within its word."""
    return jnp.asarray(number & _WORD - 1).astype(jnp.uint32)


def _msb(word: Any) -> Array:
    return _WORD - 1 - lax.clz(word).astype(jnp.int32)


def _lsb(word: Any) -> Array:
    return _msb(word & -word)


def action_set(tests: Mapping[int, Any]) -> Array:
    """The actions whose test holds."""
    members: list[Array] = [jnp.int32(test) << action for action, test in tests.items()]
    return functools.reduce(operator.or_, members)


def as_mask(actions: Array) -> Array:
    return actions >> np.arange(ACTION_COUNT, dtype=np.int32) & 1 != 0
