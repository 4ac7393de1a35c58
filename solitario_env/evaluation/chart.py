"""The chart of a comparison."""

import textwrap
from typing import Any

from solitario_env.evaluation.results import Scoreboard, run_win_rates, summary_of
from solitario_env.runs.curves import draw_band, label_curves, validation_curves
from solitario_env.support.charts import Chart, literal
from solitario_env.support.checks import needs_extra

with needs_extra("notebook", "a chart"):
    from matplotlib.axes import Axes
    from matplotlib.patches import Patch
    from matplotlib.ticker import PercentFormatter

_MOST_NOTES = 4
_HATCHES = ("", "///", "...", "xxx", "\\\\\\", "ooo", "|||", "+++")


def comparison_chart(board: Scoreboard) -> Chart:
    """One panel of curves for each unit of work that the runs logged, and one of results."""
    notes = board.notes_with_failures
    curves = {
        method: validation_curves(map(board.folders.get, runs))
        for method, runs in board.methods.items()
    }
    units = sorted({curve.unit for runs in curves.values() for curve in runs})
    height = max(3.8, 1.2 + 0.22 * len(curves) * len(board.deals))
    figure = Chart(figsize=(5.5 * (len(units) + 1), height), dpi=100, layout="constrained")
    *panels, results = figure.subplots(1, len(units) + 1, squeeze=False)[0]
    for unit, axes in zip(units, panels, strict=True):
        for colour, (method, runs) in enumerate(curves.items()):
            if own := [curve for curve in runs if curve.unit == unit]:
                draw_band(axes, own, f"C{colour}", literal(method))
        has_band = any(len(runs) > 1 for runs in curves.values())
        axes.set_title(
            "Mean of the runs, with a 95% band for the seeds alone" if has_band else "Learning"
        )
        axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1))
        label_curves(axes, unit, "Validation games won")
    _draw_results(results, board)
    if notes:
        lines = (textwrap.fill(note, 70 * (len(units) + 1)) for note in notes[:_MOST_NOTES])
        more = ["The report has more notes."] if notes[_MOST_NOTES:] else []
        figure.supxlabel(literal("\n".join([*lines, *more])), fontsize=8)
    return figure


def _draw_results(axes: Axes, board: Scoreboard) -> None:
    """A method keeps its colour, and its conditions are told apart by hatching."""
    thickness = 0.7 / len(board.deals)
    keys = list[Any]()
    for index, (name, deals) in enumerate(board.deals.items()):
        look: dict[str, Any] = {"hatch": _HATCHES[index % len(_HATCHES)], "edgecolor": "0.3"}
        for row, (method, runs) in enumerate(board.methods.items()):
            found = summary_of(board, runs, name)
            y = row - 0.35 + (index + 0.5) * thickness
            axes.barh(y, found.win_rate, thickness, color=f"C{row}", alpha=0.5, **look)
            axes.plot(found.interval, [y, y], "k|-")
            if len(runs) > 1:
                rates = run_win_rates(board, method, name)
                axes.plot(rates, [y + thickness / 4] * len(runs), "k.", markersize=4)
        if name:
            keys.append(Patch(facecolor="white", label=literal(f"{name}: {deals.title}"), **look))
        if found.optimum and deals.scoring.plays_to_the_end:
            keys.append(axes.axvline(found.optimum, color="k", linestyle="--", label="the optimum"))
    if board.has_conditions:
        axes.legend(
            handles=keys, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=8
        )
    else:
        axes.set_title(textwrap.fill(deals.title, 45))
        if keys:
            axes.legend(handles=keys, loc="lower right")
    axes.set_yticks(range(len(board.methods)), list(map(literal, board.methods)))
    axes.invert_yaxis()
    axes.set_xlabel(_results_label(board))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def _results_label(board: Scoreboard) -> str:
    distinct_labels = dict.fromkeys(deals.scoring.axis_label for deals in board.deals.values())
    label = f"{' or '.join(distinct_labels).capitalize()}, with the 95% interval"
    return f"{label} and a dot for each run" if board.has_seeds else label
