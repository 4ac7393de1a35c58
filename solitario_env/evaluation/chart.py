"""The chart of a comparison."""

import textwrap
import warnings
from typing import Any

from solitario_env.evaluation.results import Scoreboard, bands_by_method, run_win_rates, summary_of
from solitario_env.runs.charts import draw_band, label_curves
from solitario_env.runs.curves import Band
from solitario_env.support.charts import TRUE_TYPE, Chart, as_percent, literal
from solitario_env.support.checks import needs_extra

with needs_extra("notebook", "a chart"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

_MOST_NOTES = 4
_COLUMN = 3.4, 2.7  # inches, for one column of a paper
_LETTER = 0.62  # the width that a letter may take, as a share of the font's size
_HATCHES = ("", "///", "...", "xxx", "\\\\\\", "ooo", "|||", "+++")


def comparison_chart(board: Scoreboard) -> Chart:
    """One panel of curves for each unit of work that the runs logged, above one of results."""
    bands = bands_by_method(board)
    units = _units_of(bands)
    bars = len(board.methods) * len(board.deals)
    heights = [3.0] * len(units) + [max(2.2, 1.3 + 0.25 * bars)]
    figure = Chart(figsize=(5.5, sum(heights)), dpi=110, layout="constrained")
    *panels, results = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for unit, axes in zip(units, panels, strict=True):
        _draw_curves(axes, bands, unit)
    _draw_results(results, board)
    if notes := board.notes_with_failures:
        lines = [textwrap.fill(note, 85) for note in notes[:_MOST_NOTES]]
        if notes[_MOST_NOTES:]:
            lines.append("The report has more notes.")
        text = "\n".join(lines)
        figure.supxlabel(literal(text), fontsize=8)
        figure.set_figheight(sum(heights) + 0.14 * len(text.splitlines()))
    return figure


def results_panel(board: Scoreboard, axes: Axes) -> Figure:
    _draw_results(axes, board)
    return _finished(axes, board)


def curves_panel(board: Scoreboard, axes: Axes | None) -> Figure:
    bands = bands_by_method(board)
    units = _units_of(bands)
    if not units:
        raise ValueError("there is no curve to draw: only a run's folder has one")
    if len(units) > 1:
        raise ValueError(
            f"the runs count their work in {' and '.join(units)}, which do not share an axis. Use"
            ' plot(), or draw from to_dataframe("curves")'
        )
    if axes is None:
        axes = Chart(figsize=_COLUMN, dpi=150, layout="constrained").subplots()
    _draw_curves(axes, bands, units[0])
    return _finished(axes, board)


def _finished(axes: Axes, board: Scoreboard) -> Figure:
    """The figure of a single panel. It has no room for the notes, so they become warnings."""
    for note in board.notes_with_failures:
        warnings.warn(note, stacklevel=4)
    figure = axes.figure.figure  # The axes may be in a subfigure.
    assert isinstance(figure, Figure)
    if not isinstance(figure, Chart):  # Matplotlib has no such setting for one figure.
        matplotlib.rcParams["pdf.fonttype"] = TRUE_TYPE
    return figure


def _units_of(bands: dict[str, list[Band]]) -> list[str]:
    return sorted({band.unit for own in bands.values() for band in own})


def _draw_curves(axes: Axes, bands: dict[str, list[Band]], unit: str) -> None:
    has_band = False
    for colour, (method, own) in enumerate(bands.items()):
        for band in own:
            if band.unit == unit:
                label = method if band.done else f"{method} (its runs share no steps)"
                draw_band(axes, band, f"C{colour}", literal(label))
                has_band |= band.runs > 1
    title = "Mean of the runs, with a 95% band for the seeds alone" if has_band else "Learning"
    axes.set_title(_fitted(title, axes), fontsize="medium")
    axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1))
    label_curves(axes, unit, "Validation games won")


def _fitted(text: str, axes: Axes) -> str:
    """The text in lines that are no wider than the axes."""
    points = 72 * axes.bbox.width / axes.figure.dpi
    return textwrap.fill(text, max(int(points / (_LETTER * matplotlib.rcParams["font.size"])), 16))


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
            label = _fitted(literal(f"{name}: {deals.title}"), axes)
            keys.append(Patch(facecolor="white", label=label, **look))
        if found.optimum and deals.scoring.plays_to_the_end:
            _draw_optimum(axes, found.optimum)
    if board.has_conditions:
        axes.legend(
            handles=keys, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=8
        )
    else:
        axes.set_title(_fitted(literal(deals.title), axes), fontsize="medium")
    axes.set_yticks(range(len(board.methods)), list(map(literal, board.methods)))
    axes.invert_yaxis()
    axes.set_xlabel(_fitted(_results_label(board), axes))
    axes.xaxis.set_major_formatter(as_percent)
    axes.locator_params(axis="x", nbins="auto", steps=[1, 2, 5, 10])
    axes.grid(axis="x", alpha=0.3)


def _draw_optimum(axes: Axes, optimum: float) -> None:
    """Its label stands beside the line, where no bar reaches."""
    axes.axvline(optimum, color="k", linestyle="--")
    look: dict[str, Any] = {"rotation": 90, "ha": "left", "va": "center", "fontsize": "small"}
    place = axes.get_xaxis_transform()
    axes.annotate("the optimum", (optimum, 0.5), (3, 0), place, "offset points", **look)
    axes.margins(x=0.1)


def _results_label(board: Scoreboard) -> str:
    distinct_labels = dict.fromkeys(deals.scoring.axis_label for deals in board.deals.values())
    label = f"{' or '.join(distinct_labels).capitalize()}, with the 95% interval"
    return f"{label} and a dot for each run" if board.has_seeds else label
