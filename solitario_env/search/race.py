"""Racing the close afterstates of a turn against one another, a few draws ahead.

In a *trial*, each afterstate is played on against the same made-up order of the stock, so that the
luck of the draws drops out of their differences (common random numbers). After each *round* of
trials, those that clearly trail are dropped, which leaves the time to the close calls.

Positions come as arrays of `DEAL`, and `parents` gives the turn that each belongs to, in order.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import CARDS, after_the_draw, stock_sizes
from solitario_env.jit import Array
from solitario_env.search.afterstates import afterstates_of, distinct_classes
from solitario_env.search.exact import solver_of_turn
from solitario_env.search.turns import DEFAULT_LIMIT

#: From at least one `DEAL` to each one's chance of winning, for a player who draws now.
DealValue = Callable[[Array], Array]

_TRIAL_LIMIT = 48  # afterstates of a turn within a trial
_TURNS_AT_ONCE = 64  # which bounds the memory of a large batch


class Race(NamedTuple):
    """How much to search. The defaults gave the most wins for their time, on training deals."""

    depth: int  # the draws of a trial
    round_size: int = 12  # the fewest trials of a round, which has each next card equally often
    trials: int = 48  # No round begins after so many.
    entrants: int = 8  # the most afterstates of one turn
    #: How far an entrant's value may lie below the best, in spreads of the game's outcome.
    margin: float = 0.24
    decided: float = 0.1  # Below this spread, the game is 99% won or lost, and only the best races.
    errors: float = 1.5  # the standard errors behind the leader at which an entrant is dropped
    tie: float = 0.004  # a difference in the chance of winning that is not worth another round
    #: A trial's outcome is its lambda-return. Below 1, later draws add less of their noise.
    trace: float = 0.8
    exact: int = 0  # A trial ends with the exact value once its stock has so few cards.
    #: The exact search's positions for one round. If they run out, no trial gets an exact value.
    effort: int = 2_000_000


def best_of_each(values: Array, parents: Array, count: int = 1) -> Array:
    """The indices of each parent's `count` highest values. Among equals the nearest comes first."""
    order = np.lexsort((-values, parents))
    return order[np.arange(len(parents)) - parents.searchsorted(parents) < count]


def best_afterstates(
    value: DealValue, deals: Array, limit: int = DEFAULT_LIMIT
) -> tuple[Array, Array]:
    """Each deal's best afterstate, and its value. With nothing hidden, that is the game's end."""
    children, parents = afterstates_of(deals, limit)
    values = (children["start"]["home"] == children["deck"]).astype(float)
    if len(rows := np.flatnonzero(stock_sizes(children))):
        values[rows] = value(children.take(rows))
    best = best_of_each(values, parents)
    return children.take(best), values[best]


def entrants_of(values: Array, parents: Array, race: Race) -> Array:
    """The indices of the afterstates that are close enough to their turn's best to race."""
    rows = best_of_each(values, parents, race.entrants)
    leaders = _leaders(values, parents)[rows]
    # The standard deviation of a game's outcome. A value function may overshoot 0 or 1.
    spread = np.sqrt(abs(values[leaders] * (1 - values[leaders])))
    is_close = spread >= np.maximum((values[leaders] - values[rows]) / race.margin, race.decided)
    return np.asarray(rows[is_close | (rows == leaders)])


def raced(
    value: DealValue, children: Array, parents: Array, values: Array, rows: Array, race: Race
) -> Array:
    """The afterstates' `values`, corrected by a race of those in `rows`.

    A turn's winner gets the mean of its trials. Each other afterstate stays as far behind that as
    it was behind the leader when it was dropped, or by its value if it did not race.
    """
    leading = values[_leaders(values, parents)]
    behind = leading - values
    outcomes = np.zeros((len(rows), 0))
    winning = np.zeros(parents.max(initial=0) + 1)
    winning[parents] = leading
    for round_number in count():
        if not len(rows):
            break
        racing = children.take(rows)
        turns = parents[rows]
        parts = np.split(
            np.arange(len(rows)), turns.searchsorted(np.unique(turns)[::_TURNS_AT_ONCE])
        )
        new = [_round(value, racing[part], turns[part], race, round_number) for part in parts[1:]]
        outcomes = np.hstack([outcomes, np.vstack(new)])
        trials = (round_number + 1) * _round_sizes(racing, race)
        means = outcomes.sum(axis=1) / trials
        leaders = _leaders(means, turns)
        gaps = means[leaders] - means
        winning[turns] = means[leaders]
        behind[rows] = gaps

        squares = ((outcomes[leaders] - outcomes) ** 2).sum(axis=1)
        errors = np.sqrt((squares / trials - gaps**2).clip(0) / trials)
        is_close = gaps + race.tie < race.errors * errors
        has_rival = np.bincount(turns, is_close)[turns] > 0
        has_more = (race.depth > 1) & (trials < race.trials)  # One round has every next card.
        stays = has_more & has_rival & (is_close | (leaders == np.arange(len(rows))))
        rows = rows[stays]
        outcomes = outcomes[stays]
    return np.asarray(winning[parents] - behind)


