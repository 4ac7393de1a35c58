import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from sb3_contrib import MaskablePPO

from helpers import DATA, VALIDATION, make, reference, refusal, script, succeeds
from released import FIRST_PPO
from solitario_agents import make_ppo
from solitario_agents.training.command import run_folder
from solitario_agents.training.settings import ValueSettings
from solitario_agents.training.value.learner import fit, new_learner
from solitario_agents.training.value.trainer import play_games
from solitario_env import (
    Game,
    Move,
    Rules,
    States,
    evaluate,
    exact_action_values,
    load_policy,
    load_value,
)
from solitario_env.engine.pool import pack, unpack
from solitario_env.engine.states import deals_of
from solitario_env.nnue.network import VALUE_WEIGHTS, layers
from solitario_env.nnue.weight_files import read_weights
from solitario_env.search.value_network import ValueNetwork

pytestmark = pytest.mark.slow

SMALL = ("--ranks", 5, "--work-piles", 2, "--eval-games", 20)
SMALL_GAME = {"ranks": 5, "work_piles": 2}


def done(folder):
    return read_weights(folder / "model.safetensors")[1]["done"]


def played(policy):
    return evaluate(policy, 100, VALIDATION, **SMALL_GAME).results[["score", "steps"]].tolist()


def test_ppo_trains_every_layer_saves_and_reports(in_tmp):
    report = succeeds("solitario-train", "ppo", "--steps", 16_000, "--width", 8, *SMALL)
    assert all(word in report for word in ("validation deals", "greedy", "random"))
    run = in_tmp / "runs" / "ppo-1"
    assert Image.open(run / "curve.png").size == (840, 480)
    tensors, header = read_weights(run / "model.safetensors")
    assert {"features", "checksum"} <= header.keys()
    for name, untrained in make_ppo(width=8).policy.network.layers.state_dict().items():
        # Softmax ignores what is added to every rating.
        assert name == "rating.bias" or not np.array_equal(tensors[name], untrained.half()), name
    by_torch, by_numpy = played(MaskablePPO.load(run / "model.zip")), played(run)
    assert (
        sum(a == b for a, b in zip(by_torch, by_numpy, strict=True)) > 80
    )  # Ties may round apart.
    assert "trained for Rules(ranks=5" in str(evaluate(run / "model.zip", 1, 0, ranks=10))


def test_fitting_moves_the_value_network_to_its_targets():
    rng = np.random.default_rng(0)
    learner = new_learner(rng, 128)
    settings = ValueSettings(ranks=5, work_piles=2, positions=50, trace=1.0)
    network = ValueNetwork(layers(learner.weights), settings.variant)
    deals = deals_of(States(range(200), settings.variant.rules, allow_repeats=True))
    examples = play_games(network, deals, settings).examples
    assert set(examples["target"]) == {0, 1}

    def error():
        estimates = [
            reference(learner.weights, e["features"][: e["size"]], e["bucket"])
            for e in examples[:50]
        ]
        return np.abs(1 / (1 + np.exp(-np.array(estimates))) - examples["target"][:50]).mean()

    before = error()
    for _ in range(30):
        fit(learner, examples, rng.permutation(len(examples)), 2e-3)
    assert error() < before / 2


def test_value_resumes(in_tmp):
    succeeds("solitario-train", "value", "--games", 1, "--out", "run", *SMALL)
    untrained = played("run")
    succeeds("solitario-train", "value", "--games", 3000, "--out", "run", "--resume", *SMALL[-2:])
    assert done(in_tmp / "run") == 3000
    assert played("run") != untrained
    with pytest.raises(ValueError, match="is a checkpoint"):
        load_policy("run/checkpoint.safetensors")


def test_runs_that_start_together_get_their_own_folders(in_tmp):
    def claim(_):
        with run_folder("ppo", None, resume=False, overwrite=False) as folder:
            everyone.wait(30)
            return folder.name

    everyone = threading.Barrier(8)
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(claim, range(8))) == [f"ppo-{n}" for n in range(1, 9)]


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_folder_in_use_is_refused(in_tmp, flag):
    with run_folder("value", in_tmp / "run", resume=False, overwrite=False) as folder:
        (folder / "checkpoint.safetensors").touch()
        assert "another command" in refusal("solitario-train", "value", "--out", "run", flag)


