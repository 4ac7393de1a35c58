"""A policy of `Solitario-Turn-v0` as one of `Solitario-v0`, where all agents are rated."""

from typing import Any

import numpy as np

from solitario_env.engine.states import states_at
from solitario_env.envs.turn_batch import offer
from solitario_env.game.variant import Variant
from solitario_env.jit.arrays import Array
from solitario_env.policies.policy import Doubts, Policy
from solitario_env.policies.searcher import Planner
from solitario_env.search.afterstates import lines_to
from solitario_env.search.plans import LONGEST_PLAN


class TurnPolicy(Planner):
    """It plays the games that `chooser` plays in its own env, which has `room` for afterstates."""

    def __init__(
        self, chooser: Policy, room: int, trained_for: Variant | None, has_memory: bool = False
    ) -> None:
        super().__init__()
        self.chooser, self.room, self.has_memory = chooser, room, has_memory
        self.trained_for, self.doubts = trained_for, Doubts()

    def __reduce__(self) -> tuple[Any, ...]:
        return TurnPolicy, (self.chooser, self.room, self.trained_for, self.has_memory)

    def lines(self, roots: Array) -> tuple[Array, Array]:
        if self.has_memory:
            raise ValueError("a model of Solitario-Turn-v0 with a memory plays only whole games")
        (observations, places), chosen = offer(roots, self.room), np.zeros(len(roots), np.int64)
        masks = observations[:, :, 0, 0] > 0
        if len(rows := np.flatnonzero(masks[:, 1])):
            chosen[rows] = self.chooser(observations[rows], masks[rows])
        indices = places[np.arange(len(roots)), chosen]
        return lines_to(states_at(roots), indices, LONGEST_PLAN, ending_stock=0)
