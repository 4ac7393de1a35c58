import os
import signal
import subprocess
import time

import pytest
from PIL import Image
from sb3_contrib import MaskablePPO

from helpers import DATA, VALIDATION, make, refusal, script, succeeds
from solitario_agents.shipped import PPO_WEIGHTS
from solitario_env import Rules, evaluate, load_policy
from solitario_env.nnue.weight_files import read_weights

SMALL = ("--ranks", 5, "--work-piles", 2, "--eval-games", 20)
SMALL_GAME = {"ranks": 5, "work_piles": 2}


def done(folder):
    return read_weights(folder / "model.safetensors")[1]["done"]


def wins(policy):
    return evaluate(policy, 400, VALIDATION, **SMALL_GAME).win_rate


def test_ppo_learns_saves_and_reports(in_tmp):
    report = succeeds("solitario-train", "ppo", "--steps", 100_000, "--width", 32, *SMALL)
    assert all(word in report for word in ("validation deals", "greedy", "random"))
    run = in_tmp / "runs" / "ppo-1"
    assert Image.open(run / "curve.png").size == (840, 480)
    assert wins(MaskablePPO.load(run / "model.zip")) == pytest.approx(wins(run), abs=0.01)
    assert wins(run) > wins("random") + 0.1
    with pytest.raises(ValueError, match=r"trained for Rules\(ranks=5"):
        load_policy(run / "model.zip", Rules())


def test_value_learns_and_resumes(in_tmp):
    succeeds("solitario-train", "value", "--games", 1, "--out", "run", *SMALL)
    untrained = wins("run")
    succeeds("solitario-train", "value", "--games", 12_000, "--out", "run", "--resume")
    assert done(in_tmp / "run") == 12_000
    assert wins("run") > max(untrained, wins("greedy") + 0.05)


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
def test_ctrl_c_loses_nothing(in_tmp):
    train = ["ppo", "--out", "run", "--width", "8", "--eval-games", "5"]
    with subprocess.Popen([script("solitario-train"), *train], stderr=subprocess.PIPE) as process:
        while not (in_tmp / "run/model.safetensors").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert b"To go on, add --resume" in process.stderr.read()
    assert process.returncode == 130
    stopped_at = done(in_tmp / "run")
    assert stopped_at > 0
    succeeds("solitario-train", *train, "--resume", "--steps", stopped_at + 1)
    assert MaskablePPO.load("run/model.zip").num_timesteps == done(in_tmp / "run") > stopped_at


def test_the_shipped_ppo_picks_the_same_actions_as_its_torch_original():
    original, shipped, env = MaskablePPO.load(DATA / "ppo_original.zip"), load_policy("ppo"), make()
    assert original.num_timesteps == read_weights(PPO_WEIGHTS)[1]["done"]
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
