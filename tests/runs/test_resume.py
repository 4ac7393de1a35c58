"""A `Run` that is stopped goes on, and its log holds only what was measured."""

import errno
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from solitario_env import Run, compare
from solitario_env.runs import log as log_module
from solitario_env.runs import staging
from solitario_env.runs.folders import Sweep
from solitario_env.runs.metrics import read_metrics

G = {"ranks": 3, "work_piles": 2, "eval_games": 2}
pytestmark = pytest.mark.usefixtures("in_tmp")


def first_allowed(_, masks):
    return masks.argmax(1)


def train(stop_at=None, **how):
    """It logs every 10 steps, and saves every 20. It gives the step that it began at."""
    with Run("run", steps=60, resume=True, **G | how) as run:
        began = run.done
        if began:
            assert (run.folder / "state.txt").read_text() == str(began)
        for done in range(began + 10, 61, 10):
            run.log(done, began=began)
            if done == stop_at:
                raise KeyboardInterrupt
            if done % 20 == 0:
                run.save(first_allowed, files={"state.txt": str(done).encode()})
    return began


def rows():
    return read_metrics(Path("run")).rows


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_it_goes_on_from_its_last_save_with_each_step_once():
    for stop_at in (10, 30, 50):
        with pytest.raises(KeyboardInterrupt):
            train(stop_at)
    assert train() == 40
    began = {done: int(row["began"]) for done, row in rows().items()}
    assert began == {10: 0, 20: 0, 30: 20, 40: 20, 50: 40, 60: 40}
    assert len(Path("run/metrics.csv").read_text().splitlines()) == 7
    finished = contents()
    assert train() == 60
    assert contents() == finished


def test_the_seconds_go_on_from_the_save(monkeypatch):
    now = [100.0]
    monkeypatch.setattr("solitario_env.runs.run.time.monotonic", lambda: now[0])
    for done in (10, 20):
        with Run("run", steps=20, resume=True, **G) as run:
            now[0] += 7
            run.log(done)
            run.save(first_allowed)
        now[0] += 1000
    assert [float(row["seconds"]) for row in rows().values()] == [7, 14]


