"""A position, and what an action does to it. Each function is for one game, and is `vmap`ped."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from solitario_env.engine.position import CARDS, PILES
from solitario_env.engine.rules import FOUNDATION, ROUTES, STOCK, WASTE
from solitario_env.jax_env.bitboards import (
    NO_CARD,
    CardSet,
    action_set,
    card,
    lower_in_suit,
    rank_of,
    suit_of,
    wanted,
)
from solitario_env.jax_env.xla import computed_once

NO_PLACE = -1
_DEPTH_BITS = 6


class Sizes(NamedTuple):
    """`Rules` as data, so that one compiled program serves them all."""

    deck_size: Any
    work_piles: Any


class Waste(NamedTuple):
    """Like the waste tracker of `engine/encode.py`, whose depths are bit-sliced the same way."""

    order: Array  # (40,) int8: from the top down, and then NO_CARD
    cards: CardSet
    burying: CardSet  # the cards that lie above a lower one of their suit
    burying_depths: CardSet  # the same as a set of depths, which takes as many bits
    depth_bits: tuple[CardSet, ...]


class Position(NamedTuple):
    """Where all the cards lie."""

    work: CardSet  # (4,)
    home: CardSet
    waste: Waste
    stock: Array  # (40,) int8: in drawing order, and then NO_CARD
    stock_size: Array


def position_of(work: CardSet, home: CardSet, waste: Array, stock: Array) -> Position:
    """`waste` lists its cards from the top down. It and `stock` may end in any `NO_CARD`s."""
    stock = _padded(stock)
    return Position(work, home, waste_of(waste), stock, (stock >= 0).sum(dtype=jnp.int32))


def waste_of(order: Array) -> Waste:
    numbers, depths = order.astype(jnp.int32), np.arange(len(order))
    is_beneath = depths[:, None] < depths
    buries = (lower_in_suit(numbers[:, None]).has(numbers) & is_beneath).any(axis=1)

    def gathered(members: Any, chosen: Any) -> CardSet:
        sets = card(members).only_if(chosen)  # They are disjoint, so their sum is their union.
        return CardSet(sets.low.sum(dtype=jnp.uint32), sets.high.sum(dtype=jnp.uint32))

    depth_bits = tuple(gathered(numbers, depths >> digit & 1) for digit in range(_DEPTH_BITS))
    cards, burying = gathered(numbers, True), gathered(numbers, buries)
    return Waste(_padded(order), cards, burying, gathered(depths, buries), depth_bits)


def tops_of(work: CardSet) -> Array:
    return computed_once(work.lowest())


def waste_top(position: Position) -> Array:
    return position.waste.order[0].astype(jnp.int32)


def legal_actions(position: Position, piles: Array) -> Array:
    """The set of actions that the bare rules allow."""
    tops, ready = (*tops_of(position.work), waste_top(position)), wanted(position.home)

    def is_legal(source: int, destination: int) -> Any:
        if source == STOCK:
            return position.stock_size > 0
        if destination == FOUNDATION:
            return ready.has(tops[source])
        moving, onto = tops[source], tops[destination]
        follows = (rank_of(onto) == rank_of(moving) + 1) & (suit_of(onto) != suit_of(moving))
        return (moving >= 0) & jnp.where(onto >= 0, follows, destination < piles)

    return computed_once(action_set({i: is_legal(*route) for i, route in enumerate(ROUTES)}))


def play(position: Position, source: Array, destination: Array) -> Position:
    """After a legal move. With `NO_PLACE` for both, nothing changes."""
    work, places = position.work, np.arange(PILES)
    draws, takes = source == STOCK, source == WASTE
    number = jnp.where(takes, waste_top(position), NO_CARD)
    for place, top in enumerate(tops_of(work)):
        number = jnp.where(source == place, top, number)
    moving = card(computed_once(number))
    return Position(
        work & ~moving | moving.only_if(places == destination),
        position.home | moving.only_if(destination == FOUNDATION),
        _tracked(position.waste, moving.only_if(takes), position.stock[0], takes, draws),
        jnp.where(draws, _without_first(position.stock), position.stock),
        position.stock_size - draws,
    )


def select(test: Array, if_true: Any, if_false: Any) -> Any:
    return jax.tree.map(lambda one, other: jnp.where(test, one, other), if_true, if_false)


def _tracked(waste: Waste, taken: CardSet, drawn: Array, takes: Array, draws: Array) -> Waste:
    number = drawn.astype(jnp.int32)
    added, buries = card(number).only_if(draws), draws & (lower_in_suit(number) & waste.cards).any()
    # All the other cards sink or rise by one: a ripple carry, for all of them at once.
    carry, depth_bits = (waste.cards & ~taken).only_if(takes | draws), []
    for digit in waste.depth_bits:
        depth_bits.append(digit ^ carry)
        carry &= select(takes, ~digit, digit)
    pushed = (
        jnp.append(drawn, waste.order[:-1]),
        waste.burying_depths << 1 | card(0).only_if(buries),
    )
    popped = _without_first(waste.order), waste.burying_depths >> 1
    order, depths = select(
        draws, pushed, select(takes, popped, (waste.order, waste.burying_depths))
    )
    burying = waste.burying & ~taken | added.only_if(buries)
    return Waste(order, waste.cards ^ taken ^ added, burying, depths, tuple(depth_bits))


def _without_first(order: Array) -> Array:
    return _padded(order[1:])


def _padded(order: Array) -> Array:
    return jnp.pad(order.astype(jnp.int8), (0, CARDS - len(order)), constant_values=NO_CARD)
