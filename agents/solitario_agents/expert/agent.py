"""The `expert` policy: it plans the moves up to its next draw, and then plays them one by one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_agents.expert.lookahead import Lookahead, choose, new_lookahead
from solitario_env.engine.bits import count, lowest, mix
from solitario_env.engine.compiling import called, inlined, kernel
from solitario_env.engine.fields import TABLE
from solitario_env.engine.layout import ACTION_COUNT, DRAW, TO_FOUNDATION, Array, Position, Record
from solitario_env.engine.reading import read_observations
from solitario_env.engine.rules import legal_actions, load, play
from solitario_env.engine.value.judge import Judge, forget, new_judge
from solitario_env.engine.value.network import flattened
from solitario_env.engine.value.tree import Tree, new_tree, path_to, search
from solitario_env.engine.weight_files import Tensors

_POSITIONS = 2000  # searched before a draw
_ENDING_POSITIONS = 20_000  # searched for a win, once the last card is known
_LONGEST_PLAN = 250
_PLAN = np.dtype(
    [("expects", "i8"), ("next", "i8"), ("length", "i8"), ("actions", "u1", _LONGEST_PLAN)]
)


class Expert:
    """Searches the position that it reads from the observation, which hides the stock's order."""

    def __init__(self, layers: Tensors) -> None:
        self._layers = dict(layers)
        self._judge = new_judge(flattened(layers))
        self._tree = new_tree(_ENDING_POSITIONS)
        self._ahead = new_lookahead(len(self._tree.nodes))
        self._path = np.zeros(len(self._tree.nodes), np.uint8)
        self._plans: Array = np.zeros(0, _PLAN)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expert, (self._layers,)

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros(len(seeds), _PLAN)

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        deals, views = read_observations(observations)
        if (views == TABLE).any():
            raise ValueError("expert cannot play the table view: it needs the order of the waste")
        masks = np.asarray(action_masks, bool)
        if masks.shape != (len(deals), ACTION_COUNT):
            raise ValueError(f"action_masks must have shape ({len(deals)}, 22), not {masks.shape}")
        if len(self._plans) != len(deals):
            self._plans = np.zeros(len(deals), _PLAN)
        actions = np.zeros(len(deals), np.int64)
        allowed = masks @ (1 << np.arange(ACTION_COUNT))
        memory = self._ahead, self._tree, self._judge, self._path
        _act(*memory, deals, allowed, self._plans, actions)
        return actions


@inlined
def _signature(deal: Record, position: Position) -> int:
    """A hash that holds from one observation to the next, though each numbers the spots anew."""
    key = count(position.waste) << 8 | deal.spots - position.drawn
    for pile in position.work:
        key = mix(key) ^ pile
    return mix(key) ^ position.home


@called
def _make_plan(
    ahead: Lookahead,
    tree: Tree,
    judge: Judge,
    path: Array,
    deal: Record,
    allowed: int,
    plan: Record,
) -> None:
    is_ending = deal.spots - deal.start.drawn <= 1
    forget(judge)
    limit = _ENDING_POSITIONS if is_ending else _POSITIONS
    node = search(tree, judge, deal, load(deal.start), limit, allowed, is_ending)
    if not is_ending:
        node = choose(ahead, tree, judge, deal, node)
    length = path_to(tree, node, path)
    if not is_ending or (not length and allowed >> DRAW & 1):
        path[length] = DRAW
        length += 1
    if not length:
        path[0], length = lowest(allowed & TO_FOUNDATION or allowed), 1
    plan.next, plan.length = 0, min(length, _LONGEST_PLAN)
    for i in range(plan.length):
        plan.actions[i] = path[i]


@kernel
def _act(
    ahead: Lookahead,
    tree: Tree,
    judge: Judge,
    path: Array,
    deals: Array,
    masks: Array,
    plans: Array,
    actions: Array,
) -> None:
    for row in range(len(deals)):
        deal, plan = deals[row], plans[row]
        position = load(deal.start)
        allowed = masks[row] & legal_actions(deal, position)
        if not allowed:
            continue
        on_plan = plan.next < plan.length and plan.expects == _signature(deal, position)
        if not (on_plan and allowed >> plan.actions[plan.next] & 1):
            _make_plan(ahead, tree, judge, path, deal, allowed, plan)
        actions[row] = plan.actions[plan.next]
        plan.next += 1
        plan.expects = _signature(deal, play(deal, position, actions[row]))
