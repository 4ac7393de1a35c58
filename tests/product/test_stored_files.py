"""Files that a release wrote. Every later release must open them: never rewrite these."""

import csv
import json
import pickle
import shutil
import sys
import zipfile

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sb3_contrib import MaskablePPO

from helpers import DATA, succeeds
from released import digest, single_steps
from solitario_agents import make_ppo
from solitario_env import Game, Rules, Run, compare, evaluate
from solitario_env.game.deals_file import read_deals

STORED = DATA / "format_1"
SMALL_GAME = {"ranks": 5, "work_piles": 2}


def test_the_saved_game():
    game = Game.load(STORED / "game.json")
    assert (game.start, len(game.history), game.is_won) == (3, 144, True)


def test_the_result_file_of_solve(in_tmp):
    shutil.copy(STORED / "solve.csv", "solve.csv")
    job = ("0..7", "--ranks", 5, "--work-piles", 2, "--effort", 100_000, "--out", "solve.csv")
    assert json.loads(succeeds("solitario", "solve", *job, "--json"))["deals"] == 8
    assert (in_tmp / "solve.csv").read_text().startswith((STORED / "solve.csv").read_text())
    for row in csv.DictReader((STORED / "solve.csv").open()):
        game = Game(row["deal"], Rules(5, 2))
        for move in row["moves"].split():
            game.play(move)
        assert game.is_won == (row["verdict"] == "winnable")


@pytest.mark.parametrize("model", ["model.zip", "model.safetensors"])
@pytest.mark.slow
def test_the_trained_model_still_plays_the_games_in_its_result_file(model):
    rows = list(csv.DictReader((STORED / "eval.csv").open()))
    assert read_deals(STORED / "eval.csv", Rules(5, 2)) == list(range(20))
    results = evaluate(STORED / "ppo" / model, 20, 0, **SMALL_GAME).results
    assert results[["score", "steps"]].tolist() == [
        (int(r["score"]), int(r["steps"])) for r in rows
    ]


@pytest.mark.slow
def test_the_trained_model_goes_on_training(in_tmp):
    shutil.copytree(STORED / "ppo", "run")
    before = MaskablePPO.load("run/model.zip").num_timesteps
    resume = ("--out", "run", "--resume", "--steps", before + 1, "--eval-games", 1)
    succeeds("solitario-train", "ppo", *resume)
    assert MaskablePPO.load("run/model.zip").num_timesteps > before


def test_a_model_of_the_table_view_plays_the_games_that_the_release_played(in_tmp):
    with safe_open(STORED / "ppo/model.safetensors", "numpy") as stored:
        header = stored.metadata()["solitario"].replace('"recall"', '"table"')
    save_file(
        load_file(STORED / "ppo/model.safetensors"), "table.safetensors", {"solitario": header}
    )
    results = evaluate("table.safetensors", 100, 0, view="table", **SMALL_GAME).results
    assert digest(results[["score", "steps"]].tolist()) == "471cd3f2f09dd9a8"


@pytest.fixture
def of_release_2(in_tmp):
    zipfile.ZipFile(DATA / "release_0.2.zip").extractall()


@pytest.mark.slow
@pytest.mark.usefixtures("of_release_2")
def test_a_sweep_of_release_2_plays_the_same_games_and_goes_on(in_tmp):
    rows = list(csv.DictReader((in_tmp / "eval.csv").open()))
    for model in ("model.zip", "model.safetensors"):
        results = evaluate(f"sweep/seed-0/{model}", 20, 0, **SMALL_GAME).results
        assert results["steps"].tolist() == [int(row["steps"]) for row in rows]
    logged = (in_tmp / "sweep/seed-0/metrics.csv").read_text()
    succeeds(
        "solitario-train", "ppo", "--out", "sweep", "--resume", "--steps", 9000, "--eval-games", 1
    )
    longer = (in_tmp / "sweep/seed-0/metrics.csv").read_text()
    assert longer.startswith(logged)
    assert longer != logged


@pytest.mark.usefixtures("of_release_2")
def test_the_verdicts_and_pickles_of_release_2(in_tmp):
    before = (in_tmp / "solve.csv").read_text()
    succeeds("solitario", "solve", "0..4", "--ranks", 5, "--work-piles", 2, "--out", "solve.csv")
    assert (in_tmp / "solve.csv").read_text().startswith(before)
    kept = pickle.loads((in_tmp / "objects.pickle").read_bytes())
    assert np.array_equal(kept["envs"].step([0, 0])[0], kept["next observations"])
    assert np.array_equal(kept["states"].step([0, 0]).observe(), kept["next observations"])


@pytest.fixture
def expected_of_release_2(in_tmp):
    """Commit 0c51d64 wrote these files, and what it found in them."""
    zipfile.ZipFile(DATA / "release_0.2_more.zip").extractall()
    return json.loads((in_tmp / "expected.json").read_text())


@pytest.mark.slow
def test_the_models_and_logs_of_release_2(expected_of_release_2):
    for name in ("made.zip", "sweep/seed-0", "sweep/seed-1"):
        results = evaluate(name, 20, 0).results[["score", "steps"]]
        assert digest(results.tolist()) == expected_of_release_2[name]
    found = compare(["sweep"], 5, 0)
    assert found.to_dataframe()["runs"].tolist() == [2]
    assert found.plot().axes[0].lines[0].get_xdata().tolist() == [0, 8192, 16384]
    model = MaskablePPO.load("made.zip", make_ppo(**SMALL_GAME).get_env())
    assert model.learn(1, reset_num_timesteps=False).num_timesteps == 24_576
    assert model.rollout_buffer.warm_up_progress == 1  # It does not warm up again.
    model = make_ppo(width=4, **SMALL_GAME)
    model.set_parameters("made.zip")
    results = evaluate(model, 20, 0).results[["score", "steps"]]
    assert digest(results.tolist()) == expected_of_release_2["made.zip"]
    assert model.learn(1).num_timesteps == 8192


