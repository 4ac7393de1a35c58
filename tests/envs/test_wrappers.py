import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from helpers import assert_same, make, pick
from solitario_env import MaskInObservation


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_a_single_env_shows_its_mask():
    env = MaskInObservation(make())
    check_env(env, skip_render_check=True)
    env.reset(seed=3)
    observation, *_, info = env.step(0)
    assert_same(observation["mask"], info["action_mask"])


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_a_vector_env_equals_wrapped_single_envs(mode):
    limit, rng = {"max_episode_steps": 5}, np.random.default_rng(0)
    ours = MaskInObservation(gymnasium.make_vec("Solitario-v0", 3, autoreset_mode=mode, **limit))
    theirs = gymnasium.make_vec(
        "Solitario-v0", 3, "sync", {"autoreset_mode": mode}, [MaskInObservation], **limit
    )
    assert ours.observation_space == theirs.observation_space
    observations = ours.reset(seed=1)[0]
    assert_same(observations, theirs.reset(seed=1)[0])
    for _ in range(12):
        actions = pick(observations["mask"], rng)
        (observations, *_, ended, infos), expected = ours.step(actions), theirs.step(actions)
        assert_same(observations, expected[0])
        for row in np.flatnonzero(infos.get("_final_obs", ())):
            assert_same(infos["final_obs"][row], expected[4]["final_obs"][row])
        if mode.value == "Disabled":
            again = ended | [True, False, False]
            observations = ours.reset(options={"reset_mask": again})[0]
            assert_same(observations, theirs.reset(options={"reset_mask": again})[0])
