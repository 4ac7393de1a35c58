"""Looking up the ways out of a position that has only work-to-work moves. See `stuck_table.py`."""

import functools
import operator

import jax.numpy as jnp
import numpy as np
from jax import Array

from solitario_env.engine.card_sets import RANKS, SUITS
from solitario_env.engine.position import PILES
from solitario_env.jax_env.action_sets import REARRANGING, action_set
from solitario_env.jax_env.card_sets import (
    CardSet,
    rank_cards,
    rank_of,
    suit_cards,
    suit_of,
    wanted,
)
from solitario_env.jax_env.position import Position, tops_of, waste_top
from solitario_env.jax_env.stuck_table import GAPS, MOVABLE, NEVER, PAIRS, StuckTable
from solitario_env.jax_env.xla import computed_once

_PILE, _DEPTH = np.array(MOVABLE, np.int32).T
_PLACES = np.arange(PILES, dtype=np.int32)


def ways_out(position: Position, table: StuckTable) -> Array:
    """The actions that begin a shortest way to another kind of move; none if the game is stuck."""
    order, work = _sorted_by_top(position.work)
    ranks = _top_ranks(work)
    pattern: Array | int = 0
    for pile in range(1, PILES):
        pattern = GAPS * pattern + jnp.clip(ranks[pile] - ranks[pile - 1], 0, GAPS - 1)

    rank, own = ranks[_PILE] + _DEPTH, work[_PILE]
    suit, holder = own.suits_at(rank), _PILE
    for pile in range(PILES):
        holder = jnp.where(work[pile].suits_at(rank + 1) & suit != 0, pile, holder)
    terms = jnp.asarray(table.row_terms)[pattern, np.arange(len(MOVABLE)), holder]
    entries = jnp.asarray(table.entries)[sum(terms.astype(jnp.int32))]

    # Lifting a card is a way out if it empties its pile, or bares a card that is of use.
    waste = waste_top(position)
    useful = wanted(position.home) | rank_cards(rank_of(waste) + 1) & ~suit_cards(suit_of(waste))
    is_exit = (own & ~useful).suits_at(rank + 1) == 0
    exits = list(computed_once(jnp.where(is_exit, entries, NEVER)))
    fewest = functools.reduce(jnp.minimum, exits) >> len(PAIRS)
    nearest = (each * (each >> len(PAIRS) == fewest) for each in exits)
    moves = computed_once(functools.reduce(operator.or_, nearest))
    return action_set(
        {i: _has_pair(moves, order[a], order[b]) for i, (a, b) in REARRANGING.items()}
    )


def _top_ranks(work: CardSet) -> Array:
    """The piles that a smaller game lacks come last, each far from any other."""
    return jnp.where(work.any(), rank_of(tops_of(work)), RANKS + SUITS + 2 * _PLACES)


def _sorted_by_top(work: CardSet) -> tuple[Array, CardSet]:
    """Each pile's place in the order, and the piles in that order."""
    keys = PILES * _top_ranks(work) + _PLACES
    order = computed_once(sum((keys[pile] < keys for pile in range(PILES)), jnp.int32(0)))
    placed = (work[pile].only_if(order[pile] == _PLACES) for pile in range(PILES))
    return order, functools.reduce(operator.or_, placed)


def _has_pair(moves: Array, source: Array, target: Array) -> Array:
    """`PAIRS` begin (0, 1), (0, 2), (0, 3), (1, 2), so a pair's sum all but gives its bit."""
    return (source < target) & (moves >> jnp.maximum(source + target - (source == 0), 0) & 1 != 0)
