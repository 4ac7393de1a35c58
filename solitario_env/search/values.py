"""The public values: estimated by the value network with a short search, or exact."""

import functools
import threading
from collections.abc import Iterator
from fractions import Fraction
from math import factorial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.actions import ACTION_COUNT, ALL_ACTIONS, DRAW
from solitario_env.engine.observation.decode import decode, rules_of
from solitario_env.engine.observation.fields import OBSERVATION_FIELDS, TABLE
from solitario_env.engine.packing import pack
from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.position import load, stock_sizes
from solitario_env.engine.states import States, pool_of_states, states_of
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.rules import STANDARD
from solitario_env.jit.arrays import Array
from solitario_env.jit.bits import as_int
from solitario_env.jit.decorators import kernel
from solitario_env.nnue.evaluator import Evaluator, best_evaluator, clear_cache
from solitario_env.nnue.network import chance
from solitario_env.search.best_first import WON, Limits, Tree, new_tree, search_turn
from solitario_env.search.exact.nodes import LARGEST_STOCK
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.support.checks import whole_number
from solitario_env.support.efforts import EXACT_EFFORT

DEFAULT_EFFORT = 16
# Platt scaling of the log-odds, fitted to the games of `expert` on deals 0 to 1,499. The network
# learned from a player that searches less, and so wins less often.
_SLOPE, _SHIFT = 0.89, 0.23
_LARGEST_SEARCH = 100_000  # positions for the network; more effort serves only the exact search
# By the stock's size, the effort from which the exact search is tried. An average position then
# takes about that many. Undecided ones take far more, so each may take a multiple of it.
_EXACT_FROM = np.array([max(20 * factorial(size), 1000) for size in range(LARGEST_STOCK + 1)])
_EXACT_MULTIPLE = 300
# Once at most one card is left to draw, a search for the win replaces the network. Its positions
# take far less time, and a win that it misses counts as a loss, so it gets more of them.
_FEWEST_ENDING_POSITIONS = 600
_CHUNK = 500_000  # positions between two chances for Python to hear Ctrl-C
_ROWS_AT_ONCE = 1024  # of `action_values`, each of which has up to 56 children


def values(observations: ArrayLike, effort: int = DEFAULT_EFFORT) -> NDArray[np.float32]:
    """The estimated chance of winning from each observation, for a player as strong as `expert`.

    It is the network's best estimate among about `effort` positions that can be reached without a
    draw. At an effort of 1 it is the chance for a player who draws now. From an effort of 1,000
    on, an exact search comes first wherever the stock is small enough. It needs the standard rules,
    and the recall or the open view, whose order of the stock it ignores.
    """
    deals, effort = _checked_deals(observations), whole_number("effort", effort, 1)
    found = np.full(len(deals), np.nan, np.float32)
    for row, solver in _solvers(deals, effort):
        if (value := solver.value(deals[row])) is not None:
            found[row] = value
    left = np.isnan(found)
    found[left] = estimates(deals if left.all() else deals[left], effort)
    return found


def action_values(observations: ArrayLike, effort: int = DEFAULT_EFFORT) -> NDArray[np.float32]:
    """The `values` after each action, of shape (n, 22); NaN where the bare rules forbid it.

    That of a draw is the mean over all the cards that could come.
    """
    deals, effort = _checked_deals(observations), whole_number("effort", effort, 1)
    legal = np.asarray(observations)[:, OBSERVATION_FIELDS["legal"].slice] > 0
    found, left = np.zeros(legal.shape, np.float32), np.ones(len(deals), bool)
    for row, solver in _solvers(deals, effort):
        if exact := solver.action_values(deals[row], legal[row].nonzero()[0].tolist()):
            found[row, legal[row]], left[row] = exact, False
    rows = left.nonzero()[0]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        found[part] = action_estimates(deals[part], effort)
    found[~legal] = np.nan
    return found


def exact_action_values(game: Game, effort: int = EXACT_EFFORT) -> dict[Move, Fraction] | None:
    """For each legal move, the chance of winning after it with the best play on the bare rules.

    The player remembers the waste, and knows the stock only as a set. The result is None if
    `effort` positions or 1 GB of memory are not enough, and always with over 15 cards in the stock.
    """
    deal, moves = pack(checked_game(game).table, game.rules), game.legal_moves()
    solver = ExactSolver(deal, whole_number("effort", effort, 1))
    found = solver.action_values(deal, list(map(ACTIONS.index, moves)))
    return None if found is None else dict(zip(moves, found, strict=True))


def _solvers(deals: Array, effort: int) -> Iterator[tuple[int, ExactSolver]]:
    """An exact solver for each row that is likely to fit the effort."""
    for row in (stock_sizes(deals) < (effort >= _EXACT_FROM).sum()).nonzero()[0]:
        yield row, ExactSolver(deals[row], _EXACT_MULTIPLE * effort)


def action_estimates(deals: Array, effort: int) -> Array:
    """0 for illegal actions, and for all those of a stuck game."""
    found = np.zeros((len(deals), ACTION_COUNT), np.float32)
    states = states_of(pool_of_deals(deals), STANDARD, allow_repeats=True)
    rows, actions = (states.masks & (np.arange(ACTION_COUNT) != DRAW)).nonzero()
    found[rows, actions] = _of_states(states[rows].step(actions), effort)
    found[:, DRAW] = draw_estimates(states, effort)
    return found


def draw_estimates(states: States, effort: int) -> Array:
    """The mean estimate after each card that could come next; 0 if there is none."""
    children, parents = states.draws()
    totals = np.bincount(parents, _of_states(children, effort), len(states))
    return np.asarray(totals / np.bincount(parents, minlength=len(states)).clip(1))


def _checked_deals(observations: ArrayLike) -> Array:
    deals, views = decode(observations)
    if (views == TABLE).any():
        raise ValueError("values cannot be given for the table view: they need the waste's order")
    if (rules := rules_of(deals)) != STANDARD:
        raise ValueError(f"values are known only for {STANDARD}, not for {rules}")
    return deals


def _of_states(states: States, effort: int) -> Array:
    """These states allow repeats, so they have no trails, and each deal starts where it stands."""
    return estimates(pool_of_states(states, STANDARD).packed, effort)


class _Workspaces(threading.local):
    def __init__(self) -> None:
        self.evaluator = best_evaluator()
        self.tree: Any = functools.lru_cache(maxsize=1)(new_tree)


_workspaces = functools.cache(_Workspaces)


def estimates(deals: Array, effort: int) -> NDArray[np.float32]:
    effort, own = min(effort, _LARGEST_SEARCH), _workspaces()
    limits = Limits(effort, max(effort, _FEWEST_ENDING_POSITIONS))
    found, rows = np.empty(len(deals), np.float32), _CHUNK // limits.ending
    for start in range(0, len(deals), rows):
        part = slice(start, start + rows)
        _search_each(own.tree(limits.ending), own.evaluator, deals[part], limits, found[part])
    return found


@kernel
def _search_each(
    tree: Tree, evaluator: Evaluator, deals: Array, limits: Limits, found: Array
) -> None:
    for row in range(len(deals)):
        deal = deals[row]
        clear_cache(evaluator)
        best, is_ending = search_turn(tree, evaluator, deal, load(deal.start), limits, ALL_ACTIONS)
        value = tree.nodes[best].value
        found[row] = as_int(value == WON) if is_ending else chance(_SLOPE * value + _SHIFT)
