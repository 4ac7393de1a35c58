"""`master`: a better network and a longer search than those of `expert`, and exact endgames."""

from solitario_agents.expert.agent import Expert
from solitario_agents.expert.lookahead import EXPERT_RACES, Race
from solitario_env.jit.arrays import Array
from solitario_env.search.exact.solver import ExactSolver, stock_sizes

_EXACT_STOCK = 8
_EXACT_EFFORT = 3_000_000


class Master(Expert):
    """Where the exact search gives no line, as in a lost game, it plays on like `expert`."""

    _name = "master"
    _races = EXPERT_RACES._replace(
        usual=Race(candidates=5, margin=0.06, trials=48, draws=3, positions=40)
    )

    def _replan(self, deals: Array, allowed: Array) -> None:
        is_late = stock_sizes(deals) <= _EXACT_STOCK
        for row in (self._without_plan(deals, allowed) & is_late).nonzero()[0]:
            self._follow(row, ExactSolver(deals[row], _EXACT_EFFORT).best_line(deals[row]) or [])
