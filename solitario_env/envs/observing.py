"""From a `Game` to what an agent sees of it, and back."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.batch import Batch, Outputs, Pool
from solitario_env.engine.fields import OPEN, TABLE, VIEWS
from solitario_env.engine.packing import pack, unpack
from solitario_env.engine.reading import read_observations
from solitario_env.envs.arguments import checked_flag
from solitario_env.game.errors import one_of, quoted
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import ACTIONS, is_rearrangement
from solitario_env.game.rules import Rules


def observe(game: Game, view: str = "recall") -> NDArray[np.float32]:
    """The observation that `Solitario-v0` gives for this position and view."""
    one_of("view", view, VIEWS)
    batch = Batch(1, checked_game(game).rules, view)
    observation: NDArray[np.float32] = _begin(batch, game).observations[0]
    return observation


def action_mask(game: Game, allow_repeats: bool = False) -> NDArray[np.bool_]:
    """Which actions `Solitario-v0` would play after this game's history."""
    earlier, recent = checked_game(game).copy(), []
    for move in reversed(game.history):
        if not is_rearrangement(move):
            break
        recent.append(ACTIONS.index(earlier.undo()))
    batch = Batch(1, game.rules, allow_repeats=checked_flag("allow_repeats", allow_repeats))
    _begin(batch, earlier)
    for action in reversed(recent):
        # A person may have repeated a position, which the env's own mask would have barred.
        batch.episodes["allowed"] = 1 << action
        batch.step_one(action)
    mask: NDArray[np.bool_] = batch.masks()[0]
    return mask


def sample_game(observation: ArrayLike, rng: np.random.Generator | int | None = None) -> Game:
    """A `Game` that agrees with an observation, with the cards that it hides shuffled.

    `rng` is a NumPy generator or a seed. The game has no history.
    """
    try:
        shuffle = np.random.default_rng(rng).shuffle
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a NumPy Generator or a seed, not {quoted(rng)}") from None
    (deal,), (view,) = read_observations(np.asarray(observation)[None])
    if view != OPEN:
        drawn = deal["start"]["drawn"]
        spots = [*range(drawn - 1 if view == TABLE else 0), *range(drawn, deal["spots"])]
        hidden = deal["talon"][spots]
        shuffle(hidden)
        deal["talon"][spots] = hidden
    return Game(unpack(deal), Rules(int(deal["deck"]).bit_count() // 4, deal["piles"]))


def _begin(batch: Batch, game: Game) -> Outputs:
    return batch.reset(starts=Pool(np.array([~0]), np.array([pack(game.table, game.rules)])))
