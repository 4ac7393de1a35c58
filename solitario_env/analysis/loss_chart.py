"""The chart of a diagnosis."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from solitario_env.support.charts import Chart, literal


def loss_chart(title: str, panels: Mapping[str, Sequence[Sequence[Any]]]) -> Chart:
    """A bar for each row, which begins with its label, its loss and that loss's interval."""
    figure = Chart(figsize=(10, 3.6), dpi=100, layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(panels), sharex=True), panels.items(), strict=True
    ):
        for y, (_, loss, (low, high), *_) in enumerate(rows):
            axes.barh(y, 100 * loss, 0.6, color="#d55e00" if low > 0 else "0.7")
            axes.plot([100 * low, 100 * high], [y, y], "k|-", linewidth=1)
        axes.set_yticks(range(len(rows)), [row[0] for row in rows])
        axes.invert_yaxis()
        axes.axvline(0, color="k", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)
        axes.set_title(name, fontsize=10)
    figure.suptitle(literal(textwrap.fill(title, 110)), fontsize=11)
    note = "Games lost against the reference, of 100, with 95% intervals. Grey ones may be luck."
    figure.supxlabel(note, fontsize=10)
    return figure
