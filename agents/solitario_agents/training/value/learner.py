"""Fitting the value network to examples: cross-entropy, backpropagation and Adam.

These are written out, since torch trains this small, sparse network about a third more slowly.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.jit.arrays import Array, Record, aligned_zeros
from solitario_env.jit.bits import index, members
from solitario_env.jit.decorators import called, inlined, kernel
from solitario_env.jit.simd.floats import (
    add,
    horizontal_sum,
    multiply,
    multiply_add,
    store,
    where_positive,
)
from solitario_env.nnue.network import (
    FIRST_BIAS,
    NARROW,
    OUTPUT,
    OUTPUT_BIAS,
    SECOND,
    SECOND_BIAS,
    SHAPES,
    WEIGHTS,
    WIDE,
    accumulate,
    active_units,
    chance,
    layers,
    load_narrow,
    load_wide,
    output,
    second_layer,
)

_BATCH = 512
_FEATURES = SHAPES["facts"][0]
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


def new_learner(rng: np.random.Generator) -> Learner:
    """A learner with random weights."""
    learner = Learner(
        aligned_zeros(WEIGHTS),
        aligned_zeros(WEIGHTS),
        aligned_zeros(WEIGHTS),
        aligned_zeros(WEIGHTS),
        np.zeros(_FEATURES, np.bool_),
        aligned_zeros(WIDE),
        aligned_zeros(WIDE),
        aligned_zeros(WIDE),
    )
    network = layers(learner.weights)
    for name, spread in (("facts", 0.02), ("second", 0.1), ("output", 0.1)):
        shape = network[name].shape
        network[name][:] = rng.normal(0, spread, shape if name == "facts" else shape[1:])
    network["second_bias"][:] = 0.1
    learner.square[:] = 1e-2
    return learner


@inlined
def backpropagate(learner: Learner, example: Record) -> None:
    """Add the gradient of one example's loss to `learner.gradient`."""
    weights, gradient = learner.weights, learner.gradient
    units, unit_gradient = learner.units, learner.unit_gradient
    bucket = index(example.bucket)
    accumulator = accumulate(
        weights, load_wide(weights, FIRST_BIAS), example.features, example.size
    )
    hidden = second_layer(weights, bucket, accumulator, units)
    error = chance(output(weights, bucket, hidden)) - example.target

    gradient[OUTPUT_BIAS + bucket] += error
    at = OUTPUT + bucket * NARROW
    store(gradient, at, multiply_add(load_narrow(gradient, at), hidden, error))
    hidden_gradient = where_positive(
        hidden, multiply_add(load_narrow(learner.zeros, 0), load_narrow(weights, at), error)
    )
    at = SECOND_BIAS + bucket * NARROW
    store(gradient, at, add(load_narrow(gradient, at), hidden_gradient))

    store(unit_gradient, 0, load_wide(learner.zeros, 0))
    for block in range(0, WIDE, 64):
        for member in members(active_units(units, block)):
            unit = index(block + member)
            at = SECOND + (bucket * WIDE + unit) * NARROW
            unit_gradient[unit] = horizontal_sum(
                multiply(load_narrow(weights, at), hidden_gradient)
            )
            store(
                gradient, at, multiply_add(load_narrow(gradient, at), hidden_gradient, units[unit])
            )

    first = load_wide(unit_gradient, 0)
    store(gradient, FIRST_BIAS, add(load_wide(gradient, FIRST_BIAS), first))
    for i in range(example.size):
        feature = index(example.features[i])
        learner.touched[feature] = True
        store(gradient, feature * WIDE, add(load_wide(gradient, feature * WIDE), first))


@called
def _adam(learner: Learner, start: int, size: int, rate: Array) -> None:
    weights, gradient = learner.weights[start:], learner.gradient[start:]
    mean, square = learner.mean[start:], learner.square[start:]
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
    for start in range(0, len(order), _BATCH):
        for i in range(start, min(start + _BATCH, len(order))):
            backpropagate(learner, examples[order[i]])
        for feature in range(_FEATURES):
            if learner.touched[feature]:
                learner.touched[feature] = False
                _adam(learner, feature * WIDE, WIDE, np.float32(rate))
        _adam(learner, FIRST_BIAS, WEIGHTS - FIRST_BIAS, np.float32(rate))
