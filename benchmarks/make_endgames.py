"""Remake the shipped endgames, from games of the first `ppo`, and the shipped puzzles."""

from collections.abc import Iterator
from itertools import count, islice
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
from solitario_env.evaluation.puzzles import find_puzzles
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


@app.command()
def puzzles() -> None:
    """Write the puzzles anew. They depend on the shipped agents, so this makes a new benchmark."""
    find_puzzles(_PUZZLES, _FIRST_PUZZLE_DEAL).save(PUZZLES_FILE)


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
        start = {name: endgames.deals["start"][name] for name in POSITION.names}
        talon, spots = endgames.deals["talon"], endgames.deals["spots"]
        np.savez_compressed(path, talon=talon, spots=spots, wins=endgames.wins, **start)
        print(f"{path.name}: {len(found):,} positions, {endgames.orders.sum():,} orders")


if __name__ == "__main__":
    app()