def _leaders(values: Array, parents: Array) -> Array:
    """For each value, the index of the highest with the same parent."""
    best = best_of_each(values, parents)
    return best[parents[best].searchsorted(parents)]


def _round_sizes(afterstates: Array, race: Race) -> Array:
    stocks = stock_sizes(afterstates)
    return np.asarray(stocks * np.ceil(race.round_size / stocks).astype(int))


def _round(value: DealValue, afterstates: Array, turns: Array, race: Race, seed: int) -> Array:
    """The chance that each afterstate comes to in each of its trials, padded with zeros."""
    outcomes = np.zeros((len(afterstates), race.round_size + CARDS))
    has_trial = np.arange(outcomes.shape[1]) < _round_sizes(afterstates, race)[:, None]
    sources, trials = has_trial.nonzero()
    deals = _reordered(afterstates.take(sources), trials, seed)
    turns_of_deals = turns[sources]
    # Positions that meet on one order of one turn's stock go on as one.
    orders = turns_of_deals * outcomes.shape[1] + trials
    rows = np.arange(len(deals))
    chances, returns = np.zeros((2, len(deals)))
    too_hard: set[int] = set()  # the turns for which the exact search has run out of effort
    for draw in range(race.depth):
        drawn = after_the_draw(deals.take(rows))
        firsts, merged = distinct_classes(drawn, orders[rows])
        drawn = drawn.take(firsts)
        drawn_turns = turns_of_deals[rows[firsts]]
        later = np.full(len(drawn), np.nan)
        for turn in np.unique(drawn_turns[stock_sizes(drawn) <= race.exact]):
            if turn in too_hard:
                continue
            solver = solver_of_turn(afterstates[turns == turn], race.effort)
            exact = [solver.value(deal) for deal in drawn[drawn_turns == turn]]
            if None in exact:  # Exact values and estimates do not compare, so it gets none.
                too_hard.add(turn)
            else:
                later[drawn_turns == turn] = exact
        goes_on = np.isnan(later)
        drawn[goes_on], later[goes_on] = best_afterstates(value, drawn[goes_on], _TRIAL_LIMIT)
        returns[rows] += race.trace**draw * (later[merged] - chances[rows])
        deals[rows] = drawn.take(merged)
        chances[rows] = later[merged]
        if not len(rows := rows[(goes_on & (stock_sizes(drawn) > 0))[merged]]):
            break
    outcomes[has_trial] = returns
    return outcomes


def _reordered(deals: Array, trials: Array, seed: int) -> Array:
    """Each deal with its stock in the order of its trial, whatever its real order is.

    For a stock of n cards, n trials in a row share a shuffle, and each cuts it at another card.
    So each card comes equally often at each draw, which takes much of the luck out of a round.
    """
    stocks = stock_sizes(deals)[:, None]
    depths = np.arange(CARDS) - deals["start"]["drawn"][:, None]
    in_stock = (depths >= 0) & (depths < stocks)
    shuffles, cuts = np.divmod(trials[:, None], stocks)
    card_keys = np.random.default_rng(seed).random((shuffles.max() + 1, CARDS))
    by_key = np.where(in_stock, card_keys[shuffles, deals["talon"]], np.inf).argsort(axis=1)
    spots = np.take_along_axis(by_key, (depths + cuts) % stocks, axis=1)
    deals["talon"][in_stock] = np.take_along_axis(deals["talon"], spots, axis=1)[in_stock]
    return deals


def choices_of(rows: Array, parents: Array) -> Array:
    """For some rows of a list of afterstates, the index of each among those of its own turn."""
    return rows - parents.searchsorted(parents[rows])
