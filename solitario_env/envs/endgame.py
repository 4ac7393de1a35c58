"""`Solitario-Endgame-v0`: short episodes whose best possible return is known."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitario_env.engine.batch import Batch
from solitario_env.engine.pool import Pool, pool_of_deals
from solitario_env.engine.states import States, pool_of_states, states_of
from solitario_env.envs.deals import Deals, pool_of_source
from solitario_env.envs.endgame_sets import TRAINING, load_endgames
from solitario_env.envs.single import SolitarioEnv
from solitario_env.envs.vector import SolitarioVectorEnv
from solitario_env.game.rules import STANDARD
from solitario_env.game.variant import DEFAULT
from solitario_env.support.efforts import EXACT_EFFORT


class _KnownValues:
    """The part that the single and the vector env have in common."""

    _batch: Batch

    def set_deals(self, deals: Deals | None) -> None:
        """From the next episode on, begin in these positions; with None, in the shipped ones."""
        self._batch.set_pool(self._pool_for(deals, self._batch.allow_repeats))

    def _first_pool(self, deals: Deals | None, kwargs: dict[str, Any]) -> Any:
        self._rules = DEFAULT.with_arguments(kwargs).rules
        return self._pool_for(deals, kwargs.get("allow_repeats", False))

    def _pool_for(self, deals: Deals | None, allow_repeats: bool) -> Pool:
        if deals is not None:
            self._pool = pool_of_source(deals, self._rules, allow_repeats)
            vars(self).pop("values", None)
        elif self._rules == STANDARD:
            endgames = load_endgames(TRAINING)
            self._pool = pool_of_deals(endgames.deals)
            self.values = endgames.wins / endgames.orders
        else:
            raise ValueError(f"the shipped endgames have {STANDARD}: give deals for {self._rules}")
        return self._pool._replace(shuffles=True)

    @property
    def positions(self) -> States:
        """The positions that episodes begin from, in the order of `values`."""
        return states_of(self._pool, self._rules, allow_repeats=False)

    @functools.cached_property
    def values(self) -> NDArray[np.float64]:
        """The exact value of each position. Those of `deals` are worked out at the first use."""
        from solitario_env.search.exact.solver import ExactSolver

        found: list[float] = []
        for deal in pool_of_states(self.positions, self._rules).packed:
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

    def __init__(self, *, reward: str = "win", deals: Any = None, **kwargs: Any) -> None:
        super().__init__(reward=reward, deals=self._first_pool(deals, kwargs), **kwargs)


class EndgameVectorEnv(_KnownValues, SolitarioVectorEnv):
    """The compiled vector env of `Solitario-Endgame-v0`."""

    _shared = (*SolitarioVectorEnv._shared, "positions", "values", "optimum")

    def __init__(
        self, num_envs: int = 1, *, reward: str = "win", deals: Any = None, **kwargs: Any
    ) -> None:
        self.closed = True  # Gymnasium 1.2 closes even an env whose arguments were refused.
        super().__init__(num_envs, reward=reward, deals=self._first_pool(deals, kwargs), **kwargs)
