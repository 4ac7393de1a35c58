"""The `ppo` policy: one pass through the network, and the allowed action that it rates highest."""

import numpy as np

from solitario_agents.ppo.bags import Bags
from solitario_agents.ppo.inputs import inputs
from solitario_agents.ppo.network import EPSILON, shapes, think
from solitario_env.engine.compiling import kernel
from solitario_env.engine.layout import ACTION_COUNT, Array
from solitario_env.engine.weight_files import Tensors, checked_layer


class PpoAgent:
    """Its methods are the network's `Operations`."""

    def __init__(self, tensors: Tensors) -> None:
        self._layers = {
            name: (
                checked_layer(tensors, f"{name}.weight", shape),
                checked_layer(tensors, f"{name}.bias", shape[1:]),
            )
            for name, shape in shapes(len(tensors["moves.bias"])).items()
        }

    def __call__(self, observations: Array, action_masks: Array) -> Array:
        read = inputs(observations)
        ratings = np.full((len(observations), ACTION_COUNT), -np.inf, np.float32)
        ratings[read.owners.rows, read.actions] = think(self, read)[0]
        return np.where(action_masks, ratings, -np.inf).argmax(axis=1)

    def facts(self, name: str, bags: Bags) -> Array:
        weight, bias = self._layers[name]
        return bags.sums(weight) + bias

    def linear(self, name: str, x: Array) -> Array:
        weight, bias = self._layers[name]
        outputs = np.tile(bias, (len(x), 1))
        _add_product(x, weight, outputs)
        return outputs

    def sums(self, bags: Bags, x: Array) -> Array:
        return bags.sums(x)

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def normed(self, x: Array) -> Array:
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPSILON)


@kernel
def _add_product(x: Array, weight: Array, outputs: Array) -> None:
    """BLAS would round a row by its place in the batch, and so break ties by the other games."""
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            unit = x[i, j]
            if unit:
                for k in range(weight.shape[1]):
                    outputs[i, k] += unit * weight[j, k]
