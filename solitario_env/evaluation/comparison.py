"""`Comparison`: the results of `compare`, as tables, charts and differences."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from solitario_env.evaluation.reports import game_columns, game_rows, method_row, report
from solitario_env.evaluation.results import (
    ConditionDifference,
    Difference,
    Scoreboard,
    bands_by_method,
    condition_differences,
    differences,
    with_condition,
)
from solitario_env.support.checks import needs_extra, one_of
from solitario_env.support.console import html_of, text_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Comparison:
    """What `compare` found. It prints as `solitario eval` does, and is a table in a notebook."""

    def __init__(self, board: Scoreboard) -> None:
        self._board = board

    @property
    def differences(self) -> list[Difference]:
        """Each pair of methods, as `first`, `second`, their `difference` and its `interval`.

        With conditions, each pair is listed once for each condition. The names then end in the
        condition's name, as in "ppo (table)".
        """
        found = []
        for condition in self._board.deals:
            for each in differences(self._board, condition):
                first = with_condition(each.first, condition)
                second = with_condition(each.second, condition)
                found.append(each._replace(first=first, second=second))
        return found

    @property
    def condition_differences(self) -> list[ConditionDifference]:
        """How each `method` differs between each pair of conditions.

        An entry has the fields of `differences`. It is `paired` if both play the same deals.
        """
        return condition_differences(self._board)

    def to_dataframe(self, table: str = "methods") -> Any:
        """Give the methods' figures, the games or the learning curves as a pandas table.

        Args:
            table: "methods", "games" or "curves".

        Returns:
            For "methods", a row for each method, and for each condition if there are any. Its index
            is the method's name. Its columns are `runs`, `win_rate`, `low` and `high` for the ends
            of the 95% interval, `mean_score`, `cut_off_rate`, `seconds_per_game`,
            `winnable_win_rate` and `run_win_rates`. Endgames and puzzles add `optimum`, `regret`,
            `regret_interval` and `positions`, and a text policy adds `fallback_rate`.

            For "games", a row for each run, condition and game, with the columns of a results file.

            For "curves", a row for each point of each method's curve, with the columns `method`,
            `unit`, `done`, `runs`, `win_rate`, and `low` and `high` for the band. A method of one
            run has no band.

        Raises:
            ModuleNotFoundError: if pandas is not installed. The `notebook` extra has it.
        """
        one_of("table", table, ("methods", "games", "curves"))
        with needs_extra("notebook", "to_dataframe"):
            import pandas
        board = self._board
        for note in board.notes:
            warnings.warn(note, stacklevel=2)
        if table == "games":
            return pandas.DataFrame(game_rows(board), columns=game_columns(board))
        if table == "curves":
            points = [
                (method, band.unit, done, band.runs, *figures)
                for method, bands in bands_by_method(board).items()
                for band in bands
                for done, *figures in zip(band.done, band.mean, band.low, band.high, strict=True)
            ]
            columns = ["method", "unit", "done", "runs", "win_rate", "low", "high"]
            return pandas.DataFrame(points, columns=columns)
        frame = pandas.DataFrame(
            method_row(board, method, condition) | {"condition": condition}
            for condition in board.deals
            for method in board.methods
        ).set_index(["name", "condition"])
        return frame if board.has_conditions else frame.droplevel("condition")

    def plot(self, ax: Axes | None = None) -> Figure:
        """Draw the win rates, below the learning curves of any run folders.

        Args:
            ax: Matplotlib axes of your own, which get only the panel of the win rates.

        Returns:
            The figure.
        """
        from solitario_env.evaluation import chart

        if ax is None:
            return chart.comparison_chart(self._board)
        return chart.results_panel(self._board, ax)

    def plot_curves(self, ax: Axes | None = None) -> Figure:
        """Draw only the learning curves of the run folders.

        Args:
            ax: Matplotlib axes of your own. The default is a new figure, one column wide.

        Returns:
            The figure.
        """
        from solitario_env.evaluation.chart import curves_panel

        return curves_panel(self._board, ax)

    def __repr__(self) -> str:
        return text_of(report(self._board))

    def _repr_html_(self) -> str:
        return html_of(report(self._board))
