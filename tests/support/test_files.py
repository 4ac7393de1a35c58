import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from helpers import heed_ctrl_c, refusal, script, succeeds
from solitario_env import Game, compare
from solitario_env.support.files import replacing, sole_writer

EVAL = ("eval", "random", "--games", "20", "--workers", "1", "--out", "out")
needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def test_finished_results_outlive_a_failed_rename(in_tmp, monkeypatch):
    def refuse(source, target, replace=Path.replace):
        if target.name == "out":  # as while a spreadsheet has it open
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    (in_tmp / "out").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    kept = Path(refusal("solitario", *EVAL, "--overwrite").partition("kept as ")[2])
    assert len(kept.read_text().splitlines()) == 21
    assert (in_tmp / "out").read_text() == "old"


def test_a_failed_write_names_its_file_and_leaves_the_old_one(in_tmp):
    (in_tmp / "out").write_text("old")

    def write():
        with replacing("out") as file:
            file.write("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space left on device: 'out'"):
        write()
    assert [path.read_text() for path in in_tmp.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "job",
    [
        EVAL,
        ("solve", "1", "--ranks", "3", "--out", "out"),
        ("watch", "random", "--save", "out"),
        ("watch", "random", "--gif", "out"),
        ("replay", "game.json", "--gif", "out"),
    ],
)
def test_an_output_has_one_writer(in_tmp, job):
    Game(1).save("game.json")
    with sole_writer(in_tmp / "out"):
        assert "another command is writing out" in refusal("solitario", *job)
    assert os.listdir(in_tmp) == ["game.json"]  # noqa: PTH208


@pytest.mark.slow
@needs_signals
def test_the_lock_of_a_killed_command_is_free(in_tmp):
    job = ("solve", "0..99999", "--ranks", "3", "--workers", "1", "--out", "out")
    with subprocess.Popen([script("solitario"), *job]) as first:
        while first.poll() is None and not (in_tmp / "out").exists():
            time.sleep(0.01)
        line = refusal("solitario", *job)
        first.kill()
    assert "another command" in line
    assert "10 deals" in succeeds("solitario", "solve", "0..9", *job[2:])


@pytest.mark.slow
@needs_signals
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_nothing_behind(in_tmp, stop):
    job = [script("solitario"), "eval", "random", "--games", "10000000", "--workers", "2"]
    how = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": heed_ctrl_c}
    with subprocess.Popen([*job, "--out", "out"], **how) as process:
        while process.poll() is None and not psutil.Process(process.pid).children():
            time.sleep(0.01)
        process.send_signal(stop)
        # The workers share this pipe, so it closes only once they have all ended.
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + stop
    assert not list(in_tmp.iterdir())


def test_a_replace_that_is_refused_for_a_moment_succeeds(in_tmp, monkeypatch):
    replace, refusals = Path.replace, iter([True] * 3)

    def scanned(path, target):
        if next(refusals, False):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", scanned)
    Game(1).save("game.json")
    assert [path.name for path in in_tmp.iterdir()] == ["game.json"]


def run_eval(*args, **how):
    code = "from solitario_env.cli.main import main; main()"
    job = "eval", *args, "--games", "5", "--out", "r.csv"
    return subprocess.run([sys.executable, "-c", code, *job], stderr=subprocess.PIPE, **how)


@pytest.mark.slow
def test_no_output_fails_for_its_encoding(in_tmp):
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run_eval("\u5f37=greedy", "random", stdout=subprocess.PIPE, env=narrow)
    assert done.returncode == 0, done.stderr
    assert b"\\u5f37 - random" in done.stdout
    assert "\u5f37" in (in_tmp / "r.csv").read_text("utf-8")
    assert str(compare(["greedy", "random"], 1)).isascii()


@pytest.mark.slow
def test_a_closed_pipe_costs_no_result(in_tmp):
    reader, writer = os.pipe()
    os.close(reader)
    done = run_eval("greedy", stdout=writer)
    os.close(writer)
    assert done.returncode
    assert b"finished, but could not print" in done.stderr
    assert len((in_tmp / "r.csv").read_text().splitlines()) == 6
