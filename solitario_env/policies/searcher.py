"""`make_searcher`: the one search, which makes a policy of any value function."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitario_env.engine.position import CARDS, stock_sizes, waste_sizes
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import States, deals_of, states_at
from solitario_env.jit import Array
from solitario_env.policies.planners import LONGEST_PLAN, Planner
from solitario_env.policies.policy import Value
from solitario_env.search.afterstates import LAST_CARD, afterstates_of, lines_to, wins_by_drawing
from solitario_env.search.exact import ExactSolver, solver_of_turn
from solitario_env.search.exact_nodes import LARGEST_STOCK
from solitario_env.search.race import DealValue, Race, best_of_each, choices_of, entrants_of, raced
from solitario_env.search.value_network import ValueNetwork
from solitario_env.support.checks import quoted, whole_number

_VALUED_AT_ONCE = 4096
_TIE_BREAK = 1e-12
_OVERSHOOT = 0.5  # by which a network with no sigmoid may miss the range from 0 to 1
#: The exact search's positions for one turn with up to eight cards, and its factor for each more.
_EXACT_EFFORT, _USUAL_STOCK, _EFFORT_GROWTH = 1_000_000, 8, 4


def make_searcher(value: Value, depth: int = 0, exact: int = 0) -> Searcher:
    """Make a policy for `Solitario-v0` that moves to the best afterstate, and draws.

    Once nothing is hidden, it wins whatever can be won. It plays all rules, in the recall or the
    open view, and never uses the order of the stock.

    Args:
        value: a function from observations of the recall view, of shape (n, 398), to each one's
            chance of winning for a player who draws now, of shape (n,).
        depth: how many draws to look ahead, from 0 to 40. The afterstates that `value` rates
            nearly alike then race on the same sampled stocks. The time grows with the depth.
        exact: from so many cards in the stock on, play by exact values. It may be up to 15, but in
            the standard game more than 8 is slow. The exact search gives up on a turn after a
            million positions, or four times as many for each card above 8. That turn is then raced.

    Returns:
        A policy. Its method `rate` tells what the search thinks of each afterstate.
    """
    race = Race(whole_number("depth", depth, 0, CARDS))
    return Searcher(value, race, whole_number("exact", exact, 0, LARGEST_STOCK))


class Searcher(Planner):
    """The policy that `make_searcher` gives."""

    def __init__(self, value: Value, race: Race, exact: int) -> None:
        super().__init__()
        self._arguments = value, race, exact
        self._value = _on_deals(value)
        self._race = race
        self._exact = exact
        self._effort = _EXACT_EFFORT * _EFFORT_GROWTH ** max(exact - _USUAL_STOCK, 0)
        self.trained_for = getattr(value, "trained_for", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, self._arguments

    def rate(self, states: States) -> tuple[States, NDArray[np.int64], NDArray[np.float32]]:
        """Rate every afterstate of some positions by this search, as targets to learn from.

        Args:
            states: the positions. The order of their stocks plays no part.

        Returns:
            `(children, parents, values)`. The first two are those of `states.afterstates()`.
            `values` has the chance of winning for a player who draws from each child.

        Raises:
            ValueError: if the value function gives a number below -0.5 or above 1.5, as one of
                percentages or of log-odds does. Numbers nearer than that are clipped to 0 or 1.
        """
        if not isinstance(states, States):
            raise ValueError(f"states must be States, not {quoted(states)}")
        children, parents = states.afterstates()
        values = self.chances_of(deals_of(children), parents)
        return children, parents, values.astype(np.float32)

    def chances_of(self, children: Array, parents: Array) -> Array:
        """`rate`, for afterstates that are listed already, as `DEAL` records."""
        return self._rated(partial(_as_chances, self._value), children, parents).clip(0, 1)

    def rate_deals(self, children: Array, parents: Array) -> Array:
        """The same on the scale of the value function, whatever that is."""
        return self._rated(self._value, children, parents)

    def _rated(self, value: DealValue, children: Array, parents: Array) -> Array:
        values = np.full(len(children), np.nan)
        is_known = stock_sizes(children) <= LAST_CARD
        values[is_known] = wins_by_drawing(children[is_known])
        for turn in np.unique(parents[self._is_exact(children)]):
            rows = slice(*parents.searchsorted([turn, turn + 1]))
            solver = solver_of_turn(children[rows], self._effort)
            exact = [solver.value(child, DRAW) for child in children[rows]]
            values[rows] = np.nan if None in exact else exact
        left = np.isnan(values)
        values[left] = self._estimates(value, children[left], parents[left], fewest_entrants=1)
        return values

    def choose(self, roots: Array) -> tuple[Array, Array]:
        """Without the exact search: each `DEAL`'s best afterstate, and its index among its own."""
        children, parents = afterstates_of(roots)
        values = np.zeros(len(children))
        rows = _with_siblings(parents)
        values[rows] = self._estimates(
            self._value, children.take(rows), parents[rows], fewest_entrants=2
        )
        if self._race.depth:  # Where even a race finds no difference, take the shorter waste.
            values -= _TIE_BREAK * waste_sizes(children)
        # The caller's mask may bar the draw, and with it the afterstate that takes no move.
        is_barred = (roots["barred"] >> DRAW & 1 == 1)[parents]
        values[is_barred & (children["start"] == roots["start"][parents])] = -np.inf
        best = best_of_each(values, parents)
        return children.take(best), choices_of(best, parents)

    def lines(self, roots: Array) -> tuple[Array, Array]:
        lines, lengths = np.zeros((len(roots), LONGEST_PLAN), np.uint8), np.zeros(len(roots), int)
        late = np.flatnonzero(self._is_exact(roots))
        has_choice = np.bincount(afterstates_of(roots.take(late))[1]) > 1
        for row in late[has_choice]:
            # A lost game has no best line, and is played on by the estimates.
            best = ExactSolver(roots[row], self._effort).best_line(roots[row]) or []
            line = best[:LONGEST_PLAN]
            lines[row, : len(line)] = line
            lengths[row] = len(line)
        rows = np.flatnonzero(lengths == 0)
        left = roots.take(rows)
        indices = np.zeros(len(rows), np.int64)
        is_hidden = stock_sizes(left) > LAST_CARD
        indices[is_hidden] = self.choose(left[is_hidden])[1]
        lines[rows], lengths[rows] = lines_to(states_at(left), indices, LONGEST_PLAN)
        return lines, lengths

    def _is_exact(self, deals: Array) -> Array:
        stocks = stock_sizes(deals)
        return (stocks > LAST_CARD) & (stocks <= self._exact)

    def _estimates(
        self, value: DealValue, children: Array, parents: Array, fewest_entrants: int
    ) -> Array:
        """The afterstates' values, after a race in each turn that has so many entrants."""
        if not len(children):
            return np.zeros(0)
        values = value(children).astype(float)
        if not self._race.depth:
            return values
        rows = entrants_of(values, parents, self._race)
        rows = rows[np.bincount(parents[rows])[parents[rows]] >= fewest_entrants]
        return raced(value, children, parents, values, rows, self._race)


