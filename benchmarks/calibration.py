"""How well `values` predicts the wins of `expert`, on validation deals. Needs matplotlib."""

from pathlib import Path
from typing import Any

import numpy as np
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from solitario_env import States, load_policy, values
from solitario_env.game.cards import VALIDATION_START


def games_of_expert(games: int) -> tuple[Any, Any, Any]:
    """Each observation that `expert` met, the number of its game, and which games it won."""
    expert, states = (
        load_policy("expert"),
        States(range(VALIDATION_START, VALIDATION_START + games)),
    )
    observations, numbers = [], []
    while (live := ~states.over).any():
        seen = states.observe()
        observations.append(seen[live])
        numbers.append(live.nonzero()[0])
        states = states.step(expert(seen, states.masks))
    return np.concatenate(observations), np.concatenate(numbers), states.won


def main(games: int = 1000, plot: Path = Path("runs/calibration.png")) -> None:
    """Sort positions into tenths by their value, and compare each with the share that was won."""
    observations, numbers, won = games_of_expert(games)
    predicted, actual = values(observations), won[numbers]
    tenths, rng, points = np.minimum(predicted * 10, 9).astype(int), np.random.default_rng(0), []
    for tenth in range(10):
        rows = (tenths == tenth).nonzero()[0]
        # A game's positions share one outcome, so the interval comes from resampling whole games.
        sizes, wins = (np.bincount(numbers[rows], each, games) for each in (None, actual[rows]))
        samples = rng.integers(games, size=(1000, games))
        low, high = np.quantile(wins[samples].sum(1) / sizes[samples].sum(1), [0.025, 0.975])
        points.append((predicted[rows].mean(), actual[rows].mean(), low, high, len(rows)))
        print(
            "Predicted {:.1%}, won {:.1%} ({:.1%} to {:.1%}) of {:,} positions".format(*points[-1])
        )
    x, y, low, high, sizes = np.array(points).T
    gap = 100 * np.average(abs(x - y), weights=sizes)
    print(f"Mean gap: {gap:.1f} points over {len(actual):,} positions.")

    figure = Figure(figsize=(4.8, 4.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "k:", label="perfect calibration")
    axes.errorbar(
        x, y, [y - low, high - y], fmt="C2o-", markersize=4, label="values, with 95% intervals"
    )
    axes.set(xlabel="Predicted chance of winning", ylabel="Share that expert won", aspect=1)
    axes.set_title(f"Positions from {games:,} games")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()
    plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(plot)


if __name__ == "__main__":
    typer.run(main)
