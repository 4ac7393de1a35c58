"""What the single env and the vector env have in common."""

import warnings
from typing import Any, NoReturn

import numpy as np

from solitario_env.engine.batch import Batch
from solitario_env.engine.pool import Pool
from solitario_env.envs.attributes import SPEC_ATTRIBUTE
from solitario_env.envs.deals import Deals, Starts, benchmark_among, pool_of_source, read_starts

_REPEATS_BEFORE_WARNING = 20


def _refuse(_env: Any, _value: Any) -> NoReturn:
    raise AttributeError(
        "an env's arguments are fixed when it is made. Only its deals can change: call"
        " set_deals(deals)"
    )


class FixedArguments:
    """Refuses to have an argument of the env assigned, since that would change no episode."""

    ranks = work_piles = view = observation = reward = property(fset=_refuse)
    allow_repeats = on_illegal = deals = afterstates = card_style = ranks


class SharedEnv(FixedArguments):
    """The deals that an env draws from, and its warning about a masked action that is repeated."""

    _batch: Batch
    spec = SPEC_ATTRIBUTE
    # `make_ppo` reads these two: the latest seed of a reset, and what `benchmark_among` found.
    _given_seed: int | None = None
    _benchmark: str | None = None
    # For each env, its latest masked action and how many times in a row that has come.
    _masked: Any = -1
    _repeats: Any = 0
    _has_warned = False

    @property
    def _arguments(self) -> dict[str, Any]:
        """Its id and its game. Unlike a wrapper's `spec`, this can be sent between processes."""
        batch, named = self._batch, {"env_id": self.spec.id} if self.spec else {}
        others = {"reward": batch._arguments["reward"], "allow_repeats": batch.allow_repeats}
        return named | batch.variant.env_kwargs | others

    def set_deals(self, deals: Deals | None) -> None:
        """From the next episode on, draw from these deals. None restores the env's default."""
        rules = self._batch.rules
        starts = None if deals is None else read_starts(deals, rules)
        self._batch.set_pool(self._pool_of(starts))
        self._benchmark = None if starts is None else benchmark_among(starts, rules)

    def _pool_of(self, starts: Starts | None) -> Pool:
        return pool_of_source(starts, self._batch.rules, self._batch.allow_repeats)

    def _count_masked(self, actions: Any, illegal: Any) -> None:
        """Call this after a step that ignored an action. Any other step sets `_repeats` to 0."""
        self._repeats = (self._repeats * (actions == self._masked) + 1) * illegal
        self._masked = actions
        if not self._has_warned and np.max(self._repeats) == _REPEATS_BEFORE_WARNING:
            self._has_warned = True
            warnings.warn(
                f"the env has ignored the same masked action {_REPEATS_BEFORE_WARNING} times in a"
                " row. Choose among the allowed actions, as in model.predict(observation,"
                " action_masks=env.unwrapped.action_masks())",
                stacklevel=3,
            )
