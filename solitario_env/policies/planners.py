"""Policies of `Solitario-v0` that choose a whole turn, and then play it move by move.

A *plan* holds the actions of one game up to its next draw.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_env.engine.decode import decode, legal_sets
from solitario_env.engine.fields import OPEN, TABLE
from solitario_env.engine.position import Position, load, stock_size
from solitario_env.engine.rules import ACTION_COUNT, ActionSet, as_sets, play
from solitario_env.engine.states import states_at
from solitario_env.envs.turn import offer
from solitario_env.game.rules import Variant
from solitario_env.jit import Array, Record, inlined, kernel, record_type
from solitario_env.jit.bits import has, lsb, mix, popcount
from solitario_env.policies.policy import Policy, RequiredArguments
from solitario_env.search.afterstates import lines_to

LONGEST_PLAN = 250
PLAN = record_type(
    expects="i8",  # the signature of the position that its next action is for
    next="i8",
    length="i8",
    actions=("u1", LONGEST_PLAN),
)


@inlined
def signature(deal: Record, position: Position) -> int:
    """A hash that holds from one observation to the next, though each numbers the spots anew."""
    key = popcount(position.waste) << 8 | stock_size(deal, position)
    for pile in position.work:
        key = mix(key) ^ pile
    return mix(key) ^ position.home


@inlined
def is_on_plan(deal: Record, allowed: ActionSet, plan: Record) -> bool:
    is_expected = plan.next < plan.length and plan.expects == signature(deal, load(deal.start))
    return is_expected and has(allowed, plan.actions[plan.next]) != 0


@kernel
def renew_plans(deals: Array, masks: Array, plans: Array) -> None:
    """Give each game that is off its plan an empty one for its present position."""
    for row in range(len(deals)):
        deal = deals[row]
        plan = plans[row]
        if not is_on_plan(deal, masks[row], plan):
            plan.next = 0
            plan.length = 0
            plan.expects = signature(deal, load(deal.start))


@kernel
def follow_plans(deals: Array, masks: Array, plans: Array, actions: Array) -> None:
    """Where the mask bars a plan's action, any allowed one is played. The next call plans anew."""
    for row in range(len(deals)):
        deal = deals[row]
        plan = plans[row]
        if is_on_plan(deal, masks[row], plan):
            actions[row] = plan.actions[plan.next]
            plan.next += 1
            plan.expects = signature(deal, play(deal, load(deal.start), actions[row]))
        elif masks[row]:
            actions[row] = lsb(masks[row])
            plan.length = 0


def known_deals(observations: Array, action_masks: Array) -> tuple[Array, Array]:
    """Each position, with its stock in the order of the cards' numbers, and its allowed actions."""
    deals, views = decode(observations)
    if (views == TABLE).any():
        raise ValueError("a search cannot play the table view: it needs the waste's order")
    for row in (views == OPEN).nonzero()[0]:  # Forget the order that this view shows.
        deals["talon"][row, deals["start"]["drawn"][row] : deals["spots"][row]].sort()
    masks = np.asarray(action_masks, bool)
    if masks.shape != (len(deals), ACTION_COUNT):
        raise ValueError(f"action_masks must have shape ({len(deals)}, 22), not {masks.shape}")
    return deals, as_sets(masks) & legal_sets(deals)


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
        self.trained_for = trained_for
        self.required_arguments = RequiredArguments()

    def __reduce__(self) -> tuple[Any, ...]:
        return TurnPolicy, (self.chooser, self.room, self.trained_for, self.has_memory)

    def lines(self, roots: Array) -> tuple[Array, Array]:
        if self.has_memory:
            raise ValueError("a model of Solitario-Turn-v0 with a memory plays only whole games")
        observations, choices = offer(roots, self.room)
        chosen = np.zeros(len(roots), np.int64)
        masks = observations[:, :, 0, 0] > 0
        if len(rows := np.flatnonzero(masks[:, 1])):
            chosen[rows] = self.chooser(observations[rows], masks[rows])
        indices = choices[np.arange(len(roots)), chosen]
        return lines_to(states_at(roots), indices, LONGEST_PLAN, ending_stock=0)
