"""Fitting the value network to examples: cross-entropy, back-propagation and Adam."""

import math
from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import index, lowest
from solitario_env.engine.compiling import called, inlined, kernel
from solitario_env.engine.float_lanes import add, add_scaled, multiply, put, total, where_positive
from solitario_env.engine.layout import Array, Record
from solitario_env.engine.value.network import (
    FIRST_BIAS,
    NARROW,
    OUTPUT,
    OUTPUT_BIAS,
    SECOND,
    SECOND_BIAS,
    WEIGHTS,
    WIDE,
    active_units,
    add_facts,
    aligned_zeros,
    layers,
    narrow,
    output,
    second_layer,
    wide,
)
from solitario_env.engine.value.rows import FEATURES

_BATCH = 512
_ONE, _MOMENTUM, _MEMORY, _FLOOR = map(np.float32, (1, 0.9, 0.995, 1e-8))
_TINY = np.float32(1e-18)


class Learner(NamedTuple):
    """The weights, Adam's two averages, and working memory."""

    weights: Array
    mean: Array
    square: Array
    gradient: Array
    touched: Array  # the facts that occur in this batch
    units: Array
    blame: Array  # the gradient at the first layer's sums
    zeros: Array


def new_learner(rng: np.random.Generator) -> Learner:
    """A learner with random weights."""
    learner = Learner(
        aligned_zeros(WEIGHTS),
        aligned_zeros(WEIGHTS),
        aligned_zeros(WEIGHTS),
        aligned_zeros(WEIGHTS),
        np.zeros(FEATURES, np.bool_),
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
def _back_propagate(learner: Learner, example: Record) -> None:
    weights, gradient, units, blame = (
        learner.weights,
        learner.gradient,
        learner.units,
        learner.blame,
    )
    stage = index(example.stage)
    sums = add_facts(weights, wide(weights, FIRST_BIAS), example.facts, example.size)
    inner = second_layer(weights, stage, sums, units)
    error = 1 / (1 + math.exp(-output(weights, stage, inner))) - example.target

    gradient[OUTPUT_BIAS + stage] += error
    at = OUTPUT + stage * NARROW
    put(gradient, at, add_scaled(narrow(gradient, at), inner, error))
    back = where_positive(inner, add_scaled(narrow(learner.zeros, 0), narrow(weights, at), error))
    at = SECOND_BIAS + stage * NARROW
    put(gradient, at, add(narrow(gradient, at), back))

    put(blame, 0, wide(learner.zeros, 0))
    for block in range(0, WIDE, 64):
        firing = active_units(units, block)
        while firing:
            unit = index(block + lowest(firing))
            firing &= firing - 1
            at = SECOND + (stage * WIDE + unit) * NARROW
            blame[unit] = total(multiply(narrow(weights, at), back))
            put(gradient, at, add_scaled(narrow(gradient, at), back, units[unit]))

    first = wide(blame, 0)
    put(gradient, FIRST_BIAS, add(wide(gradient, FIRST_BIAS), first))
    for i in range(example.size):
        fact = index(example.facts[i])
        learner.touched[fact] = True
        put(gradient, fact * WIDE, add(wide(gradient, fact * WIDE), first))


@called
def _adam(learner: Learner, start: int, size: int, rate: Array) -> None:
    weights, gradient = learner.weights[start:], learner.gradient[start:]
    mean, square = learner.mean[start:], learner.square[start:]
    for i in range(size):
        # _TINY keeps an idle weight's averages from fading into slow subnormal numbers.
        slope = gradient[i] + _TINY
        mean[i] = _MOMENTUM * mean[i] + (_ONE - _MOMENTUM) * slope
        square[i] = _MEMORY * square[i] + (_ONE - _MEMORY) * (slope * slope + _FLOOR)
        weights[i] -= rate * mean[i] / np.sqrt(square[i])
        gradient[i] = 0


@kernel
def fit(learner: Learner, examples: Array, order: Array, rate: float) -> None:
    """Take Adam's steps through `examples[order]`. Facts that a batch lacks are left alone."""
    for start in range(0, len(order), _BATCH):
        for i in range(start, min(start + _BATCH, len(order))):
            _back_propagate(learner, examples[order[i]])
        for fact in range(FEATURES):
            if learner.touched[fact]:
                learner.touched[fact] = False
                _adam(learner, fact * WIDE, WIDE, np.float32(rate))
        _adam(learner, FIRST_BIAS, WEIGHTS - FIRST_BIAS, np.float32(rate))
