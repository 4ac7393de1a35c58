"""Gumbel MuZero's tree search from mctx, on the JAX env, with no look at the stock.

Each search runs on a copy of the game whose hidden cards are shuffled, and several such searches
vote. A hand-written prior and value stand where your network would.

python agents/examples/jax_search.py --help
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import tyro
from jax import Array

from solitario_env import ACTIONS, OBSERVATION_FIELDS, Place, States, evaluate, make_jax_env

VALIDATION = 20_000_000_000  # the first of the deals that are meant for tuning
PRIOR = np.array(
    [
        2.0 * (move.destination is Place.FOUNDATION) - (move.source is Place.STOCK)
        for move in ACTIONS
    ]
)
#: The value of a position, as a weight for each of some fields of its observation.
WEIGHTS = {"waste_size": -1.0, "burying_count": -0.4, "pile_empty": 0.03}
# The repeat rule keeps a hash for each step of the limit, in every node. A search needs few.
env = make_jax_env(max_episode_steps=64)


@dataclass(frozen=True)
class Settings:
    simulations: int = 16
    """Of each search."""
    shuffles: int = 2
    """Searches for each move, each with its own order of the stock."""
    games: int = 100
    """Validation deals to play."""


def rated(states: Any) -> dict[str, Array]:
    """The prior and the value, under mctx's names."""
    parts = [
        w * states.observation[:, OBSERVATION_FIELDS[name].slice] for name, w in WEIGHTS.items()
    ]
    prior = jnp.where(states.legal_action_mask, PRIOR, -1e9)
    return {"prior_logits": prior, "value": jnp.concatenate(parts, axis=1).sum(axis=1)}


def expand(_params: None, _key: Array, actions: Array, states: Any) -> tuple[Any, Any]:
    states = jax.vmap(env.step)(states, actions)
    # A game that is over keeps its value and gets no more reward, so no discount is needed.
    outcome = {"reward": states.rewards[:, 0], "discount": jnp.ones(len(actions))}
    return mctx.RecurrentFnOutput(**outcome, **rated(states)), states


@partial(jax.jit, static_argnums=0)
def choose(settings: Settings, states: Any, key: Array) -> Array:
    def search(key: Array) -> Any:
        for_shuffles, for_search = jax.random.split(key)
        roots = jax.vmap(env.shuffled)(states, jax.random.split(for_shuffles, len(states.won)))
        root = mctx.RootFnOutput(**rated(roots), embedding=roots)
        barred = ~states.legal_action_mask
        found = mctx.gumbel_muzero_policy(
            None, for_search, root, expand, settings.simulations, barred
        )
        return found.action_weights

    votes = jax.lax.map(search, jax.random.split(key, settings.shuffles)).sum(axis=0)
    return jnp.where(states.legal_action_mask, votes, -1).argmax(axis=1)


class Searcher:
    """A policy for `evaluate`, which gives it observations alone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.key = jax.random.key(0)

    def __call__(self, observations: Any, masks: Any) -> Any:
        # A live game stands in for each that has ended, since a new size would be compiled anew.
        rows = np.where(masks.any(axis=1), np.arange(len(masks)), masks.any(axis=1).argmax())
        states = env.from_starts(States.sample(observations[rows], 0, masks[rows]))
        self.key, key = jax.random.split(self.key)
        return np.asarray(choose(self.settings, states, key))


if __name__ == "__main__":
    chosen = tyro.cli(Settings, description=__doc__)
    print(evaluate(Searcher(chosen), chosen.games, VALIDATION))
