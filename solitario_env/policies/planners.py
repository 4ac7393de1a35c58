"""Policies of `Solitario-v0` that choose a whole turn, and then play it move by move."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_env.engine.states import states_at
from solitario_env.envs.turn_batch import offer
from solitario_env.game.variant import Variant
from solitario_env.jit.arrays import Array
from solitario_env.policies.policy import Doubts, Policy
from solitario_env.search.afterstates import lines_to
from solitario_env.search.plans import LONGEST_PLAN, PLAN, follow_plans, known_deals, renew_plans


class Planner(threading.local):
    """A policy that plans the moves up to its next draw. Each thread has its own plans."""

    def __init__(self) -> None:
        self._plans = np.zeros(0, PLAN)

    def lines(self, roots: Array) -> tuple[Array, Array]:
        """For each `DEAL`, the actions of its turn, and how many they are."""
        raise NotImplementedError

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros(len(seeds), PLAN)

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        deals, allowed = known_deals(observations, action_masks)
        if len(self._plans) != len(deals):
            self._plans = np.zeros(len(deals), PLAN)
        plans = self._plans
        renew_plans(deals, allowed, plans)
        if len(rows := np.flatnonzero((plans["length"] == 0) & (allowed != 0))):
            roots = deals.take(rows)
            roots["barred"] = ~allowed[rows]
            plans["actions"][rows], plans["length"][rows] = self.lines(roots)
        actions = np.zeros(len(deals), np.int64)
        follow_plans(deals, allowed, plans, actions)
        return actions


class TurnPolicy(Planner):
    """A policy of `Solitario-Turn-v0` as one of `Solitario-v0`, where all agents are rated.

    It plays the games that `chooser` plays in its own env, which has `room` for afterstates.
    """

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
        (observations, choices), chosen = offer(roots, self.room), np.zeros(len(roots), np.int64)
        masks = observations[:, :, 0, 0] > 0
        if len(rows := np.flatnonzero(masks[:, 1])):
            chosen[rows] = self.chooser(observations[rows], masks[rows])
        indices = choices[np.arange(len(roots)), chosen]
        return lines_to(states_at(roots), indices, LONGEST_PLAN, ending_stock=0)
