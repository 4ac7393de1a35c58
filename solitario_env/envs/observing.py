"""Converting between a `Game` and its observation.

`States` converts whole batches.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.decode import decode
from solitario_env.engine.fields import CARDS_SHAPE, OBSERVATION_SIZE
from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.states import States, observed, states_of
from solitario_env.game.game import Game, checked_game
from solitario_env.game.rules import STANDARD
from solitario_env.jit import Array


def observe(game: Game, view: str = "recall") -> NDArray[np.float32]:
    """Make the observation that `Solitario-v0` gives for a game's position.

    Args:
        game: a `Game`.
        view: "recall", "table" or "open".

    Returns:
        An array of float32, of shape (398,).
    """
    return np.asarray(States(checked_game(game), allow_repeats=True).observe(view)[0])


def action_mask(game: Game, allow_repeats: bool = False) -> NDArray[np.bool_]:
    """Tell which actions `Solitario-v0` would allow after a game's history.

    Args:
        game: a `Game`.
        allow_repeats: whether to leave out the repeat rule.

    Returns:
        Booleans of shape (22,).
    """
    return np.asarray(States(checked_game(game), allow_repeats=allow_repeats).masks[0])


def sample_game(observation: ArrayLike, rng: np.random.Generator | int | None = None) -> Game:
    """Make up a game that agrees with an observation, by shuffling the cards that it hides.

    Args:
        observation: one observation, of shape (398,), or by cards of shape (40, 4).
        rng: a NumPy generator or a seed. The default is a new generator with a random seed.

    Returns:
        A `Game` with no history.
    """
    return States.sample(np.asarray(observation)[None], rng).game(0)


def card_observations(observations: ArrayLike) -> NDArray[np.uint8]:
    """Convert observations to the small form that `observation="cards"` gives.

    Args:
        observations: a batch of observations, of shape (n, 398), or by cards of shape (n, 40, 4).

    Returns:
        An array of uint8, of shape (n, 40, 4). The card of row 4 * (rank - 1) + suit has four
        bytes: its place, how many cards lie on it, the size of its pile, and a number for the view
        and the work piles.
    """
    return converted(observations, "cards")


def converted(observations: ArrayLike, kind: str) -> Array:
    """Observations of either kind, in any mix of games, as this kind."""
    deals, views = decode(observations)
    # The encoders take the rules from each deal.
    states = states_of(pool_of_deals(deals), STANDARD, True)
    by_cards = kind == "cards"
    found = observed(states, int(views[0]) if len(views) else 0, by_cards)
    for view in set(views.tolist()) - set(views[:1].tolist()):
        found[views == view] = observed(states[views == view], view, by_cards)
    return found


def as_kind(observations: Any, kind: str) -> Any:
    """The same, but anything that is not plainly of the other kind is left as it is."""
    other = (OBSERVATION_SIZE,) if kind == "cards" else CARDS_SHAPE
    return converted(observations, kind) if np.shape(observations)[1:] == other else observations
