"""The JAX env under JAX's other transformations and settings, and on other devices."""

import os
import re

import jax
import numpy as np
import pytest

from helpers import python
from solitario_env import make_jax_env

pytestmark = pytest.mark.slow
KEYS = jax.random.split(jax.random.key(0), 8)


def test_it_runs_on_several_devices_as_on_one():
    flags = os.environ["XLA_FLAGS"] + " --xla_force_host_platform_device_count=4"
    code = """
import jax, numpy as np, solitario_env
from jax.sharding import AxisType, PartitionSpec as P
env = solitario_env.make_jax_env(autoreset=True, ranks=3, observation="cards")
def play(keys):
    def step(states, _):
        states = jax.vmap(env.step)(states, states.legal_action_mask.argmax(1))
        return states, states.rewards
    return jax.lax.scan(step, jax.vmap(env.init)(keys), length=40)[1].sum(0)
keys = jax.random.split(jax.random.key(0), 8)
mesh = jax.make_mesh((4,), ("games",), axis_types=(AxisType.Auto,))
spread = jax.jit(jax.shard_map(play, mesh=mesh, in_specs=P("games"), out_specs=P("games")))(keys)
print(len(spread.devices()), spread.min() > 0, np.array_equal(spread, jax.jit(play)(keys)))
"""
    assert python(code, env=os.environ | {"XLA_FLAGS": flags}) == "4 True True"


def test_the_last_observation_outlasts_a_reset_and_states_can_be_donated():
    game = {"max_episode_steps": 2, "observation": "cards"}  # That compiles fastest.
    plain, resetting = (
        make_jax_env(**game),
        make_jax_env(**game, autoreset=True, final_observation=True),
    )
    step, states = jax.jit(resetting.step, donate_argnums=0), [resetting.init(KEYS[0])]
    expected = jax.jit(plain.init)(KEYS[0])
    assert expected.final_observation is None
    for is_last in (False, True):
        states, expected = [step(states[0], 0)], jax.jit(plain.step)(expected, 0)
        assert np.array_equal(states[0].final_observation, plain.observe(expected))
        assert np.array_equal(states[0].observation, expected.observation) != is_last


def test_it_is_exported_under_strict_promotion_and_read_back():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        env = make_jax_env(autoreset=True, deals=[1, 2])
        states, actions = jax.jit(jax.vmap(env.init))(KEYS), np.zeros(8, np.int32)
        jax.eval_shape(jax.vmap(env.shuffled), env.from_starts(range(8)), KEYS)
        step = jax.jit(lambda env, states, actions: jax.vmap(env.step)(states, actions))
        stored = jax.export.export(step)(env, states, actions).serialize()
    after = jax.export.deserialize(stored).call(env, states, actions)
    assert np.all(after.observation[:, 124] * 40 == 34)  # One card has been drawn.


def test_only_a_cpu_gets_the_loop_and_the_divisions():
    env = make_jax_env(autoreset=True, reward="win")
    states = jax.eval_shape(jax.vmap(env.init), KEYS)

    def found(platform):
        lowered = jax.jit(jax.vmap(env.step)).trace(states, np.zeros(8, np.int32))
        text = lowered.lower(lowering_platforms=(platform,)).as_text()
        return "stablehlo.while" in text, bool(re.search(r"stablehlo.divide.*f32", text))

    assert (found("cpu"), found("cuda")) == ((True, True), (False, False))
