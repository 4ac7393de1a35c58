"""Without `trust`, no file that is loaded runs code."""

import os
import pickle
import shutil

import pytest
import sb3_contrib
import stable_baselines3
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

from helpers import DATA, make, refusal, succeeds
from solitario_agents import make_ppo
from solitario_env import (
    MaskInObservation,
    PolicyError,
    compare,
    diagnose,
    evaluate,
    load_policy,
    make_sb3_env,
    record,
)

pytestmark = pytest.mark.slow
BRIEF = {"n_steps": 8, "batch_size": 8}


class LeavesAMark:
    def __reduce__(self):
        return os.mkdir, ("mark",)


def own_network():
    class Mine(FlattenExtractor):
        pass

    return MaskablePPO(
        "MlpPolicy", make(), policy_kwargs={"features_extractor_class": Mine}, **BRIEF
    ).learn(8)


@pytest.mark.parametrize(
    "call",
    [
        lambda **trust: evaluate("mine.zip", 1, 0, **trust),
        lambda **trust: compare(["mine.zip"], 1, 0, **trust),
        lambda **trust: diagnose("mine.zip", 1, 0, **trust),
        lambda **trust: record("mine.zip", 0, **trust),
        lambda **trust: load_policy("mine.zip", **trust),
        lambda **trust: make_ppo(start="mine.zip", **trust),
    ],
    ids=["evaluate", "compare", "diagnose", "record", "load_policy", "make_ppo"],
)
def test_a_network_of_your_own_needs_trust(call, in_tmp):
    own_network().save("mine")
    with pytest.raises(ValueError, match="pass trust=True"):
        call()
    with pytest.raises(ValueError, match="True or False"):
        call(trust="no")
    assert call(trust=True)


@pytest.mark.parametrize(
    "line",
    [
        "eval mine.zip --games 1",
        "diagnose mine.zip --games 1",
        "watch mine.zip --ranks 2 --gif game.gif",
        "play --terminal --agent mine.zip",
    ],
)
def test_the_commands_take_trust(line, in_tmp):
    own_network().save("mine")
    assert "--trust" in refusal("solitario", *line.split())
    succeeds("solitario", *line.split(), "--trust")


def test_code_in_a_field_is_refused_or_never_read(in_tmp):
    model = MaskablePPO("MlpPolicy", make(), **BRIEF).learn(8)
    model.extra = LeavesAMark()
    model.save("unneeded")
    assert evaluate("unneeded.zip", 1, 0).games == 1
    model.policy_kwargs = {"net_arch": LeavesAMark()}
    model.save("needed")
    assert "mkdir" in refusal("solitario", "eval", "needed.zip")
    assert "--trust" in refusal("solitario-train", "ppo", "--start", "needed.zip")
    shutil.copytree(DATA / "format_1/ppo", "run")
    shutil.copy("needed.zip", "run/model.zip")
    assert "--trust" in refusal("solitario-train", "ppo", "--out", "run", "--resume")
    assert not (in_tmp / "mark").exists()


def test_a_neighbouring_file_runs_no_code_even_with_trust(in_tmp):
    MaskablePPO("MlpPolicy", VecNormalize(make_sb3_env(1)), **BRIEF).learn(8).save("model")
    (in_tmp / "vecnormalize.pkl").write_bytes(pickle.dumps(LeavesAMark()))
    with pytest.raises(PolicyError, match="trained under VecNormalize"):
        evaluate("model.zip", 1, 0, trust=True)
    assert not (in_tmp / "mark").exists()


@pytest.mark.parametrize(
    "name", ["A2C", "DQN", "PPO", "MaskablePPO", "QRDQN", "RecurrentPPO", "TRPO"]
)
def test_a_stock_policy_needs_no_trust(name, in_tmp):
    algorithm = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    small = {"buffer_size": 8} if "DQN" in name else {}
    for alias in (each for each in algorithm.policy_aliases if "Cnn" not in each):
        env = MaskInObservation(make()) if "Multi" in alias else make()
        own = {"activation_fn": torch.nn.GELU, "net_arch": [4]}
        (model := algorithm(alias, env, policy_kwargs=own, seed=0, **small)).save("model")
        assert record("model.zip", 0).history == record(model, 0).history
