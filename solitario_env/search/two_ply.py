"""An estimate that looks one draw ahead, from each of the best few positions to draw from.

All its figures have seen equally far, so they can be compared with one another.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.actions import ALL_ACTIONS, DRAW
from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.position import DEAL, load
from solitario_env.engine.states import states_of
from solitario_env.game.rules import STANDARD
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.decorators import kernel
from solitario_env.nnue.evaluator import Evaluator, best_evaluator
from solitario_env.search.best_first import Limits, Tree, new_tree, search_turn
from solitario_env.search.values import draw_estimates

_LIMITS = Limits(usual=3000, ending=0)
_POSITIONS_AFTER_A_DRAW = 150
_CANDIDATES = 4


class Estimate(NamedTuple):
    value: float  # of the position
    line: list[int]  # the actions that lead to that value, up to and including a draw
    of_draw: float  # the value of drawing at once


def two_ply_estimate(deal: Record) -> Estimate:
    """For the start of a deal of the standard rules, with at least two cards in its stock."""
    tree = new_tree(_LIMITS.usual)
    _grow(tree, best_evaluator(), np.array([deal], DEAL))
    nodes = tree.nodes[: tree.state["size"][0]]
    # Any move but one from the waste could as well follow the draw. So the best node stands for
    # all those with its waste, and the root for all those with its own.
    ranked = np.r_[0, np.argsort(-nodes["value"], kind="stable")]
    firsts = np.unique(nodes["position"]["waste"][ranked], return_index=True)[1]
    chosen = ranked[np.sort(firsts)[: 1 + _CANDIDATES]]
    deals = np.array([deal] * len(chosen), DEAL)
    deals["start"] = nodes["position"][chosen]
    states = states_of(pool_of_deals(deals), STANDARD, allow_repeats=True)
    values = draw_estimates(states, _POSITIONS_AFTER_A_DRAW)
    node, line = chosen[values.argmax()], [DRAW]
    while node:
        node, line = nodes["parent"][node], [int(nodes["action"][node]), *line]
    return Estimate(float(values.max()), line, float(values[0]))


@kernel
def _grow(tree: Tree, evaluator: Evaluator, deals: Array) -> None:
    search_turn(tree, evaluator, deals[0], load(deals[0].start), _LIMITS, ALL_ACTIONS)
