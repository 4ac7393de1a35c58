"""The public values: estimated by the shipped network, or exact."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from math import factorial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.decode import legal_sets, rules_of
from solitario_env.engine.pool import pack
from solitario_env.engine.position import stock_sizes
from solitario_env.engine.rules import ACTION_COUNT, DRAW, as_masks
from solitario_env.engine.states import deals_of, states_at
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.game.rules import EXACT_EFFORT, STANDARD
from solitario_env.jit import Array
from solitario_env.search.afterstates import LAST_CARD
from solitario_env.search.exact import ExactSolver
from solitario_env.search.exact_nodes import LARGEST_STOCK
from solitario_env.search.race import best_afterstates
from solitario_env.search.value_network import deals_to_value, shipped_network
from solitario_env.support.checks import whole_number

DEFAULT_EFFORT = 16
# By the stock's size, the effort from which the exact search is tried. An average position then
# takes about that many. Undecided ones take far more, so each may take a multiple of it.
_EXACT_FROM = np.array([max(20 * factorial(size), 1000) for size in range(LARGEST_STOCK + 1)])
_EXACT_MULTIPLE = 300
_ROWS_AT_ONCE = 1024  # between two chances for Python to hear Ctrl-C


def values(observations: ArrayLike, effort: int = DEFAULT_EFFORT) -> NDArray[np.float32]:
    """Estimate the chance of winning from each observation, for a player as strong as `expert`.

    Args:
        observations: a batch of the standard game, in the recall view or the open view. The order
            that the open view shows is ignored.
        effort: at 1, the result is that of `load_value("master")`: the chance for a player who
            draws now. Above 1, it is the chance from the best afterstate, which is exact with at
            most two cards in the stock. From 1,000 on, it is exact for larger stocks too.

    Returns:
        The chances, of shape (n,). A padding row of `Solitario-Turn-v0` gets 0.
    """
    deals, is_position = _checked_deals(observations)
    effort = whole_number("effort", effort, 1)
    found = np.full(len(deals), np.nan)
    chances = np.zeros(len(is_position), np.float32)
    for row, solver in _solvers(deals, effort):
        found[row] = solver.value(deals[row])  # None becomes NaN.
    for rows in _in_parts(np.isnan(found)):
        found[rows] = _estimates(deals[rows], effort)
    chances[is_position] = found
    return chances


def action_values(observations: ArrayLike, effort: int = DEFAULT_EFFORT) -> NDArray[np.float32]:
    """Estimate the chance of winning after each action.

    Args:
        observations: a batch of the standard game, as for `values`.
        effort: as for `values`.

    Returns:
        The chances, of shape (n, 22), with NaN where the rules forbid the action. That of a draw is
        the mean over all the cards that could come. The repeat rule plays no part.
    """
    deals, is_position = _checked_deals(observations)
    effort = whole_number("effort", effort, 1)
    legal = as_masks(legal_sets(deals))
    found = np.zeros(legal.shape)
    left = np.ones(len(deals), bool)
    for row, solver in _solvers(deals, effort):
        if exact := solver.action_values(deals[row], legal[row].nonzero()[0].tolist()):
            found[row, legal[row]] = exact
            left[row] = False
    for rows in _in_parts(left):
        found[rows] = _action_estimates(deals[rows], effort)
    chances = np.full((len(is_position), ACTION_COUNT), np.nan, np.float32)
    chances[is_position] = np.where(legal, found, np.nan)
    return chances


def exact_action_values(game: Game, effort: int = EXACT_EFFORT) -> dict[Move, Fraction] | None:
    """Work out the exact chance of winning after each legal move, late in a game.

    It is the chance with the best play, for a player who remembers the waste and does not know the
    order of the stock. The repeat rule plays no part.

    Args:
        game: a `Game`, of any rules.
        effort: the most positions that the search may visit.

    Returns:
        A dict from each legal `Move` to its chance, as a `Fraction`. It is None if the effort or 1
        GB of memory is not enough, and always with more than 15 cards in the stock.
    """
    deal = pack(checked_game(game).table, game.rules)
    moves = game.legal_moves()
    solver = ExactSolver(deal, whole_number("effort", effort, 1))
    found = solver.action_values(deal, list(map(ACTIONS.index, moves)))
    return None if found is None else dict(zip(moves, found, strict=True))


def _solvers(deals: Array, effort: int) -> Iterator[tuple[int, ExactSolver]]:
    """An exact solver for each row that is likely to fit the effort."""
    for row in (stock_sizes(deals) < (effort >= _EXACT_FROM).sum()).nonzero()[0]:
        yield row, ExactSolver(deals[row], _EXACT_MULTIPLE * effort)


def _in_parts(is_chosen: Array) -> list[Array]:
    rows = np.flatnonzero(is_chosen)
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


def _estimates(deals: Array, effort: int) -> Array:
    if effort == 1:
        return shipped_network().of_deals(deals)
    found = best_afterstates(shipped_network().of_deals, deals)[1]
    # With two cards the exact search is quick, and the network is at its worst.
    for row in np.flatnonzero(stock_sizes(deals) == LAST_CARD + 1):
        found[row] = ExactSolver(deals[row], EXACT_EFFORT).value(deals[row])
    return found


def _action_estimates(deals: Array, effort: int) -> Array:
    """0 for illegal actions, and for all those of a stuck game."""
    found = np.zeros((len(deals), ACTION_COUNT))
    states = states_at(deals)
    rows, actions = (states.masks & (np.arange(ACTION_COUNT) != DRAW)).nonzero()
    found[rows, actions] = _estimates(deals_of(states[rows].step(actions)), effort)
    drawn, parents = states.draws()
    totals = np.bincount(parents, _estimates(deals_of(drawn), effort), len(deals))
    found[:, DRAW] = totals / stock_sizes(deals).clip(1)
    return found


def _checked_deals(observations: ArrayLike) -> tuple[Array, Array]:
    deals, is_position = deals_to_value(observations)
    if (rules := rules_of(deals)) != STANDARD:
        raise ValueError(f"values are known only for {STANDARD}, not for {rules}")
    return deals, is_position
