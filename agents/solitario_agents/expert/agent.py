"""The `expert` policy: it plans the moves up to its next draw, and then plays them one by one."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from solitario_agents.expert.lookahead import EXPERT_RACES, Lookahead, choose, new_lookahead
from solitario_env.engine.actions import ACTION_COUNT, DRAW, TO_FOUNDATION, ActionSet, as_sets
from solitario_env.engine.observation.decode import decode
from solitario_env.engine.observation.fields import TABLE
from solitario_env.engine.rules import legal_actions, play
from solitario_env.engine.state import Position, load, stock_size
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, lsb, mix, popcount
from solitario_env.jit.decorators import called, inlined, kernel
from solitario_env.nnue.evaluator import Evaluator, clear_cache, new_evaluator
from solitario_env.nnue.network import flattened
from solitario_env.nnue.weight_files import Tensors
from solitario_env.search.best_first import Tree, new_tree, path_to, search

_POSITIONS = 2000  # searched before a draw
_ENDING_POSITIONS = 20_000  # searched for a win, once the last card is known
_LONGEST_PLAN = 250
_PLAN = np.dtype(
    [("expects", "i8"), ("next", "i8"), ("length", "i8"), ("actions", "u1", _LONGEST_PLAN)]
)


class _Workspace(NamedTuple):
    evaluator: Evaluator
    tree: Tree
    ahead: Lookahead
    path: Array


class Expert(threading.local):
    """Searches the position that it reads from the observation, which hides the stock's order.

    Each thread that uses it gets its own plans and working memory.
    """

    _name, _races = "expert", EXPERT_RACES

    def __init__(self, layers: Tensors) -> None:
        self._layers = dict(layers)
        tree, evaluator = new_tree(_ENDING_POSITIONS), new_evaluator(flattened(layers))
        path = np.zeros(len(tree.nodes), np.uint8)
        ahead = new_lookahead(len(tree.nodes), self._races)
        self._workspace = _Workspace(evaluator, tree, ahead, path)
        self._plans: Array = np.zeros(0, _PLAN)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._layers,)

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros(len(seeds), _PLAN)

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        deals, views = decode(observations)
        if (views == TABLE).any():
            raise ValueError(f"{self._name} cannot play the table view: it needs the waste's order")
        masks = np.asarray(action_masks, bool)
        if masks.shape != (len(deals), ACTION_COUNT):
            raise ValueError(f"action_masks must have shape ({len(deals)}, 22), not {masks.shape}")
        if len(self._plans) != len(deals):
            self._plans = np.zeros(len(deals), _PLAN)
        actions, allowed = np.zeros(len(deals), np.int64), as_sets(masks)
        self._replan(deals, allowed)
        _act(self._workspace, deals, allowed, self._plans, actions)
        return actions

    def _replan(self, deals: Array, allowed: Array) -> None:
        """Give plans to rows that have none, and that `_act` should not plan by its own search."""

    def _without_plan(self, deals: Array, allowed: Array) -> Array:
        found = np.empty(len(deals), np.bool_)
        _find_unplanned(deals, allowed, self._plans, found)
        return found

    def _follow(self, row: int, line: list[int]) -> None:
        """After `_without_plan`: give one of its rows a plan."""
        plan, line = self._plans[row], line[:_LONGEST_PLAN]
        plan["next"], plan["length"], plan["actions"][: len(line)] = 0, len(line), line


@inlined
def _signature(deal: Record, position: Position) -> int:
    """A hash that holds from one observation to the next, though each numbers the spots anew."""
    key = popcount(position.waste) << 8 | stock_size(deal, position)
    for pile in position.work:
        key = mix(key) ^ pile
    return mix(key) ^ position.home


@called
def _make_plan(workspace: _Workspace, deal: Record, allowed: ActionSet, plan: Record) -> None:
    evaluator, tree, ahead, path = workspace
    is_ending = deal.spots - deal.start.drawn <= 1
    clear_cache(evaluator)
    limit = _ENDING_POSITIONS if is_ending else _POSITIONS
    node = search(tree, evaluator, deal, load(deal.start), limit, allowed, is_ending)
    if not is_ending:
        node = choose(ahead, tree, evaluator, deal, node)
    length = path_to(tree, node, path)
    if not is_ending or (not length and has(allowed, DRAW)):
        path[length] = DRAW
        length += 1
    if not length:
        path[0], length = lsb(allowed & TO_FOUNDATION or allowed), 1
    plan.next, plan.length = 0, min(length, _LONGEST_PLAN)
    for i in range(plan.length):
        plan.actions[i] = path[i]


@inlined
def _is_on_plan(deal: Record, allowed: ActionSet, plan: Record) -> bool:
    is_expected = plan.next < plan.length and plan.expects == _signature(deal, load(deal.start))
    return is_expected and has(allowed, plan.actions[plan.next]) != 0


@kernel
def _find_unplanned(deals: Array, masks: Array, plans: Array, found: Array) -> None:
    """Those rows get an empty plan for their position."""
    for row in range(len(deals)):
        found[row] = masks[row] != 0 and not _is_on_plan(deals[row], masks[row], plans[row])
        if found[row]:
            plans[row].length, plans[row].expects = (
                0,
                _signature(deals[row], load(deals[row].start)),
            )


@kernel
def _act(workspace: _Workspace, deals: Array, masks: Array, plans: Array, actions: Array) -> None:
    for row in range(len(deals)):
        deal, plan = deals[row], plans[row]
        position = load(deal.start)
        allowed = masks[row] & legal_actions(deal, position)
        if not allowed:
            continue
        if not _is_on_plan(deal, allowed, plan):
            _make_plan(workspace, deal, allowed, plan)
        actions[row] = plan.actions[plan.next]
        plan.next += 1
        plan.expects = _signature(deal, play(deal, position, actions[row]))