@pytest.mark.parametrize("moves", range(6))
def test_a_kill_within_a_save_leaves_all_of_one_save(moves, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        train(30)
    left, replace = iter(range(moves)), staging.replace_patiently

    def dying(source, target):
        if next(left, None) is None:
            raise SystemExit
        replace(source, target)

    with monkeypatch.context() as patched, pytest.raises(SystemExit):  # noqa: PT012
        patched.setattr(staging, "replace_patiently", dying)
        train()
    assert train() == (40 if moves else 20)  # It checks that the state is of that step.


@pytest.mark.parametrize(
    ("how", "why"),
    [
        ({"settings": {"rate": 2}}, "it has rate 1, and not 2"),
        ({"settings": {}}, "it has rate 1, and not None"),
        ({"ranks": 4}, "it has ranks 3, and not 4"),
        ({"overwrite": True}, "not both"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(how, why):
    train(settings={"rate": 1})
    before = contents()
    with pytest.raises(ValueError, match=why):
        train(**{"settings": {"rate": 1}} | how)
    assert contents() == before


def test_a_run_that_has_lost_a_file_is_refused():
    train()
    Path("run/state.txt").unlink()
    with pytest.raises(FileNotFoundError, match=r"has lost state\.txt"):
        train()


def test_further_files_replace_only_their_own():
    with Run("run", steps=1, **G) as run:
        Path("run/a.txt").write_text("mine")
        run.save(first_allowed, files={"a.txt": b"1", "b.txt": b"1"})
        run.save(first_allowed, files={"a.txt": b"2"})
        for files in ({"../a": b""}, {"Model.zip": b""}, {"metrics.csv": b""}, {"a": "text"}):
            with pytest.raises(ValueError, match=r"name|bytes"):
                run.save(first_allowed, files=files)
    assert {path.name: path.read_text() for path in Path("run").glob("*.txt")} == {
        "a.txt": "2",
        "a.old-1.txt": "mine",
    }


def test_a_setting_may_be_nan():
    for seed in (0, 1, 1):
        train(seed=seed, settings={"rate": math.nan, "more": [math.nan]})
    assert Sweep.at(Path("run")).finished_runs() == ([Path("run/seed-0"), Path("run/seed-1")], {})


def test_figures_with_no_value_or_with_a_name_of_the_logs():
    with Run("run", steps=9, **G) as run:
        run.log(1, win_rate=math.nan, loss=math.nan)
        run.log(2, win_rate=0.5)
        for figures, why in [
            ({"Steps": 7}, "its own column steps"),
            ({"Win_Rate ": 1}, "its own column win_rate"),
            ({"acc@1": 1}, "letter or a digit"),
            ({"x": None}, "x must be one number"),
            ({"x": torch.ones(2)}, "x must be one number"),
            ({"x": np.ones(2)}, "x must be one number"),
        ]:
            with pytest.raises(ValueError, match=why):
                run.log(3, **figures)
    assert read_metrics(Path("run")).curve("win_rate") == ([2], [0.5])


def test_an_old_log_with_a_users_column_of_steps_or_half_a_row():
    Path("metrics.csv").write_text("steps,validation_win_rate,Steps\n5,0.5,7\n6,0.3")
    assert read_metrics(Path()).curve("validation_win_rate") == ([5], [0.5])


def test_two_logs_for_each_step_write_in_proportion(monkeypatch):
    lines, line = [], log_module._line
    monkeypatch.setattr(log_module, "_line", lambda cells: lines.append(1) or line(cells))
    with Run("run", steps=300, **G) as run:
        for done in range(300):
            run.log(done, a=1)
            run.log(done, b=2)
    assert len(lines) < 3 * 300
    assert all((row["a"], row["b"]) == ("1", "2") for row in rows().values())


def test_a_full_disk_leaves_no_half_row(monkeypatch):
    write = log_module._write_from

    def filling(path, offset, data):
        write(path, offset, data.partition(b"75")[0])
        if b"75" in data:
            raise OSError(errno.ENOSPC, "No space left on device")

    with Run("run", steps=9, **G) as run:
        run.log(1, validation_win_rate=0.25)
        monkeypatch.setattr(log_module, "_write_from", filling)
        monkeypatch.setattr(run, "_seconds", lambda: 1)
        with pytest.raises(OSError, match="No space"):
            run.log(2, validation_win_rate=0.375)
    assert read_metrics(Path("run")).curve("validation_win_rate") == ([1], [0.25])


@pytest.mark.slow
def test_a_second_process_that_is_refused_leaves_the_scratch_files_of_the_first():
    with Run("run", steps=9, **G):
        scratch = [Path("run/metrics.new-0123abcd.csv"), Path("run/.saving-0123abcd")]
        for path in scratch:
            path.touch()
        code = "import solitario_env as s; s.Run('run', steps=9, overwrite=True).__enter__()"
        second = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        assert "another command is writing" in second.stderr
        assert all(path.exists() for path in scratch)


@pytest.fixture
def late_seed():
    for seed, first in enumerate((10, 10, 30)):
        with Run("mine", seed=seed, steps=50, **G) as run:
            for done in range(first, 51, 10):
                run.log(done, validation_win_rate=done / 100 + seed / 100)
            run.save(lambda _, masks, seed=seed: masks.argmax(1) + 0 * seed)
    return compare(["mine", "greedy"], 4, trust=True)


def test_a_curve_shows_only_what_every_seed_has_measured(late_seed):
    curves = late_seed.to_dataframe("curves")
    assert curves["done"].tolist() == [30, 40, 50]
    assert curves["win_rate"].tolist() == pytest.approx([0.31, 0.41, 0.51])
    assert (curves["high"] - curves["win_rate"]).tolist() == pytest.approx([0.02484] * 3, abs=1e-5)
    assert late_seed.plot_curves().axes[0].lines[0].get_xdata().tolist() == [30, 40, 50]


def test_each_panel_goes_into_the_users_axes_with_no_type_3_font(late_seed):
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context():
        late_seed.plot_curves().savefig("ours.pdf")
        figure = Figure()
        left, right = figure.subplots(1, 2)
        assert late_seed.plot_curves(ax=left) is late_seed.plot(ax=right) is figure
        figure.savefig("theirs.pdf")
    assert (len(left.lines), len(right.patches)) == (1, 2)
    for name in ("ours.pdf", "theirs.pdf"):
        assert b"/Type3" not in Path(name).read_bytes()
        assert b"/FontFile2" in Path(name).read_bytes()


def test_a_method_is_said_once_to_be_of_another_game(late_seed):
    found = compare(["mine"], 2, trust=True, conditions={x: {"ranks": x} for x in (3, 4, 5)})
    assert str(found).count("was trained for") == 1
    assert json.loads(Path("mine/settings.json").read_text())["seeds"] == [0, 1, 2]
