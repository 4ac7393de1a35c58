"""`ppo`: a network trained by MaskablePPO, played with NumPy alone and without search.

The four work piles are interchangeable, so one set of weights looks at each in turn, and what it
learns about one pile holds for all:

    each pile -> `pile` --+-- summed --> `table`, `deep` --> draw, waste to foundation, value
                          |                     |
                          +----> `rethink` <----+--> to the foundation, from the waste, to a pile

`think` serves both this agent and its training, which passes torch's layers and tensors.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitario_env import ACTIONS, OBSERVATION_FIELDS, Move, Place

Floats = NDArray[np.float32]

PILES = [Place.WORK_1, Place.WORK_2, Place.WORK_3, Place.WORK_4]
#: A work-to-work move is rated by matching this many numbers of one pile with the other's.
MATCH = 16

# `think` rates these moves, in this order. A move from a pile to itself is no action.
_RATED = [
    Move(Place.STOCK, Place.WASTE),
    Move(Place.WASTE, Place.FOUNDATION),
    *(Move(pile, Place.FOUNDATION) for pile in PILES),
    *(Move(Place.WASTE, pile) for pile in PILES),
    *(Move(source, destination) for source in PILES for destination in PILES),
]
_ACTION_ORDER = [_RATED.index(move) for move in ACTIONS]

# Indexed by the observation's card codes, 1 to 40, where 0 is no card.
_CODES = np.arange(41)
_RANK, _SUIT = (_CODES + 3) // 4, _CODES % 4
_FITS = (_RANK[:, None] + 1 == _RANK) & (_SUIT[:, None] != _SUIT) & (_CODES[:, None] > 0)
_ONE_HOT = np.eye(11, dtype=np.float32)[:, 1:]


def inputs(observations: Floats) -> tuple[Floats, Floats]:
    """What the network reads: (batch, n) about the table and (batch, 4, m) about each pile."""

    def fields(first: str, last: str) -> Floats:
        return observations[
            :, OBSERVATION_FIELDS[first].slice.start : OBSERVATION_FIELDS[last].slice.stop
        ]

    def whole(name: str, scale: int, size: int) -> NDArray[np.intp]:
        return (fields(name, name)[:, :size] * scale + 0.5).astype(np.intp)

    batch = len(observations)
    cards = fields("card_rank", "card_child_nearness").reshape(batch, -1, 8)
    nexts = fields("next_unseen", "next_nearness").reshape(batch, -1, 4)
    table = [
        fields("waste", "waste")[:, :20],
        fields("stock_size", "score"),
        cards[:, :, 4:].reshape(batch, -1),
        nexts[:, :, 0] + nexts[:, :, 1] + nexts[:, :, 2] + nexts[:, :, 3],
        fields("rank_unseen", "burying_count"),
    ]

    waste = whole("waste", 40, 3)
    work = whole("work", 40, 12).reshape(batch, 3, 4).transpose(0, 2, 1)
    tops, seconds = work[:, :, 0], work[:, :, 1]
    # Which of the top three cards of the waste fit on which of the top three of each pile.
    takes_waste = _FITS.take(41 * waste[:, None, :, None] + work[:, :, None, :])
    piles = [
        cards[:, :, :4].transpose(0, 2, 1),
        fields("pile_empty", "pile_ready_nearness").reshape(batch, -1, 4).transpose(0, 2, 1),
        _ONE_HOT.take(_RANK.take(tops), axis=0),
        _ONE_HOT.take(whole("pile_bottom_rank", 10, 4), axis=0),
        takes_waste.reshape(batch, 4, -1),
        *(
            _any_of_four(_FITS.take(41 * upper + lower))
            for mine in (tops[:, :, None], seconds[:, :, None])
            for upper, lower in ((mine, tops[:, None, :]), (tops[:, None, :], mine))
        ),
    ]
    return np.concatenate(table, axis=1), np.concatenate(piles, axis=2)


def _any_of_four(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(flags[..., :1] | flags[..., 1:2] | flags[..., 2:3] | flags[..., 3:])


def think(layer: Callable[[str, Any], Any], xp: Any, table: Any, piles: Any) -> tuple[Any, Any]:
    """The ratings of the 22 actions, and the summary from which training reads a value.

    `layer(name, x)` applies a linear layer. `xp` has `relu` and `concatenate` for these arrays.
    """
    each = xp.relu(layer("pile", piles))
    summary = xp.relu(layer("table", xp.concatenate([table, each.sum(1)], 1)))
    summary = xp.relu(layer("deep", summary))
    each = xp.relu(layer("rethink", each) + layer("context", summary)[:, None])
    own = layer("pile_moves", each)
    pairs = layer("giving", each) @ layer("taking", each).swapaxes(1, 2)
    rated = [layer("table_moves", summary), own[:, :, 0], own[:, :, 1], pairs.reshape(-1, 16)]
    return xp.concatenate(rated, 1)[:, _ACTION_ORDER], summary


class PpoAgent:
    """Plays the allowed action that the network rates highest."""

    concatenate = staticmethod(np.concatenate)

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = {name: np.ascontiguousarray(each.T) for name, each in weights.items()}

    @staticmethod
    def relu(x: Floats) -> Floats:
        return np.maximum(x, 0)

    def layer(self, name: str, x: Floats) -> Floats:
        rows = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}.weight"]
        return np.asarray(rows + self._weights[f"{name}.bias"]).reshape(*x.shape[:-1], -1)

    def __call__(self, observations: Floats, action_masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        ratings, _ = think(self.layer, self, *inputs(observations))
        return np.asarray(np.where(action_masks, ratings, -np.inf).argmax(axis=1))
