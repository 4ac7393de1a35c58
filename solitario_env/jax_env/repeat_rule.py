"""The repeat rule of `engine/rules.py`, on 32-bit Zobrist hashes.

An arrangement is told by what each card lies on, whatever the order of the piles. Only those since
the last other move are ever compared, so the hash of the first of them can be anything.
"""

import functools
import operator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from solitario_env.engine.position import PILES
from solitario_env.jax_env.bitboards import REARRANGING, CardSet, action_set, card
from solitario_env.jax_env.position import tops_of
from solitario_env.jax_env.xla import batch_maximum, derived_from, on_a_cpu

_CHUNK = 8  # hashes that are compared at a time


class Trail(NamedTuple):
    """The arrangements since the last irreversible move, which the repeat rule bars."""

    key: Any  # uint32: the hash of the present arrangement
    length: Any
    seen: Any  # (room,) uint32: the hashes before it


NO_TRAIL = Trail(np.uint32(0), np.int32(0), np.zeros(0, np.uint32))


def new_trail(room: int) -> Trail:
    return Trail(jnp.uint32(0), jnp.int32(0), jnp.zeros((room // _CHUNK + 1) * _CHUNK, jnp.uint32))


def extended(trail: Trail, work: CardSet, source: Array, destination: Array) -> Trail:
    """After a move from the piles `work`. With a negative source, there was none."""
    rearranges = (source >= 0) & (source < PILES) & (destination < PILES)
    tops, lifted = _tops_and_lifted(trail.key, work)
    key = lifted[source % PILES] ^ _lying_on(tops[source % PILES], tops[destination % PILES])
    length = jnp.where(rearranges, trail.length + 1, jnp.where(source < 0, trail.length, 0))
    seen = trail.seen.at[trail.length].set(trail.key, mode="drop")
    return Trail(jnp.where(rearranges, key, trail.key), length, seen)


def repeats(trail: Trail, work: CardSet) -> Array:
    """The set of actions that would bring back an arrangement, if they are legal."""
    tops, lifted = _tops_and_lifted(trail.key, work)
    keys = {i: lifted[a] ^ _lying_on(tops[a], tops[b]) for i, (a, b) in REARRANGING.items()}

    def leading_to(hashes: list[Array]) -> Array:
        return action_set({i: _is_among(key, hashes) for i, key in keys.items()})

    def look_in(chunk: Array, found: Array) -> Array:
        seen = lax.dynamic_slice(trail.seen, (_CHUNK * chunk,), (_CHUNK,))
        # The unused places, of which there is at least one, stand for the present arrangement.
        is_set = _CHUNK * chunk + np.arange(_CHUNK) < trail.length
        return found | leading_to(list(jnp.where(is_set, seen, trail.key)))

    def as_far_as_needed() -> Array:
        chunks = (batch_maximum(trail.length) + _CHUNK) // _CHUNK
        found: Array = lax.fori_loop(0, chunks, look_in, derived_from(trail.length, jnp.int32(0)))
        return found

    def all_at_once() -> Array:
        """An accelerator would make the host wait at each round of a loop with no fixed count."""
        seen = jnp.where(jnp.arange(len(trail.seen)) < trail.length, trail.seen, trail.key)
        return action_set({i: (seen == key).any() for i, key in keys.items()})

    return on_a_cpu(as_far_as_needed, all_at_once)


def _is_among(key: Array, hashes: list[Array]) -> Array:
    return functools.reduce(operator.or_, (key == each for each in hashes))


def mix(bits: Any) -> Array:
    """MurmurHash3's finaliser: a one-to-one hash of 32 bits."""
    word = jnp.asarray(bits).astype(jnp.uint32)
    word = (word ^ word >> 16) * np.uint32(0x85EBCA6B)
    word = (word ^ word >> 13) * np.uint32(0xC2B2AE35)
    return word ^ word >> 16


def _tops_and_lifted(key: Array, work: CardSet) -> tuple[Array, Array]:
    """Each pile's top card, and the hash with that card lifted off."""
    tops = tops_of(work)
    return tops, key ^ _lying_on(tops, tops_of(work ^ card(tops)))


def _lying_on(number: Array, parent: Array) -> Array:
    return mix((number << 8) + parent + 2)
