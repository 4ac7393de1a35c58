"""Drawing learning curves."""

from collections.abc import Mapping
from typing import Any

from solitario_env.runs.curves import Band
from solitario_env.runs.folders import RunFolder
from solitario_env.runs.metrics import TRAINING_COLUMN, VALIDATION_COLUMN, read_metrics
from solitario_env.support.charts import Chart, as_percent


def run_chart(run: RunFolder, rivals: Mapping[str, float]) -> Chart:
    """The share of its games that a run won, with a line for each rival."""
    figure = Chart(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    if log := read_metrics(run.folder):
        axes.plot(*log.curve(TRAINING_COLUMN), label="in training")
        axes.plot(*log.curve(VALIDATION_COLUMN), "o", label="on validation deals")
    for colour, (name, rate) in enumerate(rivals.items(), start=2):
        axes.axhline(rate, color=f"C{colour}", linestyle="--", label=name)
    axes.set_title(f"solitario-train {run.kind}")
    label_curves(axes, run.unit, "Games won")
    return figure


def label_curves(axes: Any, unit: str, what: str) -> None:
    from matplotlib.ticker import EngFormatter

    axes.set(xlabel=unit.capitalize(), ylabel=what)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(as_percent)
    axes.grid(alpha=0.3)
    axes.locator_params(steps=[1, 2, 5, 10])
    axes.legend(fontsize="small")


def draw_band(axes: Any, band: Band, colour: str, label: str) -> None:
    axes.plot(band.done, band.mean, ".-", color=colour, label=label)
    if band.runs > 1:
        axes.fill_between(band.done, band.low, band.high, color=colour, alpha=0.2, linewidth=0)
