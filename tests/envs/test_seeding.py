import gymnasium
import numpy as np
import pytest

from helpers import make

makers = pytest.mark.parametrize(
    "make_env",
    [make, lambda: make(deals=range(1000)), lambda: gymnasium.make_vec("Solitario-v0", 3)],
    ids=["single", "pool", "vector"],
)


def deals(env, seed=None):
    return np.array([env.reset(seed=each)[1]["deal"] for each in (seed, None, None)]).tolist()


@makers
def test_an_assigned_generator_fixes_the_deals(make_env):
    first, second = make_env(), make_env()
    assert deals(first) != deals(second)
    first.np_random, second.np_random = np.random.default_rng(1), np.random.default_rng(1)
    played = deals(first)
    assert played == deals(second)
    assert played[0] != played[1]
    assert deals(first, 5) == deals(make_env(), 5)


@makers
def test_np_random_seed_replays_an_unseeded_env(make_env):
    env = make_env()
    played = deals(env)
    assert deals(make_env(), env.np_random_seed) == played
