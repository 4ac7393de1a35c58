"""A policy of `Solitario-Turn-v0` as one of `Solitario-v0`, where all agents are rated."""

from typing import Any

import numpy as np

from solitario_env.engine.states import states_at
from solitario_env.envs.turn_batch import offer
from solitario_env.game.variant import Variant
from solitario_env.jit.arrays import Array
from solitario_env.policies.policy import Policy
from solitario_env.policies.searcher import Planner


class TurnPolicy(Planner):
    """It plays the games that `policy` plays in its own env, which has `room` for afterstates."""

    ending_stock = 0

    def __init__(self, policy: Policy, room: int, trained_for: Variant | None) -> None:
        super().__init__()
        self._policy, self._room, self.trained_for = policy, room, trained_for

    def __reduce__(self) -> tuple[Any, ...]:
        return TurnPolicy, (self._policy, self._room, self.trained_for)

    def places(self, roots: Array) -> Array:
        found, chosen = offer(states_at(roots), self._room), np.zeros(len(roots), np.int64)
        if len(rows := np.flatnonzero(found.masks[:, 1])):
            chosen[rows] = self._policy(found.observations[rows], found.masks[rows])
        return np.asarray(found.places[np.arange(len(roots)), chosen])
