import warnings

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from helpers import assert_same, make, pick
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
def test_algorithms_without_masks_run(algorithm, kwargs, make_env):
    model = algorithm("MlpPolicy", make_env(), seed=0, **kwargs).learn(128)
    env = make()
    action, _ = model.predict(env.reset(seed=0)[0])
    assert env.step(action)[-1]["deal"] == 0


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
    assert endings == {True, False}


def test_sb3s_evaluation_finds_masks_and_statistics():
    env = make_sb3_env(4, seed=0)
    with warnings.catch_warnings(action="error"):
        mean, _ = evaluate_policy(MaskablePPO("MlpPolicy", env, seed=0), env, 8)
    assert 0 < mean < 1
    assert not env.has_attr("wings")
    assert env.get_attr("render_mode", [0, 2]) == [None, None]
