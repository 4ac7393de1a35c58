"""`master`: a better network and a longer search than those of `expert`, and exact endgames."""

from solitario_agents.expert.agent import Expert
from solitario_agents.expert.lookahead import EXPERT_RACES, Race
from solitario_env.engine.position import stock_sizes
from solitario_env.jit.arrays import Array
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
        renew_plans(deals, allowed, self._plans)
        is_late = (stock_sizes(deals) <= _EXACT_STOCK) & (allowed != 0)
        for row in (is_late & (self._plans["length"] == 0)).nonzero()[0]:
            solver, plan = ExactSolver(deals[row], _EXACT_EFFORT), self._plans[row]
            deals["barred"][row] = ~allowed[row]
            line = (solver.best_line(deals[row]) or [])[:LONGEST_PLAN]
            plan["length"], plan["actions"][: len(line)] = len(line), line
