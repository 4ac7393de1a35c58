"""Finding puzzles: those that we ship, and others to train on.

A puzzle is a late position in which the choice of turn changes the exact value.
"""

from __future__ import annotations

from itertools import cycle, islice
from math import factorial

import numpy as np
from numpy.typing import NDArray

from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.position import stock_sizes, waste_sizes
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import States, deals_of, states_of
from solitario_env.envs.deals import Endgames
from solitario_env.game.rules import STANDARD
from solitario_env.jit import Array, Record
from solitario_env.policies.loading import load_policy, load_value
from solitario_env.policies.policy import Policy
from solitario_env.policies.searcher import make_searcher
from solitario_env.search.afterstates import afterstates_of
from solitario_env.search.exact import ExactSolver
from solitario_env.support.checks import whole_number
from solitario_env.support.console import progress_bar

_STOCKS = range(2, 9)
_GAMES_AT_ONCE = 100
_MOST_AFTERSTATES, _EFFORT = 64, 300_000  # These keep a turn short, and a rating quick.
_SMALLEST_LOSS = 0.05  # of drawing at the worst afterstate
_FIRST_TRAINING_DEAL, _DEALS_OF_A_SEED = 2**62, 2**30


def make_puzzles(count: int, seed: int = 0) -> tuple[States, NDArray[np.float64]]:
    """Find puzzles to train on, of the same kind as `deals="puzzles"` but from other deals.

    Args:
        count: how many, up to a million. Each takes about a second to find.
        seed: each seed, up to 2**31, has deals of its own.

    Returns:
        `(positions, values)`: the positions, and the exact chance of winning from each.
    """
    first_deal = _FIRST_TRAINING_DEAL + _DEALS_OF_A_SEED * whole_number("seed", seed, 0, 2**31)
    found = find_puzzles(whole_number("count", count, 1, 10**6), first_deal)
    return states_of(pool_of_deals(found.deals), STANDARD, False), found.values


def find_puzzles(count: int, first_deal: int) -> Endgames:
    """Each puzzle comes from a game of its own.

    The agent, the size of the stock and the number of rules of thumb that may solve the puzzle
    each go round in turn. So any part from the start of the set is a fair sample of it.
    """
    agents = [load_policy("greedy"), load_policy("ppo")]
    agents.append(make_searcher(load_value("master")))
    numbers = iter(range(first_deal, first_deal + _DEALS_OF_A_SEED))
    wanted = zip(range(count), cycle(agents), cycle(_STOCKS), cycle((0, 1)))
    untried: dict[Policy, dict[int, list[Record]]] = {agent: {} for agent in agents}
    found: dict[int, tuple[Record, int]] = {}  # by the number of the game
    with progress_bar("Puzzles", count) as progress:
        for done, agent, stock, most_rules in wanted:
            while len(found) == done:
                if not untried[agent].get(stock):
                    untried[agent] = _late_turns(agent, list(islice(numbers, _GAMES_AT_ONCE)))
                deal = untried[agent][stock].pop()
                if value := _value_of_puzzle(np.array([deal]), most_rules):
                    found.setdefault(deal["number"], (deal, round(value * factorial(stock))))
            progress(len(found), "")
    deals, wins = map(np.array, zip(*found.values(), strict=True))
    deals["number"] = -1
    return Endgames(deals, wins)


def _late_turns(agent: Policy, numbers: list[int]) -> dict[int, list[Record]]:
    """By the size of the stock, the `DEAL` where each game's turn began, with the game's number."""
    states = States(numbers)
    turns = {stock: list[Record]() for stock in _STOCKS}
    while (is_live := stock_sizes(deals_of(states)) > min(_STOCKS)).any():
        actions = agent(states.observe(), states.masks)
        states = states.step(actions)
        deals = deals_of(states)
        deals["number"] = numbers
        for deal in deals[is_live & (actions == DRAW) & (stock_sizes(deals) <= max(_STOCKS))]:
            deal["talon"][deal["start"]["drawn"] : deal["spots"]].sort()
            turns[int(stock_sizes(deal))].append(deal)
    return turns


def _value_of_puzzle(deal: Array, most_rules: int) -> float | None:
    """None, unless the turn matters and at most so many of three rules of thumb find the best.

    The rules are to draw at once, to leave the shortest waste, and to leave the most empty piles.
    """
    children = afterstates_of(deal)[0]
    if not 1 < len(children) <= _MOST_AFTERSTATES:
        return None
    solver = ExactSolver(deal[0], _EFFORT)
    if not (best := solver.value(deal[0])):
        return None
    values = np.array([solver.value(child, DRAW) for child in children], float)
    waste = waste_sizes(children)
    work = children["start"]["work"]
    by_rules = values[np.array([0, waste.argmin(), (work == 0).sum(axis=1).argmax()])]
    is_puzzle = np.ptp(values) >= _SMALLEST_LOSS and (by_rules == float(best)).sum() <= most_rules
    return float(best) if is_puzzle else None
