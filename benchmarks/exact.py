"""The exact search's speed, the estimates' errors against it, and the time of a review."""

import time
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
    record,
    review,
)
from solitario_env.analysis.mistakes import Turn, by_estimates, turns_of
from solitario_env.game.deck import VALIDATION_START
from solitario_env.game.moves import is_rearrangement

_IRREVERSIBLE = np.array([not is_rearrangement(move) for move in ACTIONS])
app = typer.Typer()


def after_draws(games: int) -> dict[int, list[Game]]:
    """The positions that `expert` had just after each draw, by the cards left in the stock."""
    states, found = States.sample((seen := games_of_expert(games))[0], 0), {}
    stocks = np.rint(40 * seen[0][:, 124]).astype(int)
    for stock in range(2, 11):
        rows = (stocks == stock).nonzero()[0]
        found[stock] = [states.game(row) for row in rows[np.unique(seen[1][rows], True)[1]]]
    return found


@app.command()
def speed(games: int = 300, largest_stock: int = 9) -> None:
    """Value every move of each position, and hold `action_values` against the undecided ones."""
    positions = after_draws(games)
    exact_action_values(positions[2][0])
    for stock in range(2, largest_stock + 1):
        seconds, solved, undecided, truths = [], 0, [], []
        for game in positions[stock]:
            began, found = time.process_time(), exact_action_values(game)
            seconds.append(time.process_time() - began)
            solved += found is not None
            if found and 0 < max(found.values()) < 1:
                undecided.append(game)
                truths.append([float(found.get(move, np.nan)) for move in ACTIONS])
        print(
            f"{stock} cards: {solved} of {len(seconds)} solved,"
            f" mean {1000 * np.mean(seconds):.1f} ms,"
            f" slowest {max(seconds):.2f} s, {len(undecided)} undecided"
        )
        if stock > 3:  # At its default effort, `action_values` uses no exact search.
            _print_errors(action_values(States(undecided).observe()), truths)


def _print_errors(estimates: Any, truths: Any) -> None:
    """The best move counts only where irreversible moves differ in value."""
    error, truths = np.nanmean(abs(estimates - truths)), np.where(_IRREVERSIBLE, truths, np.nan)
    named = np.nanargmax(np.where(_IRREVERSIBLE, estimates, np.nan), axis=1)
    best = np.nanmax(truths, axis=1)
    right = (truths[np.arange(len(best)), named] == best)[np.nanmin(truths, axis=1) < best]
    print(f"  estimates: mean error {error:.3f}, best move in {right.sum()} of {len(right)}")


@app.command()
def reviews(agent: str = "ppo", games: int = 100) -> None:
    """Time whole reviews, and judge by estimates the moves that they judged exactly."""
    review(record(agent, 0), 1000)
    seconds, named, real, large, found_large = [], 0, 0, 0, 0
    for deal in range(VALIDATION_START, VALIDATION_START + games):
        game = record(agent, deal)
        began, found = time.process_time(), review(game)
        seconds.append(time.process_time() - began)
        exact = {each.number: each.loss for each in found.mistakes if each.exact}
        for stock in range(2, 8):
            turns: list[Turn] = [t for t in turns_of(game) if len(t.game.table.stock) == stock]
            estimated = {each.number for each in by_estimates(turns[::-1])[1]}
            costly = {turn.moves + 1 for turn in turns if exact.get(turn.moves + 1, 0) >= 0.1}
            named, real = named + len(estimated), real + len(estimated & exact.keys())
            large, found_large = large + len(costly), found_large + len(costly & estimated)
    print(f"A review takes {np.mean(seconds):.1f} s on average, and at most {max(seconds):.1f} s.")
    print(f"Of {named} estimated mistakes, {real} are real.")
    print(f"Of {large} real ones that cost 10 points or more, the estimates name {found_large}.")


if __name__ == "__main__":
    app()
