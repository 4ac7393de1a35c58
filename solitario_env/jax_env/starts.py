"""From the engine's pools of starts, which are checked on the host, to positions on the device."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from solitario_env.engine.actions import DESTINATION, SOURCE, as_sets
from solitario_env.engine.batch import Batch
from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.observation.fields import OBSERVATION_FIELDS
from solitario_env.engine.pool import Pool
from solitario_env.game.rules import Rules
from solitario_env.jax_env.card_sets import NO_CARD, CardSet
from solitario_env.jax_env.position import NO_PLACE, Position, play, position_of
from solitario_env.jax_env.repeat_rule import Trail, extended, new_trail
from solitario_env.jax_env.xla import with_usual_promotion

MOST_STARTS = 1_000_000
#: The most work-to-work moves in a row that a start's history may end in.
LONGEST_TRAIL = 120


class Start(NamedTuple):
    """A position that an episode can begin from, with its masks worked out."""

    position: Position
    trail: Trail  # with only as much room as it needs
    legal: Array  # a set of actions, as is the next
    allowed: Array


@with_usual_promotion
def starts_on_device(
    pool: Pool, rules: Rules, view: str, allow_repeats: bool
) -> tuple[Start, np.ndarray]:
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
    return Start(position, trail, legal, allowed), shown.observations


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
