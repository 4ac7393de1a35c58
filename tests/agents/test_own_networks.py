"""`make_ppo` with the user's own network, and with its departures switched off."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack

from helpers import VALIDATION, succeeds
from solitario_agents import make_ppo
from solitario_env import diagnose, evaluate, load_policy, make_sb3_env, record

pytestmark = pytest.mark.slow
BRIEF = {"n_steps": 16, "batch_size": 32}
SWITCHES = ("win_bonus", "two_lambdas", "skip_forced", "grow_batches", "fade_entropy")


class Narrow(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 7)
        self.layer = torch.nn.Linear(int(np.prod(space.shape)), 7)

    def forward(self, observations):
        return self.layer(observations.flatten(1))


class Mine(MaskableActorCriticPolicy):
    pass


NETWORKS = {
    "ours": {"width": 8},
    "a name": {"policy": "MlpPolicy"},
    "a class": {"policy": Mine},
    "an extractor": {"policy_kwargs": {"features_extractor_class": Narrow}},
}


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


@pytest.mark.parametrize("observation", ["full", "cards"])
@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_learns_and_is_rated_by_its_path(network, observation, in_tmp):
    model = make_ppo(make_sb3_env(4, observation=observation), **BRIEF | NETWORKS[network])
    before = weights(model)
    model.learn(128).save("mine")
    assert not torch.equal(weights(model), before)
    assert isinstance(model.policy, Mine) == (network == "a class")
    assert isinstance(model.policy.features_extractor, Narrow) == (network == "an extractor")
    trust = network in ("a class", "an extractor")  # The file then names code of the user's.
    live, saved = (evaluate(each, 5, 0, trust=trust) for each in (model, "mine.zip"))
    assert np.array_equal(live.results, saved.results)
    assert record("mine.zip", 2, trust=trust).score == live.results["score"][2]
    assert diagnose("mine.zip", 5, 0, trust=trust).win_rate == live.win_rate
    assert torch.equal(weights(MaskablePPO.load("mine")), weights(model))


def test_stacked_frames_need_a_network_of_your_own():
    envs = VecFrameStack(make_sb3_env(4, view="table"), 3)
    with pytest.raises(ValueError, match='policy="MlpPolicy"'):
        make_ppo(envs)
    result = evaluate(make_ppo(envs, policy="MlpPolicy", **BRIEF).learn(64), 3, 0)
    assert "the table view" in str(result)


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_changes_the_training(switch):
    on, off = (
        make_ppo(ranks=3, width=8, n_steps=4, **{switch: value}).learn(3 * 2048)
        for value in (True, False)
    )
    assert not torch.equal(weights(on), weights(off))


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"policy": "Cnn"}, "policy must be"),
        ({"win_bonus": "no"}, "win_bonus"),
        ({"policy": "MlpPolicy", "width": 8}, "size yours"),
    ],
)
def test_a_bad_setting_is_named(settings, why):
    with pytest.raises(ValueError, match=why):
        make_ppo(**settings)


def test_the_table_view_trains_and_its_weights_play_as_its_model(in_tmp):
    """With the covered waste taken for stock, it won one game in a thousand."""
    flags = "--view", "table", "--steps", 250_000, "--eval-games", 1, "--out", "run"
    succeeds("solitario-train", "ppo", *flags)
    by_numpy, by_torch = (evaluate(each, 200, VALIDATION) for each in ("run", "run/model.zip"))
    assert by_numpy.win_rate > 0.06
    assert np.mean(by_numpy.results["steps"] == by_torch.results["steps"]) > 0.8
    assert load_policy("run").trained_for.view == "table"
