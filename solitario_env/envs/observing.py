"""From a `Game` to what an agent sees of it, and back. `States` does the same for batches."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.states import States
from solitario_env.game.game import Game, checked_game


def observe(game: Game, view: str = "recall") -> NDArray[np.float32]:
    """The observation that `Solitario-v0` gives for this position and view."""
    return np.asarray(States(checked_game(game), allow_repeats=True).observe(view)[0])


def action_mask(game: Game, allow_repeats: bool = False) -> NDArray[np.bool_]:
    """Which actions `Solitario-v0` would play after this game's history."""
    return np.asarray(States(checked_game(game), allow_repeats=allow_repeats).masks[0])


def sample_game(observation: ArrayLike, rng: np.random.Generator | int | None = None) -> Game:
    """A `Game` that agrees with an observation, with the cards that it hides shuffled.

    `rng` is a NumPy generator or a seed. The game has no history.
    """
    return States.sample(np.asarray(observation)[None], rng).game(0)
