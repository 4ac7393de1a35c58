"""`Solitario-Endgame-v0`: short episodes whose best possible return is known."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitario_env.engine.pool import Pool, pool_of_deals
from solitario_env.engine.states import States, pool_of_states, states_of
from solitario_env.envs.deals import TRAINING_ENDGAMES_FILE, Starts, load_endgames
from solitario_env.envs.shared import SharedEnv
from solitario_env.envs.single import SolitarioEnv
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.game.rules import EXACT_EFFORT, STANDARD


class _KnownValues(SharedEnv):
    """The part that the single and the vector env have in common."""

    def _pool_of(self, starts: Starts | None) -> Pool:
        if starts is not None:
            self._pool = super()._pool_of(starts)
            vars(self).pop("values", None)
        elif (rules := self._batch.rules) == STANDARD:
            endgames = load_endgames(TRAINING_ENDGAMES_FILE)
            self._pool = pool_of_deals(endgames.deals)
            self.values = endgames.values
        else:
            raise ValueError(f"the shipped endgames have {STANDARD}: give deals for {rules}")
        return self._pool._replace(shuffles=True)

    @property
    def positions(self) -> States:
        """The positions that episodes begin from, in the order of `values`."""
        return states_of(self._pool, self._batch.rules, allow_repeats=False)

    @functools.cached_property
    def values(self) -> NDArray[np.float64]:
        """The exact value of each position. For your own `deals`, the first use works them out."""
        from solitario_env.search.exact import ExactSolver

        found: list[float] = []
        for deal in pool_of_states(self.positions, self._batch.rules).packed:
            if (value := ExactSolver(deal, EXACT_EFFORT).value(deal)) is None:
                raise ValueError(
                    f"deals[{len(found)}] has too many cards in its stock for an exact value"
                )
            found.append(float(value))
        return np.array(found)

    @property
    def optimum(self) -> float:
        """The share of episodes that the best play wins, if it remembers the waste."""
        if self._batch.variant.view == "open":
            raise ValueError("the optimum is for a hidden stock, and the open view can beat it")
        return float(self.values.mean())


class EndgameEnv(_KnownValues, SolitarioEnv):
    """`Solitario-v0`, begun near the end of a game, with the stock shuffled anew each episode.

    It takes the same arguments. `deals` replaces the shipped positions.
    """

    def __init__(self, *, reward: str = "win", **kwargs: Any) -> None:
        super().__init__(reward=reward, **kwargs)


class EndgameVectorEnv(_KnownValues, SolitarioVectorEnv):
    """The compiled vector env of `Solitario-Endgame-v0`."""

    _shared = (*SolitarioVectorEnv._shared, "positions", "values", "optimum")

    def __init__(self, num_envs: int = 1, *, reward: str = "win", **kwargs: Any) -> None:
        super().__init__(num_envs, reward=reward, **kwargs)
