"""The charts of a diagnosis and of a review. They need Matplotlib."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from solitario_env.game.moves import Move, Place
from solitario_env.support.charts import Chart, literal
from solitario_env.support.checks import needs_extra

with needs_extra("notebook", "a chart"):
    from matplotlib.ticker import PercentFormatter


def loss_chart(title: str, panels: Mapping[str, Sequence[Sequence[Any]]]) -> Chart:
    """A bar for each row, which begins with its label, its loss and that loss's interval."""
    figure = Chart(figsize=(5.5, 2.8 * len(panels)), dpi=110, layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(len(panels), sharex=True), panels.items(), strict=True
    ):
        for y, (_, loss, (low, high), *_) in enumerate(rows):
            axes.barh(y, 100 * loss, 0.6, color="#d55e00" if low > 0 else "0.7")
            axes.plot([100 * low, 100 * high], [y, y], "k|-", linewidth=1)
        axes.set_yticks(range(len(rows)), [row[0] for row in rows])
        axes.invert_yaxis()
        axes.axvline(0, color="k", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)
        axes.set_title(name, fontsize=10)
    figure.suptitle(literal(textwrap.fill(title, 58)), fontsize=11)
    note = "Games lost against the reference, of 100, with 95% intervals.\nGrey bars may be luck."
    figure.supxlabel(note, fontsize=10)
    return figure


def chance_chart(
    history: Sequence[Move], values: Sequence[float | None], losses: Mapping[int, float]
) -> Chart:
    """`values` go by the number of moves played, and `losses` by the number of a mistake."""
    chances = np.array(values, float)
    # Each move takes the chance down by its loss. A draw then moves it by the luck of the card.
    kept = {n: chances[n - 1] - losses.get(n, 0) for n in range(1, len(chances))}
    draws = [n for n in kept if history[n - 1].source is Place.STOCK]

    figure = Chart(figsize=(7.5, 3.2), dpi=100, layout="constrained")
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
    return figure
