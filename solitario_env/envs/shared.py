"""What the single env and the vector env have in common."""

import copy
import os
import warnings
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from gymnasium.envs.registration import EnvSpec

from solitario_env.engine.batch import Batch
from solitario_env.engine.pool import Pool
from solitario_env.engine.states import States
from solitario_env.envs.deals import Deals, Starts, benchmark_among, pool_of_source, read_starts
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.saving import as_json
from solitario_env.game.starts import checked_start
from solitario_env.game.table import Table
from solitario_env.game.variant import DEFAULT


class SpecWithDeals(EnvSpec):
    """Its JSON has the deals in a form that `read_starts` takes, whatever form they came in."""

    def to_json(self) -> str:
        deals = _plain_deals(self.kwargs["deals"], DEFAULT.with_arguments(self.kwargs).rules)
        return EnvSpec.to_json(replace(self, kwargs=self.kwargs | {"deals": deals}))


def _plain_deals(deals: Any, rules: Rules) -> Any:
    if deals is None or isinstance(deals, str | os.PathLike):
        return deals and os.fspath(deals)
    if isinstance(deals, range) and deals.step == 1:
        return f"{deals[0]}..{deals[-1]}"
    listed = map(deals.game, range(len(deals))) if isinstance(deals, States) else deals
    return [_plain_start(each, rules) for each in listed]


def _plain_start(start: Any, rules: Rules) -> Any:
    if isinstance(start, Game | Table):
        game = Game(start, rules)
        return as_json(rules, game.start, game.history)
    start = start if isinstance(start, dict) else checked_start(start, rules)
    return start if isinstance(start, int | dict) else str(start)


def _set_spec(env: Any, spec: EnvSpec | None) -> None:
    if spec and "deals" in spec.kwargs:
        spec = copy.copy(spec)
        spec.__class__ = SpecWithDeals
    env._spec = spec


def _get_spec(env: Any) -> Any:
    """Older pickles have a plain attribute. `vars` comes last, since it slows all later lookups."""
    return env._spec if hasattr(env, "_spec") else vars(env).get("spec")


SPEC_ATTRIBUTE: Any = property(_get_spec, _set_spec)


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
