"""The pictures of a run, of a comparison and of a diagnosis."""

import io
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.evaluation.results import Table, run_win_rates, summary_of
from solitario_env.policies.metrics import TRAINING_COLUMN, VALIDATION_COLUMN, read_metrics
from solitario_env.policies.runs import Run
from solitario_env.support.checks import needs_extra
from solitario_env.support.intervals import student_margin

with needs_extra("notebook", "a chart"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import EngFormatter, PercentFormatter


_MOST_NOTES = 4
_HATCHES = ("", "///", "...", "xxx", "\\\\\\", "ooo", "|||", "+++")


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


class Curve(NamedTuple):
    unit: str
    done: list[int]
    win_rates: list[float]


def validation_curves(folders: Iterable[Path | None]) -> list[Curve]:
    """Those of the runs that have logged one. It raises a ValueError for a log that is damaged."""
    logs = filter(None, map(read_metrics, folders))
    curves = (Curve(log.unit, *log.curve(VALIDATION_COLUMN)) for log in logs)
    return [curve for curve in curves if curve.done]


def run_chart(run: Run, rivals: Mapping[str, float]) -> Figure:
    """The share of its games that a run won, with a line for each rival."""
    figure = _Chart(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    if log := read_metrics(run.folder):
        axes.plot(*log.curve(TRAINING_COLUMN), label="in training")
        axes.plot(*log.curve(VALIDATION_COLUMN), "o", label="on validation deals")
    for colour, (name, rate) in enumerate(rivals.items(), start=2):
        axes.axhline(rate, color=f"C{colour}", linestyle="--", label=name)
    axes.set_title(f"solitario-train {run.kind}")
    _label_curves(axes, run.unit, "Games won")
    return figure


def comparison_chart(table: Table) -> Figure:
    """One panel of curves for each unit of work that the runs logged, and one of results."""
    notes = table.all_notes
    curves = {
        method: validation_curves(map(table.folders.get, runs))
        for method, runs in table.methods.items()
    }
    units = sorted({curve.unit for runs in curves.values() for curve in runs})
    height = max(3.8, 1.2 + 0.22 * len(curves) * len(table.deals))
    figure = _Chart(figsize=(5.5 * (len(units) + 1), height), dpi=100, layout="constrained")
    *panels, results = figure.subplots(1, len(units) + 1, squeeze=False)[0]
    for unit, axes in zip(units, panels, strict=True):
        for colour, (method, runs) in enumerate(curves.items()):
            if own := [curve for curve in runs if curve.unit == unit]:
                _draw_band(axes, own, f"C{colour}", _literal(method))
        axes.set_title("Mean of the runs, with a 95% band for the seeds alone")
        axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1))
        _label_curves(axes, unit, "Validation games won")
    _draw_results(results, table)
    if notes:
        lines = (textwrap.fill(note, 70 * (len(units) + 1)) for note in notes[:_MOST_NOTES])
        more = ["The report has more notes."] if notes[_MOST_NOTES:] else []
        figure.supxlabel(_literal("\n".join([*lines, *more])), fontsize=8)
    return figure


def loss_chart(title: str, panels: Mapping[str, Sequence[Sequence[Any]]]) -> Figure:
    """A bar for each row, which begins with its label, its loss and that loss's interval."""
    figure = _Chart(figsize=(10, 3.6), dpi=100, layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(1, len(panels), sharex=True), panels.items(), strict=True
    ):
        for place, (_, loss, (low, high), *_) in enumerate(rows):
            axes.barh(place, 100 * loss, 0.6, color="#d55e00" if low > 0 else "0.7")
            axes.plot([100 * low, 100 * high], [place, place], "k|-", linewidth=1)
        axes.set_yticks(range(len(rows)), [row[0] for row in rows])
        axes.invert_yaxis()
        axes.axvline(0, color="k", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)
        axes.set_title(name, fontsize=10)
    figure.suptitle(_literal(textwrap.fill(title, 110)), fontsize=11)
    note = "Games lost against the reference, of 100, with 95% intervals. Grey ones may be luck."
    figure.supxlabel(note, fontsize=10)
    return figure


def _label_curves(axes: Axes, unit: str, what: str) -> None:
    axes.set(xlabel=unit.capitalize(), ylabel=what)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()


def _draw_band(axes: Axes, runs: Sequence[Curve], colour: str, label: str) -> None:
    """It goes as far as the shortest run does."""
    done = min((run.done for run in runs), key=lambda each: each[-1])
    rates = np.array([np.interp(done, run.done, run.win_rates) for run in runs])
    mean = rates.mean(axis=0)
    axes.plot(done, mean, ".-", color=colour, label=label)
    if len(runs) > 1:
        margin = np.array([student_margin(point) for point in rates.T.tolist()])
        axes.fill_between(done, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)


def _draw_results(axes: Axes, table: Table) -> None:
    """A method keeps its colour, and its conditions are told apart by hatching."""
    thickness, keys = 0.7 / len(table.deals), list[Any]()
    for index, (name, deals) in enumerate(table.deals.items()):
        look: dict[str, Any] = {"hatch": _HATCHES[index % len(_HATCHES)], "edgecolor": "0.3"}
        for row, (method, runs) in enumerate(table.methods.items()):
            found, y = summary_of(table, runs, name), row - 0.35 + (index + 0.5) * thickness
            axes.barh(y, found.win_rate, thickness, color=f"C{row}", alpha=0.5, **look)
            axes.plot(found.interval, [y, y], "k|-")
            if len(runs) > 1:
                rates = run_win_rates(table, method, name)
                axes.plot(rates, [y + thickness / 4] * len(runs), "k.", markersize=4)
        if name:
            keys.append(Patch(facecolor="white", label=_literal(f"{name}: {deals.title}"), **look))
        if found.optimum:
            keys.append(axes.axvline(found.optimum, color="k", linestyle="--", label="the optimum"))
    if table.has_conditions:
        axes.legend(
            handles=keys, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=8
        )
    else:
        axes.set_title(textwrap.fill(deals.title, 45))
        if keys:
            axes.legend(handles=keys, loc="lower right")
    axes.set_yticks(range(len(table.methods)), list(map(_literal, table.methods)))
    axes.invert_yaxis()
    dots = " and a dot for each run" * (len(table.runs) > len(table.methods))
    axes.set_xlabel(f"Games won, with the 95% interval{dots}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def _literal(text: str) -> str:
    """Matplotlib reads dollar signs as a formula, and hides a label that begins with `_`."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
