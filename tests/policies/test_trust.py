"""Without `trust`, no file that is loaded runs code."""

import abc
import io
import os
import pickle
import shutil
from unittest import mock

import gymnasium
import numpy as np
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
from solitario_env.policies.safe_pickles import SafeUnpickler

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


def test_a_file_that_exists_comes_before_a_python_file(in_tmp):
    (in_tmp / "m.py").write_text("import os\nos.mkdir('mark')")
    MaskablePPO("MlpPolicy", make(), **BRIEF).save("m.py:a.zip")
    assert evaluate("m.py:a.zip", 1, 0).games == 1
    assert not (in_tmp / "mark").exists()


class Reduced:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize(
    "data",
    [
        # The class Box, and then a state that sets its attribute `mark`.
        b"\x80\x02cgymnasium.spaces.box\nBox\nN}Vmark\nK\x01s\x86b.",
        b"\x80\x02cnumpy._core.numeric\n_frombuffer\n}Vmark\nK\x01sb.",
        pickle.dumps(np.array([None])),
        pickle.dumps(np.zeros(1, [("a", "O")])),
        pickle.dumps(Reduced(np.ndarray, ((1,), "O", bytes(8)))),
        pickle.dumps(Reduced(np.dtype, ("f8", False, True), (3, "<", *[None] * 3, -1, -1, 63))),
        pickle.dumps(Reduced(abc.ABCMeta, ("Made", (), {}))),
    ],
)
def test_a_pickle_changes_no_class_and_makes_no_array_of_objects(data):
    with pytest.raises((PermissionError, TypeError)):
        SafeUnpickler(io.BytesIO(data)).load()
    assert not hasattr(gymnasium.spaces.Box, "mark")


def test_the_names_of_numpy_1_and_all_stock_parts_of_torch_need_no_trust():
    for protocol in (3, 5):
        data = pickle.dumps([np.arange(3.0), np.float32(2)], protocol)
        old = data.replace(b"numpy._core", b"numpy.core") if protocol == 3 else data
        array, number = SafeUnpickler(io.BytesIO(old)).load()
        assert (array.tolist(), number) == ([0, 1, 2], 2)
    parts = [torch.optim.Rprop, torch.optim.ASGD, torch.nn.Hardsigmoid, torch.nn.Tanhshrink]
    assert SafeUnpickler(io.BytesIO(pickle.dumps(parts))).load() == parts


@pytest.mark.parametrize(("name", "env"), [("PPO", "CartPole-v1"), ("SAC", "Pendulum-v1")])
def test_a_model_of_another_env_is_called_that(name, env, in_tmp):
    (model := getattr(stable_baselines3, name)("MlpPolicy", env)).save("model")
    for policy in (model, "model.zip"):
        for named in ({}, {"ranks": 10, "work_piles": 4}):
            with pytest.raises(ValueError, match="for another env than Solitario"):
                evaluate(policy, 1, **named)


def test_the_true_cause_is_named_for_a_file_that_is_no_model(in_tmp, monkeypatch):
    shutil.copytree(DATA / "format_1/ppo", "run")
    shutil.make_archive("zipped", "zip", ".", "run")
    assert "zipped run folder" in refusal("solitario", "eval", "zipped.zip")
    shutil.unpack_archive("run/model.zip", "model")
    shutil.make_archive("repacked", "zip", ".", "model")
    assert "unpacked and zipped again" in refusal("solitario", "eval", "repacked.zip")
    with mock.patch("pathlib.Path.open", side_effect=PermissionError(13, "Permission denied")):
        for name in ("run/model.zip", "run/model.safetensors"):
            with pytest.raises(ValueError, match=r"cannot read .*: Permission denied"):
                load_policy(name)
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1"))
    assert "install torch 2.10" in refusal("solitario", "eval", "run/model.zip")
