"""The network, written once for the agent's NumPy and for its training's torch.

One scorer rates every legal move, so what it learns of one pile or suit holds for all:

    the position's facts -> `positions` -> `deep` --+--> summary -> the critic's value
                                                    |       |
                                 +-> summed -> `pool`   `context`
                                 |                          |
    each move's facts -> `moves` +--------------------------+--> `rethink` -> `rating`
"""

from typing import Any, Protocol

from solitario_agents.ppo.bags import Bags
from solitario_agents.ppo.inputs import Inputs
from solitario_agents.ppo.move_rows import MOVE_ROWS
from solitario_env.engine.value.rows import FEATURES

#: The layers that add one row for each fact. The others multiply.
TABLES = ("positions", "moves")
EPSILON = 1e-5


class Operations(Protocol):
    def facts(self, name: str, bags: Bags) -> Any:
        """Apply one of the `TABLES`."""

    def linear(self, name: str, x: Any) -> Any:
        """Apply one of the other layers."""

    def sums(self, bags: Bags, x: Any) -> Any:
        """Add up each bag's rows of `x`."""

    def relu(self, x: Any) -> Any: ...

    def normed(self, x: Any) -> Any:
        """Each row shifted and scaled to mean 0 and variance 1."""


def shapes(width: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer. Each has a `weight` of this shape, and a `bias`."""
    return {
        "positions": (FEATURES, width),
        "moves": (MOVE_ROWS, width),
        "deep": (width, 2 * width),
        "pool": (width, 2 * width),
        "context": (2 * width, width),
        "rethink": (width, width),
        "rating": (width, 1),
    }


def think(do: Operations, read: Inputs) -> tuple[Any, Any]:
    """The rating of each legal move, and the summary of each position."""
    table = do.relu(do.normed(do.facts("positions", read.positions)))
    moves = do.facts("moves", read.moves)
    pooled = do.sums(read.choices, do.relu(moves))
    summary = do.relu(do.linear("deep", table) + do.linear("pool", pooled))
    moves = do.relu(moves + do.sums(read.owners, do.linear("context", summary)))
    return do.linear("rating", do.relu(do.linear("rethink", moves)))[:, 0], summary
