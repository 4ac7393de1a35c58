"""The public values: estimated by the value network with a short search, or exact."""

import functools
import threading
from collections.abc import Iterator
from fractions import Fraction
from math import factorial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.actions import ACTION_COUNT, ALL_ACTIONS, DRAW, as_masks
from solitario_env.engine.observation.decode import decode, legal_sets, rules_of
from solitario_env.engine.observation.fields import TABLE
from solitario_env.engine.packing import pack
from solitario_env.engine.position import load, stock_sizes
from solitario_env.engine.states import States, deals_of, states_at
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.rules import STANDARD
from solitario_env.jit.arrays import Array
from solitario_env.jit.decorators import kernel
from solitario_env.nnue.evaluator import Evaluator, best_evaluator, clear_cache
from solitario_env.nnue.network import chance
from solitario_env.search.afterstates import LAST_CARD, can_be_won
from solitario_env.search.best_first import Limits, Tree, new_tree, search_turn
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
_ALL_AFTERSTATES = 20_000
_CHUNK = 500_000  # positions between two chances for Python to hear Ctrl-C
_ROWS_AT_ONCE = 1024  # of `action_values`, each of which has up to 56 children


def values(observations: ArrayLike, effort: int = DEFAULT_EFFORT) -> NDArray[np.float32]:
    """The estimated chance of winning from each observation, for a player as strong as `expert`.

    It is the network's best estimate among about `effort` positions that can be reached without a
    draw. At an effort of 1 it is the chance for a player who draws now. With at most two cards in
    the stock it is exact, and from an effort of 1,000 on, wherever the stock is small enough. It
    needs the standard rules, and the recall or the open view, whose order it ignores.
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
    legal = as_masks(legal_sets(deals))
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
    states = states_at(deals)
    rows, actions = (states.masks & (np.arange(ACTION_COUNT) != DRAW)).nonzero()
    found[rows, actions] = estimates(deals_of(states[rows].step(actions)), effort)
    found[:, DRAW] = draw_estimates(states, effort)
    return found


def draw_estimates(states: States, effort: int) -> Array:
    """The mean estimate after each card that could come next; 0 if there is none."""
    children, parents = states.draws()
    totals = np.bincount(parents, estimates(deals_of(children), effort), len(states))
    return np.asarray(totals / np.bincount(parents, minlength=len(states)).clip(1))


def _checked_deals(observations: ArrayLike) -> Array:
    deals, views = decode(observations)
    if (views == TABLE).any():
        raise ValueError("values cannot be given for the table view: they need the waste's order")
    if (rules := rules_of(deals)) != STANDARD:
        raise ValueError(f"values are known only for {STANDARD}, not for {rules}")
    return deals


class _Workspaces(threading.local):
    def __init__(self) -> None:
        self.evaluator = best_evaluator()
        self.tree: Any = functools.lru_cache(maxsize=1)(new_tree)


_workspaces = functools.cache(_Workspaces)


def estimates(deals: Array, effort: int) -> NDArray[np.float32]:
    """Exact with up to two cards in the stock: that is quick, and the network is worst there."""
    found, stocks = np.full(len(deals), np.nan, np.float32), stock_sizes(deals)
    if len(rows := np.flatnonzero(stocks <= LAST_CARD)):
        found[rows] = can_be_won(deals.take(rows))
    if len(rows := np.flatnonzero(stocks == LAST_CARD + 1)):
        found[rows] = _with_two_cards(deals.take(rows), may_move=effort > 1)
    limits, own = Limits(min(effort, _LARGEST_SEARCH), 0), _workspaces()
    rows = np.flatnonzero(stocks > LAST_CARD + 1)
    for start in range(0, len(rows), step := max(_CHUNK // limits.usual, 1)):
        _search_each(
            own.tree(limits.usual), own.evaluator, deals, rows[start : start + step], limits, found
        )
    return found


def _with_two_cards(deals: Array, may_move: bool) -> Array:
    """The best, over the afterstates, of the share of the two draws that can be won."""
    children, parents = states_at(deals), np.arange(len(deals))
    if may_move:
        children, parents = children.afterstates(_ALL_AFTERSTATES)
    found, places = np.zeros(len(deals)), np.arange(len(parents)) - parents.searchsorted(parents)
    low, high = 0, 1
    while len(rows := np.flatnonzero((places >= low) & (places < high) & (found[parents] < 1))):
        drawn = deals_of(children[rows].draws()[0])
        np.maximum.at(found, parents[rows], can_be_won(drawn).reshape(-1, 2).mean(axis=1))
        low, high = high, 4 * high  # A sure win is mostly near, and ends a row's search.
    return found


@kernel
def _search_each(
    tree: Tree, evaluator: Evaluator, deals: Array, rows: Array, limits: Limits, found: Array
) -> None:
    for i in range(len(rows)):
        deal = deals[rows[i]]
        clear_cache(evaluator)
        best = search_turn(tree, evaluator, deal, load(deal.start), limits, ALL_ACTIONS)[0]
        found[rows[i]] = chance(_SLOPE * tree.nodes[best].value + _SHIFT)
