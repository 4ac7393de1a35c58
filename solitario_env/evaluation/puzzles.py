"""`make_puzzles`: finding puzzles to train and tune on.

A puzzle is a late position in which the choice of turn changes the exact value. The shipped ones
come from `benchmarks/make_endgames.py`.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.position import stock_sizes, waste_cards, waste_sizes
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import States, deals_of, states_of
from solitario_env.envs.deals import BENCHMARK_ENDGAMES_FILE, PUZZLES_FILE, Puzzles, load_endgames
from solitario_env.game.rules import STANDARD
from solitario_env.jit import Array, Record
from solitario_env.policies.loading import load_policy, load_value
from solitario_env.policies.policy import Policy
from solitario_env.policies.searcher import make_searcher
from solitario_env.search.afterstates import afterstates_of
from solitario_env.search.exact import ExactSolver
from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.console import progress_bar
from solitario_env.support.parallel import WorkerPool

STOCKS = range(2, 9)
#: These keep a turn short, and a rating quick. The effort is that of the exact search.
MOST_AFTERSTATES, EFFORT = 64, 300_000
#: The least that a wrong turn must lose.
SMALLEST_LOSS = 0.05

_GAMES_OF_AN_AGENT = 32  # in one piece of work
_FIRST_TRAINING_DEAL, _DEALS_OF_A_SEED = 2**62, 2**30


def make_puzzles(
    count: int, seed: int = 0, *, stocks: Iterable[int] = STOCKS, workers: int = 1
) -> Puzzles:
    """Find puzzles to train or tune on. None of them is among the shipped puzzles or endgames.

    In each puzzle, at least two of three rules of thumb miss the best turn. The sizes of the stock
    come as often as they are found, so few puzzles have only two or three cards in it.

    Args:
        count: how many, up to a million. A smaller count gives the first puzzles of a larger one.
        seed: each seed, up to 2**31, has deals of its own.
        stocks: the sizes that the stock may have, from 2 to 8. Small ones are quicker to find.
        workers: how many local processes to use. The result does not depend on it.

    Returns:
        A pair of the positions, as `States`, and the exact chance of winning from each.
        Give the whole result as the `deals` of a rating, and it is scored as puzzles.
    """
    count = whole_number("count", count, 1, 10**6)
    first_deal = _FIRST_TRAINING_DEAL + _DEALS_OF_A_SEED * whole_number("seed", seed, 0, 2**31)
    job = functools.partial(_puzzles_from, _checked_stocks(stocks))
    first_deals = itertools.count(first_deal, _GAMES_OF_AN_AGENT * len(source_agents()))
    taken = set(_shipped_positions())
    found: list[tuple[Record, float]] = []
    with closing(WorkerPool(workers)) as pool, progress_bar("Puzzles", count) as progress:
        for puzzles in pool.map(job, first_deals):
            for deal, value in puzzles:
                if _key_of(deal) not in taken:
                    taken.add(_key_of(deal))
                    found.append((deal, value))
            if len(found) >= count:
                break
            progress(len(found), "")
    deals, values = map(np.array, zip(*found[:count], strict=True))
    deals["number"] = -1
    return Puzzles(states_of(pool_of_deals(deals), STANDARD, False), values)


@functools.cache
def source_agents() -> list[Policy]:
    """The agents in whose games we look for puzzles."""
    return [load_policy("greedy"), load_policy("ppo"), make_searcher(load_value("master"))]


def late_turns(agent: Policy, numbers: Sequence[int], stocks: Sequence[int]) -> list[Record]:
    """The `DEAL` at the start of each turn with such a stock. Each has the number of its game."""
    states = States(numbers)
    turns: list[Record] = []
    while (is_live := stock_sizes(deals_of(states)) > min(stocks)).any():
        actions = agent(states.observe(), states.masks & is_live[:, None])
        actions = np.where(is_live, actions, states.masks.argmax(axis=1))
        states = states.step(actions)
        deals = deals_of(states)
        deals["number"] = numbers
        for deal in deals[is_live & (actions == DRAW) & np.isin(stock_sizes(deals), stocks)]:
            deal["talon"][deal["start"]["drawn"] : deal["spots"]].sort()
            turns.append(deal)
    return turns


def by_rules_of_thumb(children: Array) -> Array:
    """The index of the afterstate that each of three rules chooses.

    The rules are to draw at once, to leave the shortest waste, and to leave the most empty piles.
    """
    empty_piles = (children["start"]["work"] == 0).sum(axis=1)
    return np.array([0, waste_sizes(children).argmin(), empty_piles.argmax()])


def _puzzles_from(stocks: list[int], first_deal: int) -> list[tuple[Record, float]]:
    """The puzzles in some games of each agent, with their values. A game gives at most one."""
    found: dict[int, tuple[Record, float]] = {}  # by the number of the game
    rng = np.random.default_rng(first_deal)
    for index, agent in enumerate(source_agents()):
        first = first_deal + index * _GAMES_OF_AN_AGENT
        turns = late_turns(agent, range(first, first + _GAMES_OF_AN_AGENT), stocks)
        for deal in map(turns.__getitem__, rng.permutation(len(turns))):
            if deal["number"] not in found and (value := _value_if_a_puzzle(deal)):
                found[deal["number"]] = deal, value
    puzzles = list(found.values())
    return [puzzles[index] for index in rng.permutation(len(puzzles))]


def _value_if_a_puzzle(deal: Record) -> float | None:
    children = afterstates_of(np.array([deal]))[0]
    if not 1 < len(children) <= MOST_AFTERSTATES:
        return None
    solver = ExactSolver(deal, EFFORT)
    best = solver.value(deal)
    if not best:
        return None
    losses = []
    for child in children[by_rules_of_thumb(children)]:
        value = solver.value(child, DRAW)
        if value is None:
            return None
        losses.append(float(best - value))
        if losses.count(0) > 1:
            return None
    return float(best) if max(losses) >= SMALLEST_LOSS else None


def _checked_stocks(stocks: Iterable[int]) -> list[int]:
    listed = list(itertools.islice(stocks, 100)) if isinstance(stocks, Iterable) else []
    if not listed:
        raise ValueError(
            f"stocks must list sizes of the stock, as [4, 5] does, not {quoted(stocks)}"
        )
    return sorted({whole_number("each of stocks", x, STOCKS[0], STOCKS[-1]) for x in listed})


@functools.cache
def _shipped_positions() -> frozenset[object]:
    files = PUZZLES_FILE, BENCHMARK_ENDGAMES_FILE
    return frozenset(_key_of(deal) for file in files for deal in load_endgames(file).deals)


def _key_of(deal: Record) -> object:
    """It is equal for two positions if they differ at most in the order of their work piles."""
    work = sorted(deal["start"]["work"].tolist())
    return *work, int(deal["start"]["home"]), waste_cards(deal).tobytes()