def test_a_run_is_never_overwritten_unasked(in_tmp):
    train = ("solitario-train", "value", "--games", 1, *SMALL)
    succeeds(*train)
    before = {path: path.read_bytes() for path in in_tmp.glob("runs/value-1/*")}
    succeeds(*train, "--seed", 1)
    assert "already holds a run" in refusal(*train, "--out", "runs/value-1")
    assert "no ppo run" in refusal("solitario-train", "ppo", "--out", "runs/value-1", "--resume")
    assert "cannot change" in refusal(*train, "--out", "runs/value-1", "--resume", "--seed", 2)
    assert "ranks" in refusal(*train, "--out", "runs/value-1", "--overwrite", "--ranks", 11)
    assert before == {path: path.read_bytes() for path in in_tmp.glob("runs/value-1/*")}
    assert sorted(path.name for path in in_tmp.glob("runs/*")) == ["value-1", "value-2"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_loses_nothing(in_tmp, stop):
    train = ["ppo", "--out", "run", "--width", "8", "--eval-games", "5"]
    with subprocess.Popen([script("solitario-train"), *train], stderr=subprocess.PIPE) as process:
        while not (in_tmp / "run/model.safetensors").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(stop)
        assert b"To go on, add --resume" in process.stderr.read()
    assert process.returncode == 128 + stop
    stopped_at = done(in_tmp / "run")
    assert stopped_at > 0
    succeeds("solitario-train", *train, "--resume", "--steps", stopped_at + 1)
    assert MaskablePPO.load("run/model.zip").num_timesteps == done(in_tmp / "run") > stopped_at


def test_the_first_ppo_picks_the_same_actions_as_its_torch_original():
    original, shipped, env = (
        MaskablePPO.load(DATA / "ppo_original.zip"),
        load_policy(FIRST_PPO),
        make(),
    )
    assert original.num_timesteps == read_weights(FIRST_PPO)[1]["done"]
    picked = set()
    for deal in range(20):
        (observation, info), over = env.reset(seed=deal), False
        while not over:
            mask = info["action_mask"].astype(bool)
            (action,) = shipped(observation[None], mask[None])
            tensor = original.policy.obs_to_tensor(observation)[0]
            chances = original.policy.get_distribution(tensor, mask).distribution.probs[0]
            assert chances[action] > chances.max() - 1e-5  # Two empty piles tie, up to rounding.
            observation, _, over, _, info = env.step(action)
            picked.add(int(action))
    assert len(picked) > 18


def test_exact_targets_are_the_values_of_drawing():
    settings, changed = ValueSettings(exact=4), 0
    for number in range(30):
        plain, exact = (
            play_games(load_value("master"), deals_of(States(number)), each).examples
            for each in (ValueSettings(), settings)
        )
        if not np.array_equal(plain["target"], exact["target"]):
            changed, deal = changed + 1, pack(Game(number).table, Rules())
            for example in exact[-4:]:
                deal["start"] = example["position"]
                value = exact_action_values(Game(unpack(deal)))[Move.parse("sw")]
                assert example["target"] == pytest.approx(float(value))
            assert exact["target"][-5] == pytest.approx(exact["target"][-4], abs=1e-6)
    assert changed > 3


def test_a_wider_value_run_starts_from_a_file_resumes_and_plays(in_tmp):
    run = ("solitario-train", "value", "--out", "run", "--eval-games", 1)
    succeeds(*run, "--games", 16, "--width", 384, "--exact", 3, "--start", VALUE_WEIGHTS)
    succeeds(*run, "--games", 32, "--resume")
    tensors, start = (
        read_weights(in_tmp / "run/model.safetensors")[0],
        read_weights(VALUE_WEIGHTS)[0],
    )
    assert tensors["first_bias"].shape == (384,)
    np.testing.assert_allclose(tensors["facts"][:, :256], start["facts"], atol=0.02)


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (("--width", 200), "multiple of 128"),
        (("--exact", 30), "exact"),
        (("--start", "nothing"), "no file"),
        (("--start", DATA / "format_1/ppo/model.safetensors"), "of a value run"),
        (("--start", VALUE_WEIGHTS), "at least that --width"),
    ],
)
def test_a_bad_setting_of_a_value_run_is_named(flags, why, in_tmp):
    assert why in refusal("solitario-train", "value", *flags)
    assert not list(in_tmp.glob("runs/*"))
