"""The speed of `States` against OpenSpiel, and of `values`, on one core. Needs the peers extra."""

import os
import statistics
import sys
import time
import tracemalloc
from typing import Any

import numpy as np
import typer
from calibration import games_of_expert
from contenders import Replay, random_allowed
from speed import race

from solitario_env import OBSERVATION_FIELDS, States, action_values, sparse_features, values
from solitario_env.support.checks import needs_extra

PEER = "OpenSpiel: child, legal_actions"


def ours(size: int) -> Replay:
    """Positions from all stages of random games. A row that is over would cost less, so none is."""
    rng, states, met = np.random.default_rng(0), States(range(256)), []
    while len(states := states[~states.over]):
        met.append(states)
        states = states.step(random_allowed(states.masks, rng))
    pool = States.concatenate(met)
    batches = [pool[rng.integers(len(pool), size=size)] for _ in range(max(5000 // size, 100))]
    moves = [(batch, random_allowed(batch.masks, rng)) for batch in batches]

    def run() -> None:
        for batch, actions in moves:
            _ = batch.step(actions).masks

    return Replay(size * len(moves), run)


def openspiel() -> Replay:
    with needs_extra("peers", "the speed benchmark"):
        import pyspiel

    game, rng, moves = pyspiel.load_game("solitaire"), np.random.default_rng(0), []
    while len(moves) < 5000:
        state = game.new_initial_state()
        while not state.is_terminal():
            action = int(rng.choice(state.legal_actions()))
            if not state.is_chance_node():
                moves.append((state, action))
            state = state.child(action)

    def run() -> None:
        for state, action in moves:
            state.child(action).legal_actions()

    return Replay(len(moves), run)


def turn_starts(observations: Any, numbers: Any) -> States:
    """The first position of each game with each size of the stock."""
    stocks = np.rint(40 * observations[:, OBSERVATION_FIELDS["stock_size"].slice.start])
    return States.sample(observations[np.unique(100 * numbers + stocks, True)[1]], 0)


def print_afterstates(turns: States) -> None:
    counts, whole = (np.bincount(turns.afterstates(*limit)[1]) for limit in ((), (100_000,)))
    print(f"Afterstates of {len(turns):,} turns: mean {counts.mean():.1f},", end=" ")
    print(f"median {np.median(counts):.0f}, none to choose in {np.mean(counts == 1):.0%},", end=" ")
    print(f"cut short in {np.mean(counts != whole):.2%}")
    for copies in (1, 4, 16):
        batch = States.concatenate([turns] * copies)
        tracemalloc.start()
        began, _ = time.perf_counter(), batch.afterstates()
        seconds, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{len(batch):,} rows: {1e6 * seconds / len(batch):.1f} us and", end=" ")
        print(f"{peak / len(batch):,.0f} bytes a row")


def main(rounds: int = 25) -> None:
    """Print children a second, and positions a second in the games of `expert`."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    stepping = {f"States of {size:,}: step, masks": ours(size) for size in (1, 1024)}
    observations, numbers, _ = games_of_expert(200)
    seen = np.random.default_rng(0).permutation(observations)[:1024]
    reading = {
        function.__name__: Replay(len(seen), lambda function=function: function(seen))
        for function in (values, action_values, sparse_features, States.sample)
    }
    turns = turn_starts(observations, numbers)
    reading["afterstates"] = Replay(len(turns), turns.afterstates)
    rates = race({PEER: openspiel()} | stepping | reading, rounds)
    for name, each in rates.items():
        ratios = [mine / theirs for mine, theirs in zip(each, rates[PEER], strict=True)]
        low, middle, high = statistics.quantiles(ratios)
        print(f"{name:32}{statistics.median(each):12,.0f} a second,", end=" ")
        print(f"{middle:.2f}x the peer (quartiles {low:.2f} to {high:.2f})")
    print_afterstates(turns)


if __name__ == "__main__":
    typer.run(main)
