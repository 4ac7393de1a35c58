"""`compare`, and what it gives."""

import warnings
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from solitario_env.envs.deals import Deals
from solitario_env.evaluation import reports, tables
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.methods import methods_of
from solitario_env.evaluation.scoreboard import Difference
from solitario_env.evaluation.study import Study
from solitario_env.evaluation.study_board import ConditionDifference, StudyBoard
from solitario_env.support.checks import needs_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison:
    """What `compare` found. It prints as `solitario eval` does, and is a table in a notebook."""

    def __init__(self, board: StudyBoard) -> None:
        self._board = board

    def __setstate__(self, state: dict[str, Any]) -> None:
        board = state["_board"]  # Release 0.2 had no conditions.
        self._board = board if isinstance(board, StudyBoard) else StudyBoard({"": board})

    @property
    def differences(self) -> list[Difference]:
        """Each pair of methods, as `first`, `second`, their `difference` and its `interval`.

        With conditions the pairs come once for each, and the names end in it, as in "ppo (table)".
        """
        return [
            each._replace(first=each.first + suffix, second=each.second + suffix)
            for name, board in zip(self._board.conditions, self._board.boards, strict=True)
            for suffix in [name and f" ({name})"]
            for each in board.differences()
        ]

    @property
    def condition_differences(self) -> list[ConditionDifference]:
        """For each `method` and pair of conditions, the same fields, and whether it is `paired`."""
        return list(self._board.condition_differences())

    def to_dataframe(self) -> Any:
        """A pandas table with a row for each method, and for each condition if there are any."""
        with needs_extra("notebook", "to_dataframe"):
            import pandas
        for note in self._board.notes:
            warnings.warn(note, stacklevel=2)
        named = zip(
            self._board.conditions, map(reports.method_rows, self._board.boards), strict=True
        )
        frame = pandas.DataFrame(row | {"condition": name} for name, rows in named for row in rows)
        frame = frame.set_index(["name", "condition"])
        return frame if self._board.has_conditions else frame.droplevel("condition")

    def plot(self) -> "Figure":
        """A chart of the win rates, beside the learning curves of any run folders."""
        from solitario_env.evaluation.charts import comparison_chart

        return comparison_chart(self._board)

    def __repr__(self) -> str:
        return tables.as_text(self._board)

    def _repr_html_(self) -> str:
        return tables.as_html(self._board)


def compare(
    policies: Any,
    games: int | None = None,
    first_deal: int | None = None,
    wrapper: Wrapper | None = None,
    workers: int = 1,
    *,
    deals: Deals | None = None,
    executor: Executor | None = None,
    conditions: Mapping[str, Mapping[str, Any]] | None = None,
    trust: bool = False,
    **env_kwargs: Any,
) -> Comparison:
    """Rate several policies on the same deals, as `solitario eval` does.

    `policies` is a list, or a dict by name. A list under one name, or the folder of a sweep, holds
    several seeds of one method. The other arguments are those of `evaluate`.

    `conditions` has every policy play under each of several sets of arguments, as in
    `{"seen": {"deals": range(100)}, "unseen": {"deals": "validation"}}`. Each may have `deals`,
    `games`, `first_deal`, `wrapper` and the env's arguments, and takes the rest from this call.
    """
    arguments = {"deals": deals, "games": games, "first_deal": first_deal, "wrapper": wrapper}
    env_kwargs["trust"] = trust
    study = Study(methods_of(policies), arguments | env_kwargs, conditions)
    return Comparison(study.play(workers, executor))
