"""The afterstates that are worth a closer look, early in a game of the standard rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solitario_env.analysis.detours import Line
from solitario_env.engine.packing import pack
from solitario_env.engine.position import DEAL
from solitario_env.engine.states import states_at
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, is_rearrangement
from solitario_env.game.rules import STEP_LIMIT
from solitario_env.jit.arrays import Array
from solitario_env.search.afterstates import afterstates_of, lines_to
from solitario_env.search.choosing import best_of_each
from solitario_env.search.rollouts import master_rate
from solitario_env.search.values import draw_estimates

_POSITIONS_AFTER_A_DRAW = 150


class Candidates(NamedTuple):
    afterstates: Array
    parents: Array  # the row that each belongs to
    places: Array  # and its place among that row's afterstates


def deals_of_turn(games: Sequence[Game]) -> Array:
    """Positions of one turn, the earliest first, packed on one talon so that they compare."""
    deals = np.array([pack(game.table, game.rules) for game in games], DEAL)
    deals["talon"], deals["spots"] = deals[0]["talon"], deals[0]["spots"]
    deals["start"]["drawn"] = deals[0]["start"]["drawn"]
    return deals


def best_few(deals: Array, count: int) -> Candidates:
    """Those of each row that the network rates highest, best first."""
    children, parents = afterstates_of(deals)
    best = best_of_each(master_rate()(children), parents, count)
    return Candidates(
        children.take(best), parents[best], best - parents.searchsorted(parents[best])
    )


def one_draw_ahead(afterstates: Array) -> Array:
    """An estimate of each, which takes the mean over the cards that could come next."""
    return draw_estimates(states_at(afterstates), _POSITIONS_AFTER_A_DRAW)


def line_to(deal: Array, place: int) -> list[int]:
    """The actions to one of the afterstates of `deal`, a batch of one, and the draw."""
    (line,), (length,) = lines_to(states_at(deal), np.array([place]), STEP_LIMIT)
    actions: list[int] = line[:length].tolist()
    return actions


def up_to_an_irreversible_move(actions: Sequence[int], after: int = 0) -> Line:
    """The first that comes after so many actions."""
    line = [ACTIONS[action] for action in actions]
    return tuple(line[: [*map(is_rearrangement, line)].index(False, after) + 1])
