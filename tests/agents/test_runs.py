"""Runs and sweeps know their state, and no command loses or miscounts one."""

import contextlib
import csv
import json
import random
import shutil
import signal
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

from helpers import command, refusal, succeeds
from solitario_agents.training.value.trainer import ValueTrainer
from solitario_env import compare, evaluate
from solitario_env.nnue.weight_files import read_weights
from solitario_env.runs.metrics import read_metrics
from solitario_env.runs.writer import RunWriter

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_charts")]
TRAIN = ("solitario-train", "value", "--out", "sweep", "--eval-games", 2)
TINY = ("--ranks", 3, "--work-piles", 1, "--positions", 5)
SWEEP = (*TRAIN, *TINY, "--games", 1100, "--seeds", "0..2")  # Each run takes two rounds.


@contextlib.contextmanager
def stopped_in_round(number):
    """Ctrl-C comes in that round of training, counted from 1 over all the seeds."""
    advance, rounds = ValueTrainer.advance, iter(range(1, 99))

    def interrupted(trainer):
        if next(rounds) == number:
            signal.raise_signal(signal.SIGINT)
        return advance(trainer)

    with mock.patch.object(ValueTrainer, "advance", interrupted):
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("trained")):
        succeeds(*SWEEP)
    return folder / "sweep"


@pytest.fixture
def sweep(trained, in_tmp):
    return Path(shutil.copytree(trained, "sweep"))


def report(*names):
    return json.loads(succeeds("solitario", "eval", *names, "--games", 5, "--workers", 1, "--json"))


def left_out():
    return {Path(each["name"]).name: each["reason"] for each in report("sweep")["left_out"]}


def contents():
    return {path: path.read_bytes() for path in Path("sweep").rglob("*") if path.is_file()}


def test_unfinished_and_missing_runs_are_named_and_not_averaged(in_tmp):
    with stopped_in_round(3):
        assert command(*SWEEP).returncode == 130
    assert [agent["wins"] for agent in report("sweep")["agents"]] == [
        evaluate("sweep/seed-0", 5).wins
    ]
    assert left_out() == {
        "seed-1": "is unfinished, at 1,024 of 1,100 games",
        "seed-2": "is missing, or has not begun",
    }
    assert "seed-1 is unfinished" in str(compare(["sweep"], 5))
    asked = report("all=sweep/seed-*")
    assert (asked["methods"][0]["runs"], len(asked["notes"])) == (2, 1)
    assert "is unfinished" in str(evaluate("sweep/seed-1/model.safetensors", 1))
    shutil.rmtree("sweep/seed-0")
    assert "seed-1 is unfinished" in refusal("solitario", "eval", "sweep")


def test_a_lost_checkpoint_costs_no_weights(sweep):
    (sweep / "seed-0/checkpoint.safetensors").unlink()
    weights = (sweep / "seed-0/model.safetensors").read_bytes()
    succeeds(*TRAIN, "--resume")
    before = contents()
    assert "lost its checkpoint" in refusal(*TRAIN, "--resume", "--games", 2000)
    assert contents() == before
    assert (sweep / "seed-0/model.safetensors").read_bytes() == weights


def test_lost_weights_come_back_from_the_checkpoint(sweep):
    weights = read_weights(path := sweep / "seed-1/model.safetensors")[1]["checksum"]
    path.unlink()
    assert left_out() == {"seed-1": "has lost its model"}
    succeeds(*TRAIN, "--resume")
    assert read_weights(path)[1]["checksum"] == weights


def test_a_copy_is_no_run_and_is_never_deleted(sweep):
    for name in ("seed-0-best", "seed-7"):
        shutil.copytree(sweep / "seed-0", sweep / name)
    assert left_out().keys() == {"seed-0-best", "seed-7"}
    before = contents()
    for flag in ("--resume", "--overwrite"):
        assert "move it away" in refusal(*SWEEP, "--seeds", "0,7", flag)
    assert contents() == before
    succeeds(*SWEEP, "--seeds", 1, "--overwrite")
    assert sorted(each.name for each in sweep.glob("*/")) == ["seed-0-best", "seed-1", "seed-7"]


def test_overwriting_respects_a_running_seed(sweep):
    with RunWriter(sweep / "seed-2"):
        before = contents()
        assert "another command" in refusal(*SWEEP, "--overwrite")
        assert contents() == before


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text('{"format": 1')])
def test_without_its_record_old_seeds_are_not_the_new_result(sweep, damage):
    damage(sweep / "settings.json")
    assert left_out().keys() == {"settings.json"}
    assert "already holds a run" in refusal(*SWEEP)
    succeeds(*SWEEP, "--games", 7, "--seeds", "0..1", "--overwrite")
    done = [read_weights(sweep / f"seed-{seed}/model.safetensors")[1]["done"] for seed in range(3)]
    assert done == [7, 7, 1100]
    assert left_out().keys() == {"seed-2"}


