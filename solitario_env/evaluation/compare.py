"""`compare`, and what it gives."""

import warnings
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from solitario_env.envs.deals import Deals
from solitario_env.evaluation import reports, tables
from solitario_env.evaluation.lockstep import Wrapper
from solitario_env.evaluation.match import Match
from solitario_env.evaluation.methods import methods_of
from solitario_env.evaluation.scoreboard import Difference, Scoreboard
from solitario_env.support.checks import needs_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison:
    """What `compare` found. It prints as `solitario eval` does, and is a table in a notebook."""

    def __init__(self, board: Scoreboard) -> None:
        self._board = board

    @property
    def differences(self) -> list[Difference]:
        """For each pair of methods: `first`, `second`, their `difference` and its `interval`."""
        return list(self._board.differences())

    def to_dataframe(self) -> Any:
        """A pandas table with a row for each method."""
        with needs_extra("notebook", "to_dataframe"):
            import pandas
        for note in self._board.notes:
            warnings.warn(note, stacklevel=2)
        return pandas.DataFrame(reports.method_rows(self._board)).set_index("name")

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
    **env_kwargs: Any,
) -> Comparison:
    """Rate several policies on the same deals, as `solitario eval` does.

    `policies` is a list, or a dict by name. A list under one name, or the folder of a sweep, holds
    several seeds of one method. The other arguments are those of `evaluate`.
    """
    match = Match(methods_of(policies), wrapper, env_kwargs)
    return Comparison(match.play(match.deal_set(deals, games, first_deal), workers, executor))
