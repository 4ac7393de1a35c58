"""The `ppo` policy: one pass through the network, and the allowed action that it rates highest.

Its sums run in a fixed order. BLAS would round a row by its place in the batch, and so break ties
between moves differently beside other games.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitario_agents.ppo.kernels import add_bags, add_product
from solitario_agents.ppo.network import (
    EPSILON,
    SHARPNESS,
    forward,
    forward_afterstates,
    shapes,
    turn_shapes,
)
from solitario_env import ACTIONS, sparse_features

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


class PpoAgent:
    """Its methods are the network's `Operations`."""

    _shapes = staticmethod(shapes)

    def __init__(
        self, tensors: Mapping[str, NDArray[Any]], trained_for: Any = None, imputes: bool = False
    ) -> None:
        self.trained_for, self._imputes = trained_for, imputes
        self._layers: dict[str, tuple[Floats, Floats]] = {}
        for name, shape in self._shapes(len(tensors["positions.bias"])).items():
            weight, bias = (
                np.array(tensors[f"{name}.{part}"], "f4") for part in ("weight", "bias")
            )
            if (weight.shape, bias.shape) != (shape, shape[1:]):
                raise ValueError(f"the network needs a layer {name!r} of shape {shape}")
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise ValueError(f"the network's layer {name!r} has weights that are not finite")
            self._layers[name] = weight, bias

    def __call__(self, observations: Floats, action_masks: NDArray[np.bool_]) -> Indices:
        features = sparse_features(observations, self._imputes)
        ratings = np.full((len(observations), len(ACTIONS)), -np.inf, np.float32)
        ratings[features.move_rows, features.move_actions] = forward(self, features)[0]
        return np.asarray(np.where(action_masks, ratings, -np.inf).argmax(axis=1))

    def embedding_bag(self, name: str, indices: Indices, offsets: Indices) -> Floats:
        weight, bias = self._layers[name]
        sums = np.zeros((len(offsets), len(bias)), np.float32)
        add_bags(weight, indices, offsets, sums)
        return sums + bias

    def linear(self, name: str, x: Floats) -> Floats:
        weight, bias = self._layers[name]
        outputs = np.tile(bias, (len(x), 1))
        add_product(x, weight, outputs)
        return outputs

    def sum_by_row(self, x: Floats, rows: Indices, size: int) -> Floats:
        sums = np.zeros((size, x.shape[1]), np.float32)
        add_bags(x, np.arange(len(x)), rows.searchsorted(np.arange(size)), sums)
        return sums

    def take_rows(self, x: Floats, rows: Indices) -> Floats:
        return x[rows]

    def relu(self, x: Floats) -> Floats:
        return np.maximum(x, 0)

    def layer_norm(self, x: Floats) -> Any:
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPSILON)


class TurnAgent(PpoAgent):
    """The same for `Solitario-Turn-v0`."""

    _shapes = staticmethod(turn_shapes)

    def __call__(self, observations: Any, action_masks: NDArray[np.bool_]) -> Indices:
        values, corrections = forward_afterstates(self, sparse_features(observations[action_masks]))
        ratings = np.full(action_masks.shape, -np.inf, np.float32)
        ratings[action_masks] = SHARPNESS * values + corrections
        return np.asarray(ratings.argmax(axis=1))