def test_a_resume_cannot_shorten_what_is_done_and_lengths_are_never_pooled(sweep):
    before = contents()
    for folder in (sweep, sweep / "seed-0"):
        assert "whole length" in refusal(*TRAIN, "--out", folder, "--resume", "--games", 100)
    assert contents() == before
    succeeds(*TRAIN, "--out", sweep / "seed-0", "--resume", "--games", 1200)
    assert left_out() == {"seed-0": "was trained for 1,200 games, not for the sweep's 1,100"}


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"sep": ";", "decimal": ",", "index": False, "encoding": "utf-8-sig"},
        {"sep": "\t", "encoding": "utf-16"},
    ],
)
def test_a_log_that_was_saved_again_gives_its_curve_and_keeps_the_users_column(sweep, how):
    path = sweep / "seed-0/metrics.csv"
    frame = pd.read_csv(path).assign(note=["a, b", "=c", ""])
    frame[frame.columns[::-1]][::-1].to_csv(path, **how)
    expected = frame["games"].tolist(), frame["validation_win_rate"].tolist()
    assert read_metrics(path.parent).curve("validation_win_rate") == expected
    succeeds(*TRAIN, "--out", path.parent, "--resume", "--games", 1101)
    assert [row["note"] for row in csv.DictReader(path.open())] == ["a, b", "=c", "", ""]


def test_a_damaged_log_is_refused_before_any_game_and_kept_by_a_resume(sweep):
    (path := sweep / "seed-0/metrics.csv").write_text("games,validation_win_rate\n1.024,0.5\n")
    with mock.patch("solitario_env.evaluation.players.play", side_effect=AssertionError):
        assert "plain digits" in refusal("solitario", "eval", "sweep", "--plot", "a.png")
    succeeds(*TRAIN, "--out", path.parent, "--resume")
    assert "1.024" in path.with_name("metrics.old-1.csv").read_text()


def test_what_a_kill_left_half_written_is_removed(sweep):
    names = "model.new-0123abcd.safetensors", "settings.new-0123abcd.json", "model.new-idea.zip"
    for folder in (sweep, sweep / "seed-0"):
        for name in names[: 3 if folder.name == "seed-0" else 2]:
            (folder / name).touch()
    succeeds(*TRAIN, "--resume")
    assert [path.name for path in sweep.rglob("*.new-*")] == [names[2]]


def finished_weights():
    """By folder: the checksum, and the length of the run."""
    headers = {each.parent: read_weights(each)[1] for each in Path().glob("sweep/*/model.s*")}
    return {
        folder: (header["checksum"], header["done"])
        for folder, header in headers.items()
        if header["done"] >= header["settings"]["games"]
    }


@pytest.mark.parametrize("seed", range(6))
def test_no_sequence_of_commands_loses_weights_or_hides_a_run(sweep, seed):
    chance, listed = random.Random(seed), {0, 1, 2}
    for _ in range(7):
        step = chance.choice(["train", "resume", "resume", "overwrite", "copy", "delete"])
        runs, seeds = sorted(sweep.glob("*/")), set(chance.sample(range(4), 2))
        if step == "copy" and runs:
            target = sweep / chance.choice(["seed-0-best", "seed-3", "mine"])
            with contextlib.suppress(FileExistsError):
                shutil.copytree(chance.choice(runs), target)
        elif step == "delete" and runs:
            path = chance.choice([run := chance.choice(runs), *sorted(run.iterdir())])
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            before, games = finished_weights(), chance.choice([100, 1100, 1100, 1200])
            flags = {"resume": ["--resume"], "overwrite": ["--overwrite"]}.get(step, [])
            with stopped_in_round(chance.randint(1, 6)):
                done = command(
                    *SWEEP, *flags, "--games", games, "--seeds", ",".join(map(str, seeds))
                )
            assert done.returncode in (0, 2, 130)
            replaced = listed | seeds if step == "overwrite" and done.returncode != 2 else ()
            for folder, (checksum, length) in before.items():
                if folder.name not in [f"seed-{each}" for each in replaced]:
                    now = read_weights(folder / "model.safetensors")[1]
                    assert now["checksum"] == checksum or length < now["done"]
        record = json.loads((sweep / "settings.json").read_text())
        listed = set(record["seeds"])
        every = {f"seed-{each}" for each in listed}
        every |= {model.parent.name for model in sweep.glob("*/model.*")}
        done = command("solitario", "eval", "sweep", "--games", 1, "--workers", 1, "--json")
        if done.returncode:
            assert all(name in done.stderr for name in every)
            continue
        summary = json.loads(done.stdout)
        counted = every - {Path(each["name"]).name for each in summary["left_out"]}
        assert len(counted) == summary["methods"][0]["runs"]
        for name in counted:
            header = read_weights(sweep / name / "model.safetensors")[1]
            assert header["done"] == record["settings"]["games"]
            assert name == f"seed-{header['settings']['seed']}"


def test_a_checkpoint_that_cannot_be_replaced_does_not_end_the_training(in_tmp, monkeypatch):
    store, saves = RunWriter.store, iter(range(99))

    def held_open_once(run, *files):
        if next(saves) == 1:
            raise PermissionError("Access is denied")
        store(run, *files)

    monkeypatch.setattr(RunWriter, "store", held_open_once)
    done = command(*TRAIN, *TINY, "--games", 1100)
    assert (done.returncode, "Training goes on" in done.stderr) == (0, True)
    assert read_weights(Path("sweep/model.safetensors"))[1]["done"] == 1100
