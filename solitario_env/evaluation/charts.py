"""The picture of a comparison: learning curves with bands, and the final win rates."""

import io
from collections.abc import Sequence

import numpy as np

from solitario_env.evaluation.learning_curves import Curve, read_curve
from solitario_env.evaluation.scoreboard import Scoreboard, Standing
from solitario_env.evaluation.statistics import student_margin
from solitario_env.support.extras import needs_extra

with needs_extra("notebook", "a chart"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter


class _Chart(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain `Figure` only once pyplot has been imported."""
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def comparison_chart(board: Scoreboard) -> Figure:
    """One panel of curves for each unit of work that the runs logged, and one of results."""
    standings = list(board.standings())
    curves = [list(filter(None, map(read_curve, folders))) for folders in board.folders]
    units = sorted({curve.unit for runs in curves for curve in runs})
    figure = _Chart(figsize=(5.5 * (len(units) + 1), 3.8), dpi=100, layout="constrained")
    *panels, results = figure.subplots(1, len(units) + 1, squeeze=False)[0]
    for unit, axes in zip(units, panels, strict=True):
        for colour, (standing, runs) in enumerate(zip(standings, curves, strict=True)):
            if own := [curve for curve in runs if curve.unit == unit]:
                _draw_band(axes, own, f"C{colour}", _literal(standing.name))
        axes.set(xlabel=_literal(unit.capitalize()), ylabel="Validation games won")
        axes.set_title("Mean of the runs, with its 95% interval")
        axes.set_ylim(max(axes.get_ylim()[0], 0), min(axes.get_ylim()[1], 1))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    _draw_results(results, standings, board)
    return figure


def _draw_band(axes: Axes, runs: Sequence[Curve], colour: str, label: str) -> None:
    """It goes as far as the shortest run does."""
    done = min((run.done for run in runs), key=lambda each: each[-1])
    rates = np.array([np.interp(done, run.done, run.win_rates) for run in runs])
    mean = rates.mean(axis=0)
    axes.plot(done, mean, ".-", color=colour, label=label)
    if len(runs) > 1:
        margin = np.array([student_margin(point) for point in rates.T.tolist()])
        axes.fill_between(done, mean - margin, mean + margin, color=colour, alpha=0.2, linewidth=0)


def _draw_results(axes: Axes, standings: Sequence[Standing], board: Scoreboard) -> None:
    for row, (_, pooled, interval, rates) in enumerate(standings):
        axes.barh(row, pooled.win_rate, 0.6, color=f"C{row}", alpha=0.6)
        if len(rates) > 1 or pooled.optimum is None:
            axes.plot(interval, [row, row], "k|-")
        if len(rates) > 1:
            axes.plot(rates, [row + 0.15] * len(rates), "k.", markersize=4)
    if (optimum := board.tallies[0].optimum) is not None:
        axes.axvline(optimum, color="k", linestyle="--", label="the optimum")
        axes.legend(loc="lower right")
    axes.set_yticks(range(len(standings)), [_literal(each.name) for each in standings])
    axes.invert_yaxis()
    axes.set(title=str(board.deals), xlabel="Games won, with the 95% interval and a dot a run")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)


def _literal(text: str) -> str:
    """Matplotlib reads dollar signs as a formula, and hides a label that begins with `_`."""
    return " " * text.startswith("_") + text.replace("$", r"\$")
