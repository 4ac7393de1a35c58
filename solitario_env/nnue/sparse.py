"""`sparse_features`: what `ppo` reads, in the form that `torch.nn.EmbeddingBag` takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitario_env.engine.decode import decode
from solitario_env.engine.fields import TABLE
from solitario_env.engine.position import Position, load
from solitario_env.engine.rules import ACTION_COUNT, legal_actions
from solitario_env.jit import Array, Record, inlined, kernel
from solitario_env.jit.bits import members
from solitario_env.nnue.move_features import MOST_MOVE_FEATURES, MOVE_FEATURES, move_features
from solitario_env.nnue.position_features import (
    MOST_FEATURES,
    POSITION_FEATURES,
    SUMMARY,
    append_sizes,
    stock_and_waste_features,
    tableau_features,
)
from solitario_env.support.checks import checked_flag


class SparseFeatures(NamedTuple):
    """The features of n positions, and of the m moves that the bare rules allow in them.

    The features of position i begin at `position_indices[position_offsets[i]]`, and end where those
    of the next begin. The same holds for moves, which are listed position by position.
    """

    position_indices: NDArray[np.int64]
    position_offsets: NDArray[np.int64]  # (n,)
    move_indices: NDArray[np.int64]
    move_offsets: NDArray[np.int64]  # (m,)
    move_rows: NDArray[np.int64]  # (m,): the position of each move
    move_actions: NDArray[np.int64]  # (m,): the action of each move
    position_table_size: int = POSITION_FEATURES.size
    move_table_size: int = MOVE_FEATURES.size


def sparse_features(observations: "ArrayLike", impute_waste: bool = False) -> SparseFeatures:
    """Describe positions and their legal moves by the features that our own networks read.

    Args:
        observations: a batch of observations, of shape (n, 398), or by cards of shape (n, 40, 4).
        impute_waste: whether, in the table view, to take the lowest of the unseen cards for the
            covered waste. Otherwise those cards count as part of the stock. Burying a card then
            seems to cost nothing, and a critic learns little.

    Returns:
        A named tuple of arrays. `position_indices` and `position_offsets` are the input of an
        `EmbeddingBag` with `position_table_size` rows, which gives a vector for each observation.
        `move_indices`, `move_offsets` and `move_table_size` are the same for each legal move.
        `move_rows` and `move_actions` tell the observation and the action of each move.
    """
    deals, views = decode(observations)
    rows = len(deals)
    most_moves = len(deals) * ACTION_COUNT
    sizes = (rows + 1) * MOST_FEATURES, rows, most_moves * MOST_MOVE_FEATURES, *[most_moves] * 3
    out = SparseFeatures._make([*(np.empty(size, np.int64) for size in sizes), 0, 0])
    of_positions, of_moves, moves = _list_features(
        deals, views, checked_flag("impute_waste", impute_waste), np.zeros(1, SUMMARY), out
    )
    return SparseFeatures(
        out.position_indices[:of_positions],
        out.position_offsets,
        out.move_indices[:of_moves],
        out.move_offsets[:moves],
        out.move_rows[:moves],
        out.move_actions[:moves],
    )


@inlined
def _with_covered_waste_unseen(deal: Record, position: Position) -> Position:
    """Count the cards under the top of the waste as part of the stock. This changes the talon."""
    if position.drawn < 2:
        return position
    talon = deal.talon
    top = position.drawn - 1
    talon[0], talon[top] = talon[top], talon[0]
    return Position(position.work, position.home, 1, 1)


@kernel
def _list_features(
    deals: Array, views: Array, imputes: bool, summaries: Array, out: SparseFeatures
) -> tuple[int, int, int]:
    """Return the numbers of features of positions, of features of moves, and of moves."""
    of_positions = of_moves = move = 0
    for row in range(len(deals)):
        deal = deals[row]
        summary = summaries[0]
        features = out.position_indices[of_positions:]
        position = known = load(deal.start)
        legal = legal_actions(deal, position)
        is_imputed = imputes and views[row] == TABLE
        if views[row] == TABLE and not imputes:
            known = _with_covered_waste_unseen(deal, position)
        size = stock_and_waste_features(deal, known, summary, features)
        append_sizes(features, 0, deal, position)  # Every view shows the true sizes.
        out.position_offsets[row] = of_positions
        of_positions += tableau_features(deal, known, summary, features, size)
        if is_imputed:  # A move is still described by what is known. This list is only scratch.
            known = _with_covered_waste_unseen(deal, position)
            stock_and_waste_features(deal, known, summary, out.position_indices[of_positions:])
        for action in members(legal):
            out.move_offsets[move] = of_moves
            out.move_rows[move], out.move_actions[move] = row, action
            of_moves = move_features(deal, known, action, summary, out.move_indices, of_moves)
            move += 1
    return of_positions, of_moves, move
