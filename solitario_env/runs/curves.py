"""Learning curves: that of one run, and the mean of a method's runs. `charts.py` draws them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solitario_env.jit import Array
from solitario_env.runs.metrics import VALIDATION_COLUMN, read_metrics
from solitario_env.support.intervals import student_margin


class Curve(NamedTuple):
    """One run's win rate on the validation deals, against the work done."""

    unit: str
    done: list[int]
    win_rates: list[float]


class Band(NamedTuple):
    """The mean of some runs' curves, with Student's 95% interval. For one run its ends are NaN."""

    unit: str
    runs: int
    done: list[int]
    mean: Array
    low: Array
    high: Array


def validation_curves(folders: Iterable[Path | None]) -> list[Curve]:
    """Those of the runs that have logged one. It raises a ValueError for a log that is damaged."""
    logs = filter(None, map(read_metrics, folders))
    curves = (Curve(log.unit, *log.curve(VALIDATION_COLUMN)) for log in logs)
    return [curve for curve in curves if curve.done]


def bands_of(curves: Sequence[Curve]) -> list[Band]:
    """The mean of these runs, for each unit of work among them."""
    units = sorted({curve.unit for curve in curves})
    return [_band_of([curve for curve in curves if curve.unit == unit]) for unit in units]


def _band_of(runs: Sequence[Curve]) -> Band:
    """It covers only the stretch of work that all the runs have measured.

    Its points are those of the run that has the fewest there. Any other run that has logged at
    other points is interpolated between its two nearest ones.
    """
    first = max(run.done[0] for run in runs)
    last = min(run.done[-1] for run in runs)
    points = [[done for done in run.done if first <= done <= last] for run in runs]
    done = min(filter(None, points), key=len, default=[])
    rates = np.array([np.interp(done, run.done, run.win_rates) for run in runs])
    mean = rates.mean(axis=0)
    margin = np.full(len(done), np.nan)
    if len(runs) > 1:
        margin = np.array([student_margin(point) for point in rates.T.tolist()])
    low = np.clip(mean - margin, 0, 1)
    high = np.clip(mean + margin, 0, 1)
    return Band(runs[0].unit, len(runs), done, mean, low, high)
