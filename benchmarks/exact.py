"""The exact search's speed, the estimates' errors against it, and the time of a review."""

import time
from itertools import product
from typing import Any

import numpy as np
import typer
from calibration import games_of_expert

from solitario_env import (
    ACTIONS,
    Game,
    States,
    action_values,
    exact_action_values,
    load_policy,
    record,
    review,
)
from solitario_env.analysis.advice import advice_for
from solitario_env.analysis.mistakes import by_estimates, decisions_of, exactly
from solitario_env.game.cards import VALIDATION_START
from solitario_env.game.moves import is_rearrangement
from solitario_env.search.exact import ExactSolver

_IRREVERSIBLE = np.array([not is_rearrangement(move) for move in ACTIONS])
app = typer.Typer()


def after_draws(games: int) -> dict[int, list[Game]]:
    """The positions that `expert` had just after each draw, by the cards left in the stock."""
    states, found = States.sample((seen := games_of_expert(games))[0], 0), {}
    stocks = np.rint(40 * seen[0][:, 124]).astype(int)
    for stock in range(11):
        rows = (stocks == stock).nonzero()[0]
        found[stock] = [states.game(row) for row in rows[np.unique(seen[1][rows], True)[1]]]
    return found


@app.command()
def speed(games: int = 200, largest_stock: int = 8) -> None:
    """Value every move of each position, and hold `action_values` against the undecided ones."""
    positions = after_draws(games)
    exact_action_values(positions[2][0])
    for stock in range(largest_stock + 1):
        seconds, solved, undecided, truths = [], 0, [], []
        for game in positions[stock]:
            began, found = time.process_time(), exact_action_values(game)
            seconds.append(time.process_time() - began)
            solved += found is not None
            # With nothing hidden no position is undecided, so there all of them count.
            if found and (stock < 2 or 0 < max(found.values()) < 1):
                undecided.append(game)
                truths.append([float(found.get(move, np.nan)) for move in ACTIONS])
        print(
            f"{stock} cards: {solved} of {len(seconds)} solved,"
            f" mean {1000 * np.mean(seconds):.1f} ms,"
            f" slowest {max(seconds):.2f} s, {len(undecided)} undecided"
        )
        _print_errors(action_values(States(undecided).observe()), truths)


def _print_errors(estimates: Any, truths: Any) -> None:
    """The best move counts only where irreversible moves differ in value."""
    error, truths = np.nanmean(abs(estimates - truths)), np.where(_IRREVERSIBLE, truths, np.nan)
    best, worst = np.fmax.reduce(truths, axis=1), np.fmin.reduce(truths, axis=1)
    named = np.where(np.isnan(truths), -1, estimates).argmax(axis=1)
    right = (truths[np.arange(len(best)), named] == best)[worst < best]
    print(f"  estimates: mean error {error:.3f}, best move in {right.sum()} of {len(right)}")


@app.command()
def reviews(agent: str = "ppo", games: int = 100) -> None:
    """Time whole reviews, and the hints at a tenth of their positions."""
    review(record(agent, 0), 1000)
    seconds, hints = [], []
    for deal in range(VALIDATION_START, VALIDATION_START + games):
        game = record(agent, deal)
        seconds.append(_seconds(review, game))
        hints += [
            _seconds(advice_for, turn.game) for turn in decisions_of(game)[deal % 10 : -1 : 10]
        ]
    for what, times in (("review", seconds), ("hint", hints)):
        print(f"A {what} takes {np.mean(times):.2f} s on average, and at most {max(times):.1f} s.")


def _seconds(function: Any, game: Game) -> float:
    began = time.process_time()
    function(game)
    return time.process_time() - began


@app.command()
def calls(agents: list[str], games: int = 600, first: int = 0, stocks: str = "8,9") -> None:
    """Judge by estimates some turns whose exact losses are known, on validation deals."""
    named = real = large = found_large = covered = 0
    for agent, deal in product(map(load_policy, agents), range(first, first + games)):
        turns = decisions_of(record(agent, VALIDATION_START + deal))
        for stock in map(int, stocks.split(",")):
            latest_first = [turn for turn in turns[::-1] if len(turn.game.table.stock) == stock]
            truth = exactly(ExactSolver(latest_first[-1].deal, 3_000_000), latest_first)
            if truth is None:
                continue
            losses = {each.number: each.loss for each in truth[1]}
            estimated = {each.number: each for each in by_estimates(latest_first)[1]}
            costly = {number for number, loss in losses.items() if loss >= 0.1}
            named, real = named + len(estimated), real + len(estimated.keys() & losses.keys())
            large, found_large = large + len(costly), found_large + len(costly & estimated.keys())
            for number, mistake in estimated.items():
                low, high = mistake.interval
                covered += low <= losses.get(number, 0) <= high
    print(
        f"Of {named} estimated mistakes, {real} are real; {covered} intervals hold the true loss."
    )
    print(f"Of {large} real ones that cost 10 points or more, the estimates name {found_large}.")


if __name__ == "__main__":
    app()
