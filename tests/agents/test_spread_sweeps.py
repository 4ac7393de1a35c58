"""A sweep gives the same weights however its runs are spread, and however it is stopped."""

import itertools
import os
import threading
import time
from pathlib import Path

import pytest

from dask_cluster import running
from helpers import command, refusal, succeeds
from solitario_agents.training import runs, trainer
from solitario_agents.training.runs import TrainerRun
from solitario_agents.training.settings import PpoSettings, ValueSettings
from solitario_agents.training.value.trainer import ValueTrainer
from solitario_env.nnue.weight_files import read_weights
from solitario_env.runs.metrics import read_metrics

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_charts")]
TINY = ("--ranks", 4, "--work-piles", 2, "--eval-games", 5, "--seeds", "0..2")
KINDS = {
    "ppo": ("solitario-train", "ppo", *TINY, "--steps", 16_000, "--width", 8, "--deals", "0..99"),
    "value": ("solitario-train", "value", *TINY, "--games", 2000, "--positions", 5),
}


@pytest.fixture(autouse=True)
def two_segments(in_tmp, monkeypatch):
    monkeypatch.setattr(PpoSettings, "segment", 8000)
    monkeypatch.setattr(ValueSettings, "segment", 1000)


def checksums(folder):
    files = sorted(Path(folder).glob("*/model.safetensors"))
    found = [read_weights(each)[1]["checksum"] for each in files]
    assert len(set(found)) == 3
    return found, [list(read_metrics(each.parent).rows) for each in files]


def test_local_workers_give_the_same_weights_also_after_ctrl_c(monkeypatch, in_tmp):
    succeeds(*KINDS["value"], "--out", "here")
    keep, kept = TrainerRun.keep, itertools.count()

    def interrupted(run, segment):
        if next(kept) in (3, 6):  # The second time, one segment of one seed is left.
            raise KeyboardInterrupt
        keep(run, segment)

    monkeypatch.setattr(TrainerRun, "keep", interrupted)
    monkeypatch.setattr(ValueTrainer, "advance", None)  # No segment may run in this process.
    monkeypatch.setenv("TMPDIR", str(scratch := in_tmp / "scratch"))
    scratch.mkdir()
    resume = "solitario-train", "value", "--out", "spread", "--resume", "--eval-games", 5
    for line in ((*KINDS["value"], "--out", "spread"), resume):
        done = command(*line, "--workers", 2)
        assert done.returncode == 130
    assert "Stopped with 5,024 games saved" in done.stderr
    succeeds(*resume, "--workers", 2)
    assert checksums("spread") == checksums("here")
    assert not list(scratch.iterdir())


def test_no_seed_waits_for_another_and_each_chart_is_drawn_once(monkeypatch):
    order, drawn = [], []

    def train_segment(starts, eval_games, piece):
        if piece[0].seed == 0:  # It is the slowest: it waits until the others have finished.
            while not Path("spread/seed-2/curve.png").exists():
                time.sleep(0.01)
        return trainer.train_segment(starts, eval_games, piece)

    keep, draw = TrainerRun.keep, runs.run_chart
    monkeypatch.setattr(runs, "train_segment", train_segment)
    monkeypatch.setattr(runs, "run_chart", lambda *given: drawn.append(1) or draw(*given))
    monkeypatch.setattr(
        TrainerRun, "keep", lambda run, x: order.append(run.settings.seed) or keep(run, x)
    )
    succeeds(*KINDS["value"], "--out", "spread", "--workers", 2)
    assert (order, len(drawn)) == ([1, 1, 2, 2, 0, 0], 3)


def test_a_single_run_has_the_weights_of_that_seed_in_a_sweep():
    succeeds(*KINDS["value"], "--out", "sweep", "--seeds", 1)
    succeeds(
        *(x for x in KINDS["value"] if x not in ("--seeds", "0..2")), "--out", "one", "--seed", 1
    )
    one, of_sweep = (read_weights(Path(x, "model.safetensors")) for x in ("one", "sweep/seed-1"))
    assert one[1] == of_sweep[1]


def test_a_cluster_that_loses_a_worker_gives_the_same_weights(tmp_path_factory):
    succeeds(*KINDS["ppo"], "--out", "here")
    elsewhere, killed = tmp_path_factory.mktemp("dask"), []
    with running(elsewhere, 2) as (address, client, _):
        processes = client.run(os.getpid)

        def kill_one_at_work():
            while not Path("spread/seed-0/metrics.csv").exists():
                time.sleep(0.02)
            while not (busy := [worker for worker, keys in client.processing().items() if keys]):
                time.sleep(0.02)
            os.kill(processes[busy[0]], 9)
            killed.append(busy[0])

        threading.Thread(target=kill_one_at_work, daemon=True).start()
        succeeds(*KINDS["ppo"], "--out", "spread", "--cluster", address)
    assert killed
    assert not (elsewhere / "spread").exists()
    assert checksums("spread") == checksums("here")


def test_a_single_run_is_not_spread():
    assert "give --seeds too" in refusal("solitario-train", "value", "--workers", 2)
    assert not list(Path().glob("runs/*"))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_log_that_a_spreadsheet_holds_open_stops_no_run(workers, monkeypatch):
    def refusing(path, target, replace=Path.replace):
        if Path(target).parts[-2:] == ("seed-0", "metrics.csv"):
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr("solitario_env.support.files._PATIENCE_SECONDS", 0)
    done = command(*KINDS["value"], "--out", "held", "--workers", workers)
    assert (done.returncode, "Training goes on" in done.stderr) == (0, True)
    assert read_weights(Path("held/seed-0/model.safetensors"))[1]["done"] == 2000
