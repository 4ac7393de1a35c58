"""The win rate of `make_searcher` against its time a game, for each depth. Needs matplotlib."""

from pathlib import Path

import typer
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from solitario_env import compare, evaluate, load_value, make_searcher

DEPTHS = 0, 1, 2, 3, 4, 6
EXACT = 5


def main(games: int = 1500, plot: Path = Path("runs/depths.png")) -> None:
    """All the depths play the same validation deals, and each is set against depth 0."""
    players = {str(depth): make_searcher(load_value("master"), depth, EXACT) for depth in DEPTHS}
    evaluate(players["2"], 2, deals="validation")  # Compiling is not timed.
    found = compare(players, games, deals="validation")
    print(found)
    table = found.to_dataframe()
    margins = {each.second: each for each in found.differences if each.first == "0"}

    figure = Figure(figsize=(6.5, 3.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    times, rates = 1000 * table["seconds_per_game"], 100 * table["win_rate"]
    axes.semilogx(times, rates, "C2o-")
    for depth in players:
        place = times[depth], rates[depth]
        axes.annotate(f"depth {depth}", place, (-4, 5), textcoords="offset points", ha="right")
        if gap := margins.get(depth):
            ends = [rates["0"] - 100 * end for end in gap.interval]
            axes.plot([times[depth]] * 2, ends, "C2_-", alpha=0.5)
    axes.set(xlabel="Milliseconds a game", ylabel=f"Wins of {games:,} deals, %")
    axes.set_title("Each bar is the 95% interval of the gain over depth 0", fontsize=10)
    axes.margins(x=0.2)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(lambda ms, _: f"{ms:g}" * (f"{ms:g}"[0] in "25"))
    axes.grid(alpha=0.3)
    plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(plot)


if __name__ == "__main__":
    typer.run(main)
