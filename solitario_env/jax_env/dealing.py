"""New games on the device. Under `vmap` every game pays for a reset at every step, so it is cheap.

The next deck is shuffled during the game before, by a swap or two at each step.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.position import PILES
from solitario_env.game.rules import Rules
from solitario_env.jax_env.card_sets import NO_CARD, CardSet, below, card, constant
from solitario_env.jax_env.position import Position, Sizes, position_of, waste_top
from solitario_env.jax_env.repeat_rule import mix

_PLACES = np.arange(CARDS, dtype=np.int32)


class Dealer(NamedTuple):
    """The state of a deck that is being shuffled."""

    deck: Array  # (40,) int8: the cards in play, and then NO_CARD
    swaps: Array  # of the Fisher-Yates shuffle that is under way
    seed: Array  # uint32, as is the counter. Together they give the next random number.
    counter: Array


def new_dealer(key: Array, sizes: Sizes) -> Dealer:
    """With a deck that is ready to deal."""
    for_deck, for_stream = jax.random.split(key)
    deck = _in_random_order(below(sizes.deck_size), for_deck)
    seed, counter = jax.random.bits(for_stream, (2,), jnp.uint32)
    return Dealer(deck, jnp.int32(sizes.deck_size), seed, counter)


def random_below(dealer: Dealer, bound: Array | int) -> tuple[Array, Dealer]:
    bits = mix(mix(dealer.counter) ^ dealer.seed)
    number = (bits % jnp.uint32(bound)).astype(jnp.int32)
    return number, dealer._replace(counter=dealer.counter + 1)


def swaps_a_step(rules: Rules, step_limit: int) -> int:
    """Enough for the shortest game, which ends with its stock or at the step limit."""
    return math.ceil(rules.deck_size / min(rules.deck_size - rules.work_piles - 1, step_limit))


def shuffled_further(dealer: Dealer, sizes: Sizes, swaps: int) -> Dealer:
    for _ in range(swaps):
        # A shuffled deck stays so under further swaps of the last card with any.
        last = jnp.minimum(dealer.swaps, sizes.deck_size - 1)
        other, dealer = random_below(dealer, last + 1)
        deck = jnp.where(last == _PLACES, dealer.deck[other], dealer.deck)
        deck = jnp.where(other == _PLACES, dealer.deck[last], deck)
        dealer = dealer._replace(deck=deck, swaps=last + 1)
    return dealer


def dealt(deck: Array, sizes: Sizes) -> Position:
    piles = sizes.work_piles
    firsts = jnp.where(_PLACES[:PILES] < piles, deck[:PILES].astype(jnp.int32), NO_CARD)
    talon = lax.dynamic_slice(jnp.pad(deck, (0, PILES), constant_values=NO_CARD), [piles], [CARDS])
    position = position_of(card(firsts), constant(0), talon[:1], talon[1:])
    return position._replace(stock_size=jnp.int32(sizes.deck_size - piles - 1))


def with_hidden_cards_shuffled(position: Position, key: Array, sizes: Sizes, view: str) -> Position:
    """The result depends on the key and on what the view shows, and on nothing else."""
    if view == "open":
        return position
    waste = position.waste.order
    seen = card(waste_top(position)) if view == "table" else position.waste.cards
    hidden = below(sizes.deck_size) & ~(seen | position.home | position.work.union())
    numbers = _in_random_order(hidden, key)
    stock = jnp.where(position.stock_size > _PLACES, numbers, NO_CARD)
    if view == "table":
        is_covered = (_PLACES > 0) & (waste >= 0)
        waste = jnp.where(is_covered, jnp.roll(numbers, 1 - position.stock_size), waste)
    return position_of(position.work, position.home, waste, stock)


def _in_random_order(cards: CardSet, key: Array) -> Array:
    """Of shape (40,), and so filled up with `NO_CARD`."""
    numbers = jax.random.permutation(key, _PLACES)
    numbers = numbers[jnp.argsort(~cards.has(numbers), stable=True)]
    return jnp.where(cards.has(numbers), numbers, NO_CARD).astype(jnp.int8)