class NoChanceError(ValueError):
    """A value function gave a number that cannot be meant as a chance of winning."""


def _as_chances(value: DealValue, deals: Array) -> Array:
    values = value(deals)
    is_far_off = (values < -_OVERSHOOT) | (values > 1 + _OVERSHOOT)
    if is_far_off.any():
        raise NoChanceError(
            f"rate needs chances from 0 to 1, but value gave {values[is_far_off][0]:.3g}. Divide"
            " percentages by 100, and put log-odds through a sigmoid"
        )
    return values


def _with_siblings(parents: Array) -> Array:
    """The indices of the afterstates that are not the only one of their turn."""
    return np.flatnonzero(np.bincount(parents)[parents] > 1)


def _on_deals(value: Value) -> DealValue:
    """The same function on packed positions, with its answers checked."""
    if isinstance(value, ValueNetwork):
        return value.of_deals
    if not callable(value):
        raise ValueError(f"value must be a function of observations, not {quoted(value)}")

    def of_deals(deals: Array) -> Array:
        parts = (deals[at : at + _VALUED_AT_ONCE] for at in range(0, len(deals), _VALUED_AT_ONCE))
        return np.concatenate([_checked_values(value, states_at(part)) for part in parts])

    return of_deals


def _checked_values(value: Value, states: States) -> Array:
    answer: Any = value(states.observe())
    values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
    if values.shape != (len(states),) or values.dtype.kind not in "fiub":
        raise ValueError(
            f"value must give one number for each observation, in shape ({len(states)},),"
            f" but it gave {values.dtype} of shape {values.shape}"
        )
    if not np.isfinite(values).all():
        row = int(np.isfinite(values).argmin())
        what = "NaN" if np.isnan(values[row]) else values[row]
        raise ValueError(f"value gave {what} for {states.game(row).table!r}")
    return values.astype(float)
