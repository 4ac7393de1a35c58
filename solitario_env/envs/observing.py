"""From a `Game` to what an agent sees of it, and back."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.batch import Batch
from solitario_env.engine.kernels import Outputs
from solitario_env.engine.observation.decode import decode
from solitario_env.engine.observation.fields import OPEN, TABLE, VIEWS
from solitario_env.engine.packing import pack, unpack
from solitario_env.engine.pool import Pool
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import ACTIONS, is_rearrangement
from solitario_env.game.rules import Rules
from solitario_env.support.checks import checked_flag, one_of, quoted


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
    batch.replay(0, bytes(reversed(recent)))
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
    (deal,), (view,) = decode(np.asarray(observation)[None])
    if view != OPEN:
        drawn = deal["start"]["drawn"]
        spots = [*range(drawn - 1 if view == TABLE else 0), *range(drawn, deal["spots"])]
        hidden = deal["talon"][spots]
        shuffle(hidden)
        deal["talon"][spots] = hidden
    return Game(unpack(deal), Rules(int(deal["deck"]).bit_count() // 4, deal["piles"]))


def _begin(batch: Batch, game: Game) -> Outputs:
    return batch.reset(starts=Pool(np.array([~0]), np.array([pack(game.table, game.rules)])))
