"""The `expert` policy: it plans the moves up to its next draw, and then plays them one by one."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from solitario_agents.expert.lookahead import EXPERT_RACES, Lookahead, choose, new_lookahead
from solitario_env.engine.actions import DRAW, TO_FOUNDATION, ActionSet
from solitario_env.engine.position import load
from solitario_env.game.variant import Variant
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, lsb
from solitario_env.jit.decorators import called, kernel
from solitario_env.nnue.evaluator import Evaluator, clear_cache, new_evaluator
from solitario_env.nnue.network import flattened, quantised
from solitario_env.nnue.weight_files import Tensors
from solitario_env.search.best_first import (
    Limits,
    Tree,
    new_tree,
    path_to,
    search_turn,
    without_deferrable_moves,
)
from solitario_env.search.plans import LONGEST_PLAN, PLAN, is_on_plan, known_deals, next_action

_LIMITS = Limits(usual=2000, ending=20_000)


class _Workspace(NamedTuple):
    evaluator: Evaluator
    tree: Tree
    ahead: Lookahead
    path: Array
    defers: bool  # whether moves that can follow the draw are left until then


class Expert(threading.local):
    """Searches the position that it reads from the observation, which hides the stock's order.

    Each thread that uses it gets its own plans and working memory.
    """

    _name, _races = "expert", EXPERT_RACES
    _is_quantised = _defers = False

    def __init__(self, layers: Tensors, trained_for: Variant | None = None) -> None:
        self._layers, self.trained_for = dict(layers), trained_for
        tree, weights = new_tree(_LIMITS.ending), flattened(layers)
        evaluator = new_evaluator(weights, quantised(weights) if self._is_quantised else None)
        path = np.zeros(len(tree.nodes), np.uint8)
        ahead = new_lookahead(len(tree.nodes), self._races)
        self._workspace = _Workspace(evaluator, tree, ahead, path, self._defers)
        self._plans: Array = np.zeros(0, PLAN)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._layers, self.trained_for)

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros(len(seeds), PLAN)

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        deals, allowed = known_deals(observations, action_masks, self._name)
        if len(self._plans) != len(deals):
            self._plans = np.zeros(len(deals), PLAN)
        actions = np.zeros(len(deals), np.int64)
        self._replan(deals, allowed)
        _act(self._workspace, deals, allowed, self._plans, actions)
        return actions

    def _replan(self, deals: Array, allowed: Array) -> None:
        """Here a subclass may plan for rows that would otherwise be searched."""


@called
def _make_plan(workspace: _Workspace, deal: Record, allowed: ActionSet, plan: Record) -> None:
    evaluator, tree, ahead, path, defers = workspace
    clear_cache(evaluator)
    node, is_ending = search_turn(tree, evaluator, deal, load(deal.start), _LIMITS, allowed)
    if not is_ending:
        node = choose(ahead, tree, evaluator, deal, node)
        if defers:
            node = without_deferrable_moves(tree, deal, node)
    length = path_to(tree, node, path)
    if not is_ending or (not length and has(allowed, DRAW)):
        path[length] = DRAW
        length += 1
    if not length:
        path[0], length = lsb(allowed & TO_FOUNDATION or allowed), 1
    plan.next, plan.length = 0, min(length, LONGEST_PLAN)
    for i in range(plan.length):
        plan.actions[i] = path[i]


@kernel
def _act(workspace: _Workspace, deals: Array, masks: Array, plans: Array, actions: Array) -> None:
    for row in range(len(deals)):
        deal, plan = deals[row], plans[row]
        if masks[row]:
            if not is_on_plan(deal, masks[row], plan):
                _make_plan(workspace, deal, masks[row], plan)
            actions[row] = next_action(deal, plan)