@pytest.mark.slow
@pytest.mark.usefixtures("expected_of_release_2")
@pytest.mark.filterwarnings("ignore:Left out")
def test_a_run_that_is_named_twice_counts_once():
    for names, runs in (("sweep/seed-0/model.*", 1), ("sweep,sweep,./sweep/seed-1", 2)):
        found = compare([f"x={names}"], 5, 0)
        assert found.to_dataframe()["runs"].tolist() == [runs]
        assert "counts only once" in str(found)


class OnlyStoredKinds(pickle.Unpickler):
    """The pickle below has results and a policy too, which are no stored format."""

    def find_class(self, module, name):
        is_other = module.startswith(("torch", "solitario_agents")) or any(
            part in module for part in ("evaluation", "hindsight", "mistakes", "solving")
        )
        return Skipped if is_other else super().find_class(module, name)


class Skipped:
    def __new__(cls, *_):
        return super().__new__(cls)

    def __setstate__(self, _):
        pass


@pytest.mark.filterwarnings("ignore:.*draws nothing")
def test_the_other_pickles_of_release_2(in_tmp, expected_of_release_2):
    with (in_tmp / "objects.pickle").open("rb") as file:
        kept, expected = OnlyStoredKinds(file).load(), expected_of_release_2
    assert digest(single_steps(kept["endgame env"], 100)) == expected["endgame env"]
    assert 0 < kept["endgame env"].unwrapped.optimum < 1
    assert digest([kept["states"].observe("open")]) == expected["states"]


@pytest.fixture
def expected_of_release_3(in_tmp):
    """Commit 4423b78 wrote these files, and the digest of each model's first 20 games."""
    zipfile.ZipFile(DATA / "release_0.3.zip").extractall()
    return json.loads((in_tmp / "expected.json").read_text())


@pytest.mark.slow
def test_the_models_of_release_3_need_no_trust_and_train_on(expected_of_release_3):
    for name, expected in expected_of_release_3.items():
        assert digest(evaluate(name, 20, 0).results[["score", "steps"]].tolist()) == expected
    for name in ("mlp.zip", "table.zip", "turns.zip"):
        started = make_ppo(start=name)
        results = evaluate(started, 20, 0).results[["score", "steps"]]
        assert digest(results.tolist()) == expected_of_release_3[name]
        model = MaskablePPO.load(name, started.get_env(), n_steps=1)
        assert model.learn(1, reset_num_timesteps=False).num_timesteps > 256


@pytest.mark.slow
@pytest.mark.usefixtures("expected_of_release_3")
@pytest.mark.parametrize("run", ["turn-run", "sweep"])
def test_the_runs_of_release_3_go_on(run, in_tmp):
    log = in_tmp / run / ("seed-1" if run == "sweep" else "") / "metrics.csv"
    logged = log.read_text()
    succeeds("solitario-train", "ppo", "--out", run, "--resume", "--steps", 9000, "--eval-games", 1)
    assert log.read_text().removeprefix(logged).startswith("16384,")


@pytest.mark.usefixtures("expected_of_release_3")
def test_a_pickled_env_of_turns_of_release_3(in_tmp):
    kept = pickle.loads((in_tmp / "envs.pickle").read_bytes())
    assert np.array_equal(kept["turn envs"].step([0, 0])[0], kept["next observations"])


@pytest.fixture
def expected_of_release_4(in_tmp):
    """Commit 94b1eee wrote these runs of `Run`, and the digest of each one's first 20 games."""
    if sys.version_info[:2] != (3, 11):
        pytest.skip("A pickled policy holds the bytecode of Python 3.11.")
    zipfile.ZipFile(DATA / "release_0.4.zip").extractall()
    return json.loads((in_tmp / "expected.json").read_text())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is unfinished")
def test_the_own_runs_of_release_4_play_the_same_games(expected_of_release_4):
    for name, expected in expected_of_release_4.items():
        results = evaluate(name, 20, 0, trust=True).results
        assert digest(results[["score", "steps"]].tolist()) == expected


@pytest.mark.usefixtures("expected_of_release_4")
@pytest.mark.filterwarnings("ignore:Not played now")
def test_the_result_file_of_release_4_stands_in_for_its_agents():
    game = {"ranks": 5, "work_piles": 3}
    agents = ["sweep/seed-0", "sweep/seed-1", "greedy"]  # Such a file names no methods.
    live = compare(agents, 20, 0, trust=True, **game)
    assert compare(["eval.csv"], 20, 0, **game).differences == live.differences


@pytest.mark.usefixtures("expected_of_release_4")
def test_an_own_run_of_release_4_goes_on(in_tmp):
    logged = (in_tmp / "searcher/metrics.csv").read_text()
    with Run("searcher", steps=2, eval_games=5, ranks=5, work_piles=3, resume=True) as run:
        assert run.done == 1
        run.log(2, "greedy")
    assert (in_tmp / "searcher/metrics.csv").read_text().removeprefix(logged).startswith("2,")
