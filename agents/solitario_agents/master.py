"""`master`: a better network and a longer search than those of `expert`, and exact endgames."""

import numpy as np

from solitario_agents.expert.agent import Expert
from solitario_agents.expert.lookahead import EXPERT_RACES, Race
from solitario_env.engine.position import stock_sizes
from solitario_env.engine.states import states_at
from solitario_env.jit.arrays import Array
from solitario_env.search.afterstates import LAST_CARD, afterstates_of, lines_to
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.search.plans import LONGEST_PLAN, renew_plans

_EXACT_STOCK = 8
_EXACT_EFFORT = 3_000_000


class Master(Expert):
    """It plans like `expert` where it has no exact line, as in a lost game."""

    _name = "master"
    _is_quantised = _defers = True
    _races = EXPERT_RACES._replace(
        usual=Race(candidates=8, margin=0.15, trials=48, draws=3, positions=40)
    )

    def _replan(self, deals: Array, allowed: Array) -> None:
        renew_plans(deals, allowed, plans := self._plans)
        is_late = (stock_sizes(deals) <= _EXACT_STOCK) & (allowed != 0)
        rows = np.flatnonzero(is_late & (plans["length"] == 0))
        deals["barred"][rows] = ~allowed[rows]
        forced = rows[stock_sizes(deals)[rows] > LAST_CARD]
        if len(forced):  # A turn with only one afterstate needs no exact search.
            forced = forced[np.bincount(afterstates_of(deals.take(forced))[1]) == 1]
            lines = lines_to(states_at(deals.take(forced)), np.zeros_like(forced), LONGEST_PLAN)
            plans["actions"][forced], plans["length"][forced] = lines
        for row in rows[plans["length"][rows] == 0]:
            line = ExactSolver(deals[row], _EXACT_EFFORT).best_line(deals[row]) or []
            line = line[:LONGEST_PLAN]
            plans["length"][row], plans["actions"][row, : len(line)] = len(line), line
