"""`make_searcher`: a policy from a value function, which chooses whole turns."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from solitario_env.engine.states import States, states_at
from solitario_env.jit.arrays import Array
from solitario_env.policies.load_value import NetworkValue, Value
from solitario_env.policies.policy import Policy
from solitario_env.search.afterstates import LAST_CARD, lines_to
from solitario_env.search.choosing import Rate, choose
from solitario_env.search.plans import LONGEST_PLAN, PLAN, follow_plans, known_deals, renew_plans
from solitario_env.support.checks import quoted, whole_number

_DEEPEST = 3
_VALUED_AT_ONCE = 4096


def make_searcher(value: Value, depth: int = 0) -> Policy:
    """A policy for `Solitario-v0` that moves to the best afterstate, and draws.

    Once nothing is hidden, it wins whatever can be won. It plays all rules, in the recall or the
    open view, and never uses the order of the stock.

    Args:
        value: a function from observations of the recall view, of shape (n, 398), to each one's
            chance of winning for a player who draws now, of shape (n,).
        depth: 0 to 3. The best four afterstates are valued again, by the mean over so many
            further draws. Each draw takes about 50 times as many values.
    """
    return Searcher(value, whole_number("depth", depth, 0, _DEEPEST))


class Planner(threading.local):
    """A policy that plans the moves up to its next draw. Each thread has its own plans."""

    #: From this size of the stock on, it plays for the win and chooses no afterstate.
    ending_stock = LAST_CARD

    def __init__(self) -> None:
        self._plans = np.zeros(0, PLAN)

    def places(self, roots: Array) -> Array:
        """For each `DEAL`, the place of the chosen afterstate among its own."""
        raise NotImplementedError

    def reset(self, seeds: Sequence[int]) -> None:
        self._plans = np.zeros(len(seeds), PLAN)

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        deals, allowed = known_deals(observations, action_masks, "a player of whole turns")
        if len(self._plans) != len(deals):
            self._plans = np.zeros(len(deals), PLAN)
        plans = self._plans
        renew_plans(deals, allowed, plans)
        if len(rows := np.flatnonzero((plans["length"] == 0) & (allowed != 0))):
            roots = deals.take(rows)
            roots["barred"] = ~allowed[rows]
            lines = lines_to(states_at(roots), self.places(roots), LONGEST_PLAN, self.ending_stock)
            plans["actions"][rows], plans["length"][rows] = lines
        actions = np.zeros(len(deals), np.int64)
        follow_plans(deals, allowed, plans, actions)
        return actions


class Searcher(Planner):
    def __init__(self, value: Value, depth: int) -> None:
        super().__init__()
        self._value, self._rate, self._depth = value, rate_of(value), depth
        self.trained_for = getattr(value, "trained_for", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, (self._value, self._depth)

    def places(self, roots: Array) -> Array:
        return choose(self._rate, roots, self._depth).places


def rate_of(value: Value) -> Rate:
    """The same function on packed positions, with its answers checked."""
    if isinstance(value, NetworkValue):
        return value.rate
    if not callable(value):
        raise ValueError(f"value must be a function of observations, not {quoted(value)}")

    def rate(deals: Array) -> Array:
        parts = (deals[at : at + _VALUED_AT_ONCE] for at in range(0, len(deals), _VALUED_AT_ONCE))
        return np.concatenate([_checked_values(value, states_at(part)) for part in parts])

    return rate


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
