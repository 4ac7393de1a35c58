"""A `Run` of the user's own algorithm is a run like ours."""

import contextlib
import csv
import importlib
import json
import random
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from helpers import command, refusal, succeeds
from solitario_env import Rules, Run, compare, evaluate, load_policy, make_sb3_env, record

G = {"ranks": 4, "work_piles": 2}
pytestmark = pytest.mark.usefixtures("in_tmp")


@dataclass
class Shifted:
    """A policy that differs with its shift."""

    shift: int

    def __call__(self, _, masks):
        return (masks * (1 + (np.arange(22) * 5 + self.shift) % 22)).argmax(1)


def train(seed, stop_at=None, folder="mine", **how):
    with Run(folder, seed=seed, steps=30, eval_games=5, **G | how) as run:
        for done in (10, 20, 30):
            run.log(done, policy := Shifted(7 * (seed or 0) + done // 10), loss=1 / done)
            if done == stop_at:
                raise KeyboardInterrupt
            run.save(policy)


def rows(folder):
    with Path(folder, "metrics.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_its_seeds_are_a_sweep_with_a_curve_and_a_game():
    for seed in range(3):
        train(
            np.int64(seed), settings={"rate": np.float32(0.5), "data": Path("a"), "sizes": (1, 2)}
        )
    found = compare(["mine", "greedy"], 5, deals="validation", trust=True)
    rates = [
        evaluate(Shifted(7 * seed + 3), 5, deals="validation", **G).win_rate for seed in range(3)
    ]
    assert found.to_dataframe()["run_win_rates"]["mine"] == rates
    assert [
        float(rows(f"mine/seed-{seed}")[-1]["validation_win_rate"]) for seed in range(3)
    ] == rates
    assert found.plot().axes[0].lines[0].get_xdata().tolist() == [10, 20, 30]
    assert [row["loss"] for row in rows("mine/seed-0")] == ["0.1", "0.05", "0.0333333"]
    assert record("mine/seed-1", 0, trust=True).rules == Rules(4, 2)
    assert "--trust" in refusal("solitario", "eval", "mine")
    assert "no ppo run" in refusal("solitario-train", "ppo", "--out", "mine", "--resume")


def test_a_stopped_run_keeps_its_rows_and_its_last_saved_policy(capsys):
    train(0)
    for seed, stop_at in ((1, 30), (2, 10)):
        with pytest.raises(KeyboardInterrupt):
            train(seed, stop_at)
    assert "seed-1 is unfinished, at 20 of 30 steps" in capsys.readouterr().err
    assert [row["steps"] for row in rows("mine/seed-1")] == ["10", "20", "30"]
    assert load_policy("mine/seed-1", trust=True).policy.shift == 9
    text = str(compare(["mine"], 5, trust=True))
    assert "seed-1 is unfinished, at 20 of 30" in text
    assert "seed-2 is unfinished, at 0 of 30" in text


@pytest.mark.parametrize(
    ("how", "why"),
    [
        ({"seed": 0}, "overwrite=True"),
        ({"seed": 1, "settings": {"rate": 2}}, "other settings"),
        ({"seed": 1, "ranks": 5}, "other settings"),
        ({"seed": None}, "holds a sweep"),
        ({"seed": 0, "folder": "mine/seed-0", "overwrite": True}, "single run"),
    ],
)
def test_an_existing_run_is_never_replaced_unasked(how, why):
    train(0)
    before = contents()
    with pytest.raises(FileExistsError, match=why):
        train(**how)
    assert contents() == before


def test_overwriting_with_new_settings_never_pools_the_old_seeds():
    train(0), train(1)
    Path("mine/seed-0/notes.txt").touch()
    train(0, overwrite=True, settings={"rate": 2})
    assert "seed-1 has rate None, where the sweep has 2" in str(compare(["mine"], 5, trust=True))
    assert Path("mine/seed-0/notes.txt").exists()


@pytest.mark.filterwarnings("error")
def test_a_figure_may_be_a_tensor_or_a_number_of_numpy():
    with Run("mine", steps=1) as run:
        run.log(1, loss=torch.ones((), requires_grad=True) / 4, count=np.int64(12345678), flag=True)
    (row,) = csv.DictReader(Path("mine/metrics.csv").read_text().splitlines())
    assert (row["loss"], row["count"], row["flag"]) == ("0.25", "12345678", "1")


def test_one_run_has_one_writer():
    with Run("mine", seed=0, steps=30, **G), pytest.raises(BlockingIOError):
        train(0, overwrite=True)


@pytest.mark.slow
def test_several_processes_write_the_seeds_of_one_sweep():
    code = """
import sys, solitario_env
for seed in range(int(sys.argv[1]), 60, 3):
    with solitario_env.Run("mine", seed=seed, steps=1) as run:
        run.log(1, loss=0)
"""
    processes = [subprocess.Popen([sys.executable, "-c", code, first]) for first in "012"]
    assert [process.wait() for process in processes] == [0] * 3
    assert json.loads(Path("mine/settings.json").read_text())["seeds"] == list(range(60))


@pytest.mark.slow
def test_an_sb3_model_is_saved_as_its_zip_with_its_statistics():
    model = MaskablePPO("MlpPolicy", VecNormalize(make_sb3_env(2, **G)), n_steps=32)
    with Run("mine", steps=64, eval_games=20) as run:
        run.save(Shifted(0))
        logged = run.log(64, model.learn(64))
        run.save(model)
    assert not Path("mine/model.pkl").exists()
    result = evaluate("mine", 20, deals="validation")
    assert np.array_equal(result.results, evaluate(model, 20, deals="validation").results)
    assert (result.win_rate, result.notes) == (logged, ())


def test_a_saved_policy_keeps_its_observation_and_its_need_for_a_wrapper():
    def by_cards(observations, masks):
        assert observations.shape[1:] == (40, 4)
        return masks.argmax(1)

    with Run("cards", steps=1, observation="cards") as run:
        run.save(by_cards, 1)
    assert "greedy" in str(compare(["cards", "greedy"], 2, trust=True))
    lock = threading.Lock()  # No pickle can hold it.
    train(None, wrapper=lambda env: lock and env)
    with pytest.raises(ValueError, match="wrapper="):
        evaluate("mine", 1, trust=True)


def test_a_policy_is_saved_with_the_state_of_its_module(monkeypatch):
    Path("learner.py").write_text(
        "import numpy as np\nW = np.zeros(22)\ndef act(_, mask): return (mask * (W + 1)).argmax(1)"
    )
    monkeypatch.syspath_prepend(".")
    (learner := importlib.import_module("learner")).W[:] = np.arange(22)
    with Run("mine", steps=1, **G) as run:
        run.save(learner.act, 1)
    expected = evaluate(learner.act, 20, **G).results
    del sys.modules["learner"]
    assert np.array_equal(evaluate("mine", 20, trust=True).results, expected)


def test_saving_deletes_no_file_of_the_users():
    with Run("mine", steps=1) as run:
        (run.folder / "model.safetensors").write_text("mine")
        run.save(Shifted(0), 1)
    assert Path("mine/model.old-1.safetensors").read_text() == "mine"


def test_a_new_figure_adds_a_column_and_the_users_own_log_is_kept():
    Path("mine").mkdir()
    Path("mine/metrics.csv").write_text("mine")
    with Run("mine", steps=3) as run:
        run.log(1, a=np.int64(1234567)), run.log(2, a=2), run.log(3, b=0.5), run.log(3, a=3)
    assert [(row["a"], row["b"]) for row in rows("mine")] == [
        ("1234567", ""),
        ("2", ""),
        ("3", "0.5"),
    ]
    assert Path("mine/metrics.old-1.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda run: run.log(4), "done must be .* 5 or more"),
        (lambda run: run.log(6, **{"=cmd": 1}), "cannot have the name"),
        (lambda run: run.log(6, steps=1), "cannot have the name"),
        (lambda run: run.log(6, win_rate=40), "from 0 to 1"),
        (lambda run: run.save(3), "a policy is a callable"),
        (lambda run: Run("b", steps=0), "steps"),
        (lambda run: Run("b", steps=1, settings={"steps": 2}), "another steps"),
        (lambda run: Run("b", steps=1, rate=3), "'ranks'"),
        (lambda run: Run("b", steps=1, settings={"f": print}), "settings may hold"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, why):
    with Run("mine", steps=9) as run:
        run.log(5)
        before = contents()
        with pytest.raises(ValueError, match=why):
            call(run)
        assert contents() == before
    with pytest.raises(RuntimeError, match="`with` block"):
        run.log(9)


@pytest.mark.slow
def test_its_curve_is_drawn_beside_ours():
    train(0), train(1)
    ours = "--ranks", 4, "--work-piles", 2, "--games", 1, "--eval-games", 1
    succeeds("solitario-train", "value", *ours, "--out", "ours")
    line = "solitario", "eval", "mine", "ours", "--games", 5, "--plot", "both.png", "--trust"
    assert "mine - ours" in succeeds(*line)
    with pytest.raises(FileExistsError):
        train(0, folder="ours")
    assert "already holds" in command("solitario-train", "value", "--out", "mine").stderr


def saved_policies():
    return {path.parent.name: path.read_bytes() for path in Path().glob("mine/*/model.pkl")}


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_of_steps_loses_a_policy_or_hides_a_run(seed):
    chance = random.Random(seed)
    train(0)
    for _ in range(12):
        step = chance.choice(["train", "stop", "overwrite", "overwrite", "copy", "delete"])
        folders, own = sorted(Path("mine").glob("*/")), chance.randrange(3)
        if step == "copy" and folders:
            with contextlib.suppress(FileExistsError):
                shutil.copytree(
                    chance.choice(folders), Path("mine", chance.choice(["seed-2", "best"]))
                )
        elif step == "delete" and folders:
            path = chance.choice([folder := chance.choice(folders), *sorted(folder.iterdir())])
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            before, how = saved_policies(), {"settings": {"rate": chance.choice([1, 1, 2])}}
            with contextlib.suppress(KeyboardInterrupt, FileExistsError):
                train(own, 30 if step == "stop" else None, overwrite=step == "overwrite", **how)
            if step == "overwrite":
                before.pop(f"seed-{own}", None)
            assert saved_policies().items() >= before.items()
        sweep = json.loads(Path("mine/settings.json").read_text())
        every = {f"seed-{each}" for each in sweep["seeds"]} | saved_policies().keys()
        try:
            found = compare(["mine"], 5, trust=True)
        except ValueError as error:
            report, runs = str(error), 0
        else:
            report, runs = str(found), found.to_dataframe()["runs"].item()
        counted = [name for name in every if f"{name} " not in report]
        assert len(counted) == runs
        for name in counted:
            kept = json.loads(Path("mine", name, "settings.json").read_text())
            assert (kept["done"], kept["settings"]) == (
                30,
                sweep["settings"] | {"seed": int(name[5:])},
            )
