"""`solitario-train`'s deals, logs and sweeps."""

import csv
import json
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import DATA, refusal, script, succeeds
from solitario_agents.training.ppo.trainer import PpoTrainer
from solitario_agents.training.settings import PpoSettings
from solitario_env import Deck, Game, compare, evaluate
from solitario_env.nnue.weight_files import read_weights

pytestmark = pytest.mark.slow

SMALL = ("--ranks", 5, "--work-piles", 2, "--eval-games", 20)
VALUE = ("solitario-train", "value", "--out", "run", *SMALL)
BENCHMARK = 10_000_000_000


def rows(folder):
    with (folder / "metrics.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_ppo_run_logs_its_settings_losses_and_validation(in_tmp):
    flags = ("--out", "run", "--width", 8, *SMALL)
    succeeds("solitario-train", "ppo", "--steps", 16_000, "--tensorboard", *flags)
    succeeds("solitario-train", "ppo", "--steps", 24_000, "--resume", *flags)
    assert json.loads((in_tmp / "run/settings.json").read_text())["settings"]["steps"] == 24_000
    logged = rows(in_tmp / "run")
    assert [int(row["steps"]) for row in logged] == [0, 8192, 16384, 24576]
    assert 0 < float(logged[-1]["entropy"]) < np.log(22)
    rated = evaluate("run/model.zip", 20, deals="validation", ranks=5, work_piles=2)
    assert float(logged[-1]["validation_win_rate"]) == rated.win_rate
    events = EventAccumulator("run").Reload()
    for name in ("entropy", "policy_loss", "value_loss", "validation_win_rate"):
        expected = [float(row[name]) for row in logged if row[name]]
        assert [each.value for each in events.Scalars(name)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_log_survives_a_kill_and_has_no_row_twice_after_the_resume(in_tmp):
    train = [script("solitario-train"), *map(str, VALUE[1:]), "--games", "200000"]
    with subprocess.Popen(train) as process:
        path = in_tmp / "run/metrics.csv"
        while process.poll() is None and not (path.exists() and len(rows(path.parent)) > 2):
            time.sleep(0.02)
        process.kill()
    assert len(rows(in_tmp / "run")) > 2
    succeeds(
        *VALUE,
        "--resume",
        "--games",
        read_weights(path.with_name("model.safetensors"))[1]["done"] + 3000,
    )
    done = [int(row["games"]) for row in rows(in_tmp / "run")]
    assert done == sorted(set(done))
    assert done[0] == 0


def test_a_sweep_is_one_method_and_resumes_with_more_seeds(in_tmp):
    succeeds(*VALUE, "--games", 100, "--seeds", "0..1")
    first = (in_tmp / "run/seed-0/model.safetensors").read_bytes()
    assert first != (in_tmp / "run/seed-1/model.safetensors").read_bytes()
    assert "cannot change" in refusal(*VALUE, "--resume", "--positions", 5)
    assert "already holds a run" in refusal(*VALUE)
    succeeds(*VALUE, "--resume", "--seeds", 7)
    assert (in_tmp / "run/seed-0/model.safetensors").read_bytes() == first
    assert [row["games"] for row in rows(in_tmp / "run/seed-7")] == ["0", "100"]
    comparison = compare(["run"], 10, ranks=5, work_piles=2)
    assert comparison.to_dataframe()["runs"].tolist() == [3]
    assert len(comparison.plot().axes[0].collections) == 1  # the band

    (in_tmp / "run/seed-7/notes.txt").touch()
    succeeds(*VALUE, "--games", 1, "--overwrite")
    assert [path.name for path in in_tmp.glob("run/*/*")] == ["notes.txt"]


@pytest.mark.parametrize("seeds", ["4..0", "a", "", "0..99999", "-1", str(2**32)])
def test_bad_seeds_are_refused(in_tmp, seeds):
    assert "--seeds takes" in refusal(*VALUE, "--seeds", seeds)


def test_no_form_of_a_benchmark_is_trained_on(in_tmp):
    (in_tmp / "numbers.txt").write_text(f"1\n{BENCHMARK + 9999}\n")
    (in_tmp / "cards.txt").write_text(f"{Deck.numbered(BENCHMARK + 5, 5)}\n")
    Game(BENCHMARK).save("game.json")
    for deals in (
        "benchmark",
        "endgames",
        f"0..{BENCHMARK}",
        "numbers.txt",
        "cards.txt",
        "game.json",
    ):
        assert "nothing may train on" in refusal(*VALUE, "--deals", deals)
    assert not (in_tmp / "run").exists()


def test_a_value_run_plays_its_deals_also_once_their_file_is_gone(in_tmp):
    (in_tmp / "one.txt").write_text(f"{Deck.numbered(4, 5)}\n")
    succeeds(*VALUE, "--games", 50, "--deals", "one.txt")
    (in_tmp / "one.txt").unlink()
    succeeds(*VALUE, "--games", 100, "--resume")
    # One network on one deal wins every game or none.
    assert {row["win_rate"] for row in rows(in_tmp / "run")[1:]} <= {"0.0", "1.0"}


def test_a_ppo_run_plays_its_deals(in_tmp):
    trainer = PpoTrainer(PpoSettings(width=8), [5, 6], None)
    trainer.advance()
    assert {game.start for game in trainer._model.env.get_attr("game")} == {5, 6}


def test_resuming_a_run_of_the_release_keeps_the_users_own_log(in_tmp):
    shutil.copytree(DATA / "format_1/ppo", "run")
    (in_tmp / "run/metrics.csv").write_text("mine")
    succeeds("solitario-train", "ppo", "--out", "run", "--resume", "--eval-games", 5)
    assert (in_tmp / "run/metrics.old-1.csv").read_text() == "mine"
    logged = rows(in_tmp / "run")
    assert logged[-1]["validation_win_rate"]
    assert [int(row["episodes"]) for row in logged] == [1017, 2036, 3269, 4457]  # its old curve
    assert float(logged[-1]["win_rate"]) == pytest.approx(195 / 1188, abs=1e-6)
