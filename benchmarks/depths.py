"""What each depth of `make_searcher` gains over the one before, and its time. Needs matplotlib."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import typer
from matplotlib.figure import Figure

from solitario_env import compare, evaluate, load_value, make_searcher

DEPTHS = 0, 1, 2, 3, 6
EXACT = 5


def milliseconds(players: dict[str, Any], rounds: int = 3, games: int = 100) -> dict[str, float]:
    """The time of a game. The players take turns, so that a busy machine slows them alike."""
    evaluate(players["2"], 2, deals="validation")  # Compiling is not timed.
    tables = [compare(players, games, deals="validation").to_dataframe() for _ in range(rounds)]
    return dict(1000 * sum(table["seconds_per_game"] for table in tables) / rounds)


def main(games: int = 10_000, workers: int = 1, plot: Path = Path("runs/depths.png")) -> None:
    """All the depths play the same validation deals, so their differences are paired."""
    players = {str(depth): make_searcher(load_value("master"), depth, EXACT) for depth in DEPTHS}
    plot.parent.mkdir(parents=True, exist_ok=True)
    out = plot.with_suffix(".csv")
    found = compare(players, games, deals="validation", workers=workers, out=out, resume=True)
    print(found)
    rates = 100 * found.to_dataframe()["win_rate"]
    times = milliseconds(players)
    print("ms a game:", {depth: round(time) for depth, time in times.items()})
    gains = {
        (each.first, each.second): sorted(-100 * end for end in each.interval)
        for each in found.differences
    }
    for lower, higher in pairwise(players):
        low, high = gains[lower, higher]
        gain = rates[higher] - rates[lower]
        print(f"depth {higher} over {lower}: {gain:+.1f} points ({low:+.1f} to {high:+.1f})")

    figure = Figure(figsize=(5, 3.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    axes.plot(list(times.values()), rates, "C2o-")
    for depth in players:
        place = times[depth], rates[depth]
        axes.annotate(f"depth {depth}", place, (4, -10), textcoords="offset points", fontsize=7)
        if depth != "0":
            ends = [rates["0"] + end for end in gains["0", depth]]
            axes.plot([times[depth]] * 2, ends, "C2_-", alpha=0.5)
    axes.set(xlabel="Milliseconds a game", ylabel=f"Wins of {games:,} deals, %")
    axes.set_title("Each bar is the 95% interval of the gain over depth 0", fontsize=10)
    axes.set_xlim(0, 1.2 * max(times.values()))
    axes.margins(y=0.1)
    axes.grid(alpha=0.3)
    figure.savefig(plot)


if __name__ == "__main__":
    typer.run(main)
