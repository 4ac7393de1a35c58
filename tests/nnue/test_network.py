"""The compiled network and its gradient, against plain NumPy."""

import numba
import numpy as np
import pytest
from hypothesis import given

from helpers import games, reference, shipped_weights, wander
from solitario_agents.training.value import learner as learning
from solitario_agents.training.value.trainer import EXAMPLE
from solitario_env import Game, observe, sparse_features
from solitario_env.engine.pool import pack
from solitario_env.engine.position import load
from solitario_env.nnue.network import layers, log_odds, use_talon
from solitario_env.search.value_network import shipped_network


def described(game):
    features = sparse_features(observe(game)[None]).position_indices
    return features, int(np.searchsorted([4, 11, 21], len(game.table.stock)))


@numba.njit
def compiled(evaluator, deal):
    use_talon(evaluator, deal)
    return log_odds(evaluator, deal, load(deal.start))


@numba.njit
def backpropagate(learner, example):
    learning.backpropagate(learner, example)


@pytest.mark.slow
@given(games(), games())
def test_the_evaluator_equals_the_reference(game, earlier):
    evaluator, deal = shipped_network().evaluator(), pack(game.table, game.rules)
    compiled(evaluator, pack(earlier.table, earlier.rules))
    first, from_cache = compiled(evaluator, deal), compiled(evaluator, deal)
    assert first == from_cache
    quantised, exact = (reference(shipped_weights(x), *described(game)) for x in (True, False))
    assert first == pytest.approx(quantised, abs=1e-3)
    assert first == pytest.approx(exact, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("moves", "width"), [(0, 128), (45, 256), (90, 384)])
def test_the_gradient_equals_finite_differences(moves, width):
    rng, target = np.random.default_rng(moves), 0.8
    features, bucket = described(wander(Game(1), moves, 1))
    learner, example = learning.new_learner(rng, width), np.zeros(1, EXAMPLE)[0]
    example["target"], example["bucket"], example["size"] = target, bucket, len(features)
    example["features"][: len(features)] = features
    backpropagate(learner, example)

    def loss(weights):
        odds = reference(weights, features, bucket)
        return np.logaddexp(0, odds) - target * odds

    for name in layers(learner.weights):
        direction = np.zeros(len(learner.weights))
        layers(direction)[name][...] = rng.normal(size=layers(direction)[name].shape)
        slope = (
            loss(learner.weights + 1e-7 * direction) - loss(learner.weights - 1e-7 * direction)
        ) / 2e-7
        assert abs(slope) > 1e-5, name
        assert learner.gradient @ direction == pytest.approx(slope, rel=1e-3), name


def test_a_wider_learner_begins_with_the_values_of_its_start():
    learner, game = learning.new_learner(np.random.default_rng(0), 384), Game(1)
    learning.start_from(learner, shipped_weights())
    assert reference(learner.weights, *described(game)) == pytest.approx(
        reference(shipped_weights(), *described(game))
    )
