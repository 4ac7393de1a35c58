import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import ClipReward
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from helpers import assert_same, make, pick, python
from solitario_env import make_sb3_env


def test_sb3s_checker_passes():
    with warnings.catch_warnings(action="error"):
        check_env(make(), skip_render_check=False)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize(
    "make_env",
    [
        make,
        lambda: DummyVecEnv([make] * 2),
        lambda: SubprocVecEnv([lambda: gymnasium.make("solitario_env:Solitario-v0")] * 2, "spawn"),
        lambda: make_sb3_env(2),
        lambda: VecMonitor(make_sb3_env(2)),
    ],
    ids=["plain", "dummy", "subprocess", "compiled", "monitored"],
)
@pytest.mark.slow
def test_maskable_ppo_learns_with_no_illegal_move(make_env):
    infos = []
    model = MaskablePPO("MlpPolicy", make_env(), n_steps=256, n_epochs=1, seed=0)
    before = model.policy.parameters_to_vector()
    model.learn(256, callback=lambda local, _: infos.extend(local["infos"]) or True)
    model.env.close()
    assert len(infos) >= 256
    assert not any(info["illegal"] for info in infos)
    assert not np.array_equal(model.policy.parameters_to_vector(), before)


@pytest.mark.parametrize("make_env", [make, lambda: make_sb3_env(2)])
@pytest.mark.parametrize(
    ("algorithm", "kwargs"), [(PPO, {"n_steps": 64}), (DQN, {"buffer_size": 500})]
)
def test_algorithms_without_masks_learn_while_masked_actions_are_ignored(
    algorithm, kwargs, make_env
):
    steps = []
    model = algorithm("MlpPolicy", make_env(), seed=0, **kwargs)
    before = model.policy.parameters_to_vector()
    model.learn(
        128, lambda now, _: steps.extend(zip(now["infos"], now["rewards"], strict=True)) or True
    )
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    assert {info["illegal"] for info, _ in steps} == {True, False}
    assert not any(reward for info, reward in steps if info["illegal"])


def test_the_adapter_equals_sb3s_own_vector_env():
    kwargs = {"ranks": 3, "max_episode_steps": 30, "render_mode": "ansi"}
    ours = make_sb3_env(3, seed=7, **kwargs)
    theirs = make_vec_env("Solitario-v0", 3, seed=7, env_kwargs=kwargs)
    assert_same(ours.reset(), theirs.reset())
    rng, endings = np.random.default_rng(0), set()
    for _ in range(300):
        assert_same(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        actions = pick(ours.action_masks(), rng)
        results = ours.step(actions), theirs.step(actions)
        for info in (*results[0][3], *results[1][3]):
            if info.get("episode", {}).pop("t", None):
                endings.add(info["TimeLimit.truncated"])
        assert_same(*results)
        assert_same(ours.reset_infos, theirs.reset_infos)
    assert endings == {True, False}


def test_sb3s_evaluation_finds_masks_and_statistics():
    env = make_sb3_env(4, seed=0)
    with warnings.catch_warnings(action="error"):
        mean, _ = evaluate_policy(MaskablePPO("MlpPolicy", env, seed=0), env, 8)
    assert 0 < mean < 1
    assert not env.has_attr("wings")
    assert env.get_attr("render_mode", [0, 2]) == [None, None]


def reset_with(options):
    def call(envs):
        envs.seed(0)
        envs.set_options(options)
        return envs.reset(), list(envs.reset_infos), envs.reset()

    return call


def set_and_get(envs):
    envs.set_attr("level", 1)
    envs.set_attr("level", 2, [1])
    return envs.get_attr("level"), envs.has_attr("level")


CONTRACT = {
    "options for some": reset_with([{}, {"deal": 7}, {}]),
    "options for all": reset_with({"deal": 7}),
    "reset": lambda envs: envs.env_method("reset"),
    "reset some": lambda envs: envs.env_method("reset", seed=4, indices=[2, 0]),
    "reset to a deal": lambda envs: envs.env_method("reset", options={"deal": 5}, indices=-1),
    "masks": lambda envs: envs.env_method("action_masks", indices=1),
    "render": lambda envs: (envs.env_method("render"), envs.render(), envs.get_images()),
    "methods": lambda envs: [method() for method in envs.get_attr("action_masks", [2, 1])],
    "spec": lambda envs: [(s.id, s.kwargs, s.max_episode_steps) for s in envs.get_attr("spec")],
    "spaces": lambda envs: (envs.get_attr("action_space"), envs.get_attr("observation_space", 0)),
    "metadata": lambda envs: (envs.metadata, envs.get_attr("metadata"), envs.render_mode),
    "games": lambda envs: [game.history for game in envs.get_attr("game")],
    "has_attr": lambda envs: [envs.has_attr(name) for name in ("reset", "game", "spec", "wings")],
    "set_attr": set_and_get,
    "wrappers": lambda envs: [envs.env_is_wrapped(each, [0]) for each in (Monitor, ClipReward)],
    "seed": lambda envs: (envs.seed(3), envs.reset()),
}


@pytest.mark.parametrize("call", CONTRACT.values(), ids=CONTRACT)
def test_the_adapter_keeps_the_contract_of_dummy_vec_env(call):
    kwargs = {"ranks": 5, "max_episode_steps": 4, "render_mode": "rgb_array"}
    seen = []
    for envs in make_sb3_env(3, **kwargs), DummyVecEnv([lambda: Monitor(make(**kwargs))] * 3):
        envs.seed(7), envs.reset(), envs.step(np.zeros(3, int))
        answer, steps = call(envs), [envs.step(np.zeros(3, int)) for _ in range(5)]
        for info in (info for step in steps for info in step[3]):
            info.get("episode", {}).pop("t", None)
        seen.append((answer, steps))
    assert_same(*seen)


def test_the_envs_own_settings_cannot_be_set_to_no_effect():
    with pytest.raises(AttributeError, match="give it to make_sb3_env"):
        make_sb3_env(2).set_attr("view", "open")
    with pytest.raises(AttributeError, match="set_deals"):
        make_sb3_env(2).set_attr("deals", [1])


@pytest.mark.parametrize("source", ["infos", "env_method"])
def test_no_later_step_touches_a_mask_that_is_still_held(source):
    envs, held = make_sb3_env(5, 0), []
    envs.reset()
    for step in range(30):
        infos = envs.step(pick(envs.action_masks(), np.random.default_rng(step)))[3]
        rows = [info["action_mask"] for info in infos]
        rows = rows if source == "infos" else envs.env_method("action_masks")
        assert np.array_equal(rows, envs.action_masks())
        if step % 3:
            held.append((mask := rows[3] if step % 2 else rows[3][:9], mask.copy()))
        del rows, infos
    assert all(np.array_equal(*pair) for pair in held)


def test_a_flag_that_is_set_on_a_mask_does_not_carry_over_to_later_steps():
    envs = make_sb3_env(2, 0)
    envs.reset()
    for _ in range(10):
        mask = envs.step(np.zeros(2, int))[3][0]["action_mask"]
        assert mask.flags.writeable
        mask.flags.writeable = False
        del mask


def test_env_method_calls_only_methods():
    with pytest.raises(TypeError, match="not callable"):
        make_sb3_env(2).env_method("render_mode")


@pytest.mark.slow
def test_workers_of_sb3_know_the_id_with_its_module():
    """As in a notebook, where a worker has no main script that would import the package."""
    printed = python("""
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv
print(make_vec_env("solitario_env:Solitario-v0", 1, vec_env_cls=SubprocVecEnv).reset().shape)
""")
    assert printed == "(1, 398)"
