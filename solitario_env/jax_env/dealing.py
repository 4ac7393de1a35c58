"""New games on the device: random deals, and the engine's pools of starts, which the host checks.

Under `vmap` every game pays for a reset at every step, so a reset is cheap. The next deck is
shuffled during the game before, by a swap or two at each step.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from solitario_env.engine.batch import Batch
from solitario_env.engine.fields import OBSERVATION_FIELDS
from solitario_env.engine.pool import Pool
from solitario_env.engine.position import CARDS, PILES
from solitario_env.engine.rules import DESTINATION, SOURCE, as_sets
from solitario_env.game.rules import Rules
from solitario_env.jax_env.bitboards import NO_CARD, CardSet, below, card, constant
from solitario_env.jax_env.position import NO_PLACE, Position, Sizes, play, position_of, waste_top
from solitario_env.jax_env.repeat_rule import Trail, extended, mix, new_trail
from solitario_env.jax_env.xla import with_usual_promotion

_PLACES = np.arange(CARDS, dtype=np.int32)

MOST_STARTS = 1_000_000
#: The most work-to-work moves in a row that a start's history may end in.
LONGEST_TRAIL = 120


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


class DeviceStart(NamedTuple):
    """A position that an episode can begin from, with its masks worked out."""

    position: Position
    trail: Trail  # with only as much room as it needs
    legal: Array  # a set of actions, as is the next
    allowed: Array


@with_usual_promotion
def starts_on_device(
    pool: Pool, rules: Rules, view: str, allow_repeats: bool
) -> tuple[DeviceStart, np.ndarray]:
    """A batch with a row for each of the pool's entries, and the engine's observations of them."""
    if len(pool.entries) > MOST_STARTS:
        raise ValueError(f"the JAX env takes at most {MOST_STARTS:,} starts")
    batch = Batch(len(pool.entries), rules, view, allow_repeats)
    shown = batch.reset(starts=pool)
    _, deals, trails, _ = batch.snapshot()
    if trails.shape[1] > LONGEST_TRAIL + 1:
        raise ValueError(
            f"a start for the JAX env may end in at most {LONGEST_TRAIL} work-to-work moves"
        )
    start, spots = deals["start"], np.arange(CARDS)

    def listed(order: np.ndarray, size: np.ndarray) -> np.ndarray:
        cards = np.take_along_axis(deals["talon"], order.clip(0, CARDS - 1), axis=1)
        return np.where(spots < size[:, None], cards.astype(np.int8), NO_CARD)

    in_waste = start["waste"][:, None] >> spots & 1
    waste = listed(np.argsort(-(spots + 1) * in_waste, axis=1), in_waste.sum(axis=1))
    stock = listed(start["drawn"][:, None] + spots, deals["spots"] - start["drawn"])
    position, trail = _played(
        _words(start["work"]), _words(start["home"]), waste, stock, trails[:, :-1]
    )
    masks = shown.observations[:, OBSERVATION_FIELDS["legal"].slice] > 0, shown.masks
    legal, allowed = (jnp.asarray(as_sets(each), jnp.int32) for each in masks)
    return DeviceStart(position, trail, legal, allowed), shown.observations


@jax.jit
@jax.vmap
def _played(
    work: CardSet, home: CardSet, waste: Array, stock: Array, actions: Array
) -> tuple[Position, Trail]:
    """The position after its trail, which ends in zeros."""

    def step(game: tuple[Position, Trail], action: Array) -> tuple[tuple[Position, Trail], None]:
        move = [
            jnp.where(action, jnp.int32(each)[action], NO_PLACE) for each in (SOURCE, DESTINATION)
        ]
        return (play(game[0], *move), extended(game[1], game[0].work, *move)), None

    first = position_of(work, home, waste, stock), new_trail(len(actions))
    return lax.scan(step, first, actions)[0]


def _words(sets: np.ndarray) -> CardSet:
    return CardSet(sets.astype(np.uint32), (sets >> 32).astype(np.uint32))
