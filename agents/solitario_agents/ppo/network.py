"""The network, written once for the agent's NumPy and for its training's torch.

One scorer rates every legal move, so what it learns of one pile or suit holds for all:

    the position's features -> `positions` -> `deep` --+--> summary -> the critic's value
                                                       |       |
                                    +-> summed -> `pool`   `context`
                                    |                          |
    each move's features -> `moves` +--------------------------+--> `rethink` -> `rating`
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from solitario_env import OBSERVATION_FIELDS, sparse_features

#: The layers that are embedding bags: they add one row for each feature. The others multiply.
EMBEDDINGS = ("positions", "moves")
EPSILON = 1e-5
#: In `Solitario-Turn-v0`, an afterstate's rating begins as so many times its value.
SHARPNESS = 100


class Operations(Protocol):
    """The two kinds of layer, which torch and our compiled code each apply in their own way."""

    def embedding_bag(self, name: str, indices: Any, offsets: Any) -> Any:
        """Apply one of the `EMBEDDINGS`."""

    def linear(self, name: str, x: Any) -> Any:
        """Apply one of the other layers."""

    def sum_by_row(self, x: Any, rows: Any, size: Any) -> Any:
        """Add each row of `x` to the one of `size` sums that `rows` names."""

    def take_rows(self, x: Any, rows: Any) -> Any: ...

    def relu(self, x: Any) -> Any: ...

    def layer_norm(self, x: Any) -> Any:
        """Each row shifted and scaled to mean 0 and variance 1."""


def shapes(width: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer. Each has a `weight` of this shape, and a `bias`."""
    observation_size = max(field.slice.stop for field in OBSERVATION_FIELDS.values())
    example = sparse_features(np.zeros((0, observation_size)))
    return {
        "positions": (example.position_table_size, width),
        "moves": (example.move_table_size, width),
        "deep": (width, 2 * width),
        "pool": (width, 2 * width),
        "context": (2 * width, width),
        "rethink": (width, width),
        "rating": (width, 1),
    }


def forward(ops: Operations, features: Sequence[Any]) -> tuple[Any, Any]:
    """The rating of each legal move and the summary of each position, from `sparse_features`."""
    position_indices, position_offsets, move_indices, move_offsets, move_rows = features[:5]
    positions = ops.embedding_bag("positions", position_indices, position_offsets)
    positions = ops.relu(ops.layer_norm(positions))
    moves = ops.embedding_bag("moves", move_indices, move_offsets)
    pooled = ops.sum_by_row(ops.relu(moves), move_rows, positions.shape[0])
    summary = ops.relu(ops.linear("deep", positions) + ops.linear("pool", pooled))
    moves = ops.relu(moves + ops.take_rows(ops.linear("context", summary), move_rows))
    return ops.linear("rating", ops.relu(ops.linear("rethink", moves)))[:, 0], summary


def turn_shapes(width: int) -> dict[str, tuple[int, int]]:
    """Those of the network for `Solitario-Turn-v0`, which rates one afterstate at a time."""
    return {
        "positions": shapes(width)["positions"],
        "deep": (width, 32),
        "worth": (32, 1),
        "rating": (32, 1),
    }


def forward_afterstates(ops: Operations, features: Sequence[Any]) -> tuple[Any, Any]:
    """The critic's value of each afterstate, and the actor's correction to that."""
    hidden = ops.relu(ops.linear("deep", ops.relu(ops.embedding_bag("positions", *features[:2]))))
    return ops.linear("worth", hidden)[:, 0], ops.linear("rating", hidden)[:, 0]
