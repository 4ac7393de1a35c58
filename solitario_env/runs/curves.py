"""Drawing learning curves: that of one run, and the mean of a method's runs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.runs.folders import RunFolder
from solitario_env.runs.metrics import TRAINING_COLUMN, VALIDATION_COLUMN, read_metrics
from solitario_env.support.charts import Chart
from solitario_env.support.intervals import student_margin


class Curve(NamedTuple):
    """One run's win rate on the validation deals, against the work done."""

    unit: str
    done: list[int]
    win_rates: list[float]


def validation_curves(folders: Iterable[Path | None]) -> list[Curve]:
    """Those of the runs that have logged one. It raises a ValueError for a log that is damaged."""
    logs = filter(None, map(read_metrics, folders))
    curves = (Curve(log.unit, *log.curve(VALIDATION_COLUMN)) for log in logs)
    return [curve for curve in curves if curve.done]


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
    from matplotlib.ticker import EngFormatter, PercentFormatter

    axes.set(xlabel=unit.capitalize(), ylabel=what)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()


def draw_band(axes: Any, runs: Sequence[Curve], colour: str, label: str) -> None:
    """It goes as far as the shortest run does."""
    done = min((run.done for run in runs), key=lambda each: each[-1])
    rates = np.array([np.interp(done, run.done, run.win_rates) for run in runs])
    mean = rates.mean(axis=0)
    axes.plot(done, mean, ".-", color=colour, label=label)
    if len(runs) > 1:
        margin = np.array([student_margin(point) for point in rates.T.tolist()])
        axes.fill_between(done, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)
