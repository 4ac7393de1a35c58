"""Fitting the value network to examples: cross-entropy, backpropagation and Adam.

These are written out, since torch trains this small, sparse network about a third more slowly.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.jit import Array, Record, aligned_zeros, called, inlined, kernel
from solitario_env.jit.bits import index, members
from solitario_env.jit.simd import (
    add,
    horizontal_sum,
    multiply,
    multiply_add,
    store_vector,
    where_positive,
)
from solitario_env.nnue.network import (
    BLOCK,
    FEATURE_COUNT,
    NARROW,
    accumulate,
    active_units,
    chance,
    layers,
    layout_of,
    load_block,
    load_narrow,
    output,
    second_layer,
    weight_count,
)

_BATCH = 512
_ONE, _BETA_1, _BETA_2, _EPSILON = map(np.float32, (1, 0.9, 0.995, 1e-8))
_TINY = np.float32(1e-18)


class Learner(NamedTuple):
    """The weights, Adam's two averages, and working memory."""

    weights: Array
    mean: Array
    square: Array
    gradient: Array
    touched: Array  # the features that occur in this batch
    units: Array
    unit_gradient: Array
    zeros: Array


def new_learner(rng: np.random.Generator, width: int) -> Learner:
    """A learner with random weights."""
    size = weight_count(width)
    learner = Learner(
        aligned_zeros(size),
        aligned_zeros(size),
        aligned_zeros(size),
        aligned_zeros(size),
        np.zeros(FEATURE_COUNT, np.bool_),
        aligned_zeros(width),
        aligned_zeros(width),
        aligned_zeros(BLOCK),
    )
    network = layers(learner.weights)
    for name, spread in (("facts", 0.02), ("second", 0.1), ("output", 0.1)):
        shape = network[name].shape
        network[name][:] = rng.normal(0, spread, shape if name == "facts" else shape[1:])
    network["second_bias"][:] = 0.1
    learner.square[:] = 1e-2
    return learner


def start_from(learner: Learner, weights: Array) -> None:
    """Take over a network that may be narrower. Any further units begin with no effect."""
    network = layers(learner.weights)
    network["second"][:] = 0
    for name, layer in layers(weights).items():
        network[name][tuple(map(slice, layer.shape))] = layer
    learner.square[:] = 1  # Adam's first steps are then small, and keep what was learned.


@inlined
def backpropagate(learner: Learner, example: Record) -> None:
    """Add the gradient of one example's loss to `learner.gradient`."""
    weights, gradient = learner.weights, learner.gradient
    units, unit_gradient = learner.units, learner.unit_gradient
    bucket = index(example.bucket)
    layout = layout_of(weights)
    accumulate(weights, weights[layout.first_bias :], example.features, example.size, units)
    hidden = second_layer(weights, bucket, units)
    error = chance(output(weights, bucket, hidden)) - example.target

    gradient[layout.output_bias + bucket] += error
    at = layout.output + bucket * NARROW
    store_vector(gradient, at, multiply_add(load_narrow(gradient, at), hidden, error))
    hidden_gradient = where_positive(
        hidden, multiply_add(load_narrow(learner.zeros, 0), load_narrow(weights, at), error)
    )
    at = layout.second_bias + bucket * NARROW
    store_vector(gradient, at, add(load_narrow(gradient, at), hidden_gradient))

    for block in range(0, layout.width, BLOCK):
        store_vector(unit_gradient, block, load_block(learner.zeros, 0))
    for block in range(0, layout.width, 64):
        for member in members(active_units(units, block)):
            unit = index(block + member)
            at = layout.second + (bucket * layout.width + unit) * NARROW
            unit_gradient[unit] = horizontal_sum(
                multiply(load_narrow(weights, at), hidden_gradient)
            )
            store_vector(
                gradient, at, multiply_add(load_narrow(gradient, at), hidden_gradient, units[unit])
            )

    for block in range(0, layout.width, BLOCK):
        first = load_block(unit_gradient, block)
        at = layout.first_bias + block
        store_vector(gradient, at, add(load_block(gradient, at), first))
        for i in range(example.size):
            feature = index(example.features[i])
            learner.touched[feature] = True
            at = feature * layout.width + block
            store_vector(gradient, at, add(load_block(gradient, at), first))


@called
def _adam(learner: Learner, start: int, size: int, rate: np.float32) -> None:
    weights = learner.weights[start:]
    gradient = learner.gradient[start:]
    mean = learner.mean[start:]
    square = learner.square[start:]
    for i in range(size):
        # _TINY keeps an idle weight's averages from fading into slow subnormal numbers.
        slope = gradient[i] + _TINY
        mean[i] = _BETA_1 * mean[i] + (_ONE - _BETA_1) * slope
        square[i] = _BETA_2 * square[i] + (_ONE - _BETA_2) * (slope * slope + _EPSILON)
        weights[i] -= rate * mean[i] / np.sqrt(square[i])
        gradient[i] = 0


@kernel
def fit(learner: Learner, examples: Array, order: Array, rate: float) -> None:
    """Take Adam's steps through `examples[order]`. Features that a batch lacks are left alone."""
    layout = layout_of(learner.weights)
    for start in range(0, len(order), _BATCH):
        for i in range(start, min(start + _BATCH, len(order))):
            backpropagate(learner, examples[order[i]])
        for feature in range(FEATURE_COUNT):
            if learner.touched[feature]:
                learner.touched[feature] = False
                _adam(learner, feature * layout.width, layout.width, np.float32(rate))
        _adam(
            learner, layout.first_bias, len(learner.weights) - layout.first_bias, np.float32(rate)
        )
