"""Remake the shipped endgames, from games of the first `ppo`, and the shipped puzzles."""

from collections.abc import Iterator
from itertools import count, cycle, islice
from math import factorial
from pathlib import Path
from typing import Any

import numpy as np
import typer

from solitario_env import Rules, States, load_policy
from solitario_env.engine.position import POSITION, stock_sizes
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import pool_of_states
from solitario_env.envs.deals import (
    BENCHMARK_ENDGAMES_FILE,
    PUZZLES_FILE,
    TRAINING_ENDGAMES_FILE,
    Endgames,
)
from solitario_env.evaluation.puzzles import (
    EFFORT,
    MOST_AFTERSTATES,
    SMALLEST_LOSS,
    STOCKS,
    by_rules_of_thumb,
    late_turns,
    source_agents,
)
from solitario_env.search.afterstates import afterstates_of
from solitario_env.search.exact import ExactSolver

#: For each file, by the cards in the stock: the first deal to play, and the positions to find.
SETS = {
    BENCHMARK_ENDGAMES_FILE: {4: (30_000_000_000, 200), 5: (31_000_000_000, 130)},
    TRAINING_ENDGAMES_FILE: {4: (40_000_000_000, 6000), 5: (41_000_000_000, 4000)},
}
_BATCH = 500
_FIRST_PUZZLE_DEAL, _PUZZLES = 32_000_000_000, 1008
app = typer.Typer()


def undecided(first_deal: int, stock: int) -> Iterator[tuple[Any, int]]:
    """Positions just after a draw that are neither surely won nor lost, and the orders won."""
    ppo = load_policy(Path(__file__).parents[1] / "tests/data/ppo_original.safetensors")
    for first in count(first_deal, _BATCH):
        states = States(range(first, first + _BATCH))
        while len(states):
            actions = ppo(states.observe(), states.masks)
            states = states.step(actions)
            deals = pool_of_states(states, Rules()).packed
            arrived = (actions == DRAW) & (stock_sizes(deals) == stock)
            for deal in deals[arrived]:
                if 0 < (value := ExactSolver(deal, 10**9).value(deal)) < 1:
                    deal["talon"][deal["start"]["drawn"] : deal["spots"]].sort()
                    yield deal, int(value * factorial(stock))
            states = states[~arrived]


def value_if_a_puzzle(deal: Any, most_rules: int) -> float | None:
    """None, unless the turn matters and at most so many of the rules of thumb find the best."""
    children = afterstates_of(np.array([deal]))[0]
    if not 1 < len(children) <= MOST_AFTERSTATES:
        return None
    solver = ExactSolver(deal, EFFORT)
    if not (best := solver.value(deal)):
        return None
    values = np.array([solver.value(child, DRAW) for child in children], float)
    solving_rules = (values[by_rules_of_thumb(children)] == float(best)).sum()
    return float(best) if np.ptp(values) >= SMALLEST_LOSS and solving_rules <= most_rules else None


def find_puzzles(size: int) -> Endgames:
    """Each puzzle comes from a game of its own.

    The agent, the size of the stock and the number of rules of thumb that may solve the puzzle
    each go round in turn. So any part from the start of the set is a fair sample of it.
    """
    numbers = count(_FIRST_PUZZLE_DEAL)
    wanted = zip(range(size), cycle(source_agents()), cycle(STOCKS), cycle((0, 1)))
    untried: dict[Any, dict[int, list[Any]]] = {agent: {} for agent in source_agents()}
    found: dict[int, tuple[Any, int]] = {}  # by the number of the game
    for done, agent, stock, most_rules in wanted:
        while len(found) == done:
            if not untried[agent].get(stock):
                turns = late_turns(agent, list(islice(numbers, 100)), STOCKS)
                untried[agent] = {n: [x for x in turns if stock_sizes(x) == n] for n in STOCKS}
            deal = untried[agent][stock].pop()
            if value := value_if_a_puzzle(deal, most_rules):
                found.setdefault(deal["number"], (deal, round(value * factorial(stock))))
    return Endgames(*map(np.array, zip(*found.values(), strict=True)))


def save(endgames: Endgames, path: Path) -> None:
    start = {name: endgames.deals["start"][name] for name in POSITION.names}
    talon, spots = endgames.deals["talon"], endgames.deals["spots"]
    np.savez_compressed(path, talon=talon, spots=spots, wins=endgames.wins, **start)


@app.command()
def puzzles() -> None:
    """Write the puzzles anew. They depend on the shipped agents, so this makes a new benchmark."""
    save(find_puzzles(_PUZZLES), PUZZLES_FILE)


@app.command()
def endgames() -> None:
    """Write both files of endgames anew. The same release always finds the same positions."""
    for path, parts in SETS.items():
        found = [
            each
            for stock, (first, size) in parts.items()
            for each in islice(undecided(first, stock), size)
        ]
        # Mixed, so that a set's first positions are a fair sample of it.
        order = np.random.RandomState(0).permutation(len(found))
        endgames = Endgames(*(np.array(column)[order] for column in zip(*found, strict=True)))
        save(endgames, path)
        print(f"{path.name}: {len(found):,} positions, {endgames.orders.sum():,} orders")


if __name__ == "__main__":
    app()
