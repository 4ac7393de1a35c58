"""A chart of a game's chance of winning, with luck and mistakes told apart. Needs matplotlib."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from solitario_env.game.moves import Move, Place


def chance_chart(
    history: Sequence[Move], values: Sequence[float | None], losses: Mapping[int, float]
) -> bytes:
    """A PNG. `values` go by the number of moves played, and `losses` by the number of a mistake."""
    chances = np.array(values, float)
    # Each move takes the chance down by its loss. A draw then moves it by the luck of the card.
    kept = {n: chances[n - 1] - losses.get(n, 0) for n in range(1, len(chances))}
    draws = [n for n in kept if history[n - 1].source is Place.STOCK]

    figure = Figure(figsize=(7.5, 3.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.step(range(len(chances)), chances, "0.25", where="post", linewidth=1)
    for numbers, starts, ends, colour, label in (
        (draws, kept, chances, "#56b4e9", "luck of a draw"),
        (list(losses), np.r_[np.nan, chances], kept, "#d55e00", "mistake"),
    ):
        spans = [starts[n] for n in numbers], [ends[n] for n in numbers]
        axes.vlines(numbers, *spans, colors=colour, linewidth=3, label=label, zorder=3)
    axes.plot(list(losses), [kept[n] for n in losses], "v", color="#d55e00", zorder=4)
    axes.set(xlabel="Moves played", ylabel="Chance of winning", ylim=(-0.04, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
