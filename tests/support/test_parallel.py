import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from helpers import ROOT
from solitario_env.support import cluster, parallel
from solitario_env.support.parallel import WorkerPool
from solitario_env.support.worker import WorkerDiedError


@pytest.fixture
def pool():
    with closing(WorkerPool(2)) as pool:
        yield pool


@pytest.mark.slow
def test_a_large_job_that_raises_ends_the_map(pool):
    ballast = os.urandom(1_000_000)
    with pytest.raises(ZeroDivisionError):
        list(pool.map(lambda piece: len(ballast) / 0, range(1000)))


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, 1])
def test_a_worker_that_dies_is_reported_and_replaced(pool, status):
    with pytest.raises(WorkerDiedError, match="a worker process died"):
        list(pool.map(os._exit, [status]))
    assert list(pool.map(abs, range(0, -9, -1))) == list(range(9))


@pytest.mark.slow
def test_a_worker_that_dies_while_idle_is_replaced(pool):
    (first,) = pool.map(lambda _: os.getpid(), [0])
    os.kill(first, signal.SIGTERM)
    while psutil.pid_exists(first) and psutil.Process(first).status() != psutil.STATUS_ZOMBIE:
        pass
    assert list(pool.map(lambda _: os.getpid(), [0])) != [first]


@pytest.mark.slow
def test_an_isolated_job_on_an_executor_has_a_process_of_its_own():
    with ThreadPoolExecutor(1) as threads, pytest.raises(WorkerDiedError):
        list(WorkerPool(1, threads).map(os._exit, [0], isolated=True))


@pytest.mark.slow
def test_workers_end_with_a_killed_parent_that_is_not_yet_reaped():
    code = """
import time
from solitario_env.support.parallel import WorkerPool
list(WorkerPool(2).map(lambda _: (print(flush=True), time.sleep(600)), range(2)))
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as parent:
        assert [parent.stderr.readline().strip() for _ in "12"] == [b"", b""]
        parent.kill()
        # The workers share this pipe, so it closes only once they have all ended.
        assert parent.communicate(timeout=30)[1] == b""


def test_a_worker_with_other_code_is_refused(monkeypatch):
    monkeypatch.setattr(parallel, "code_digest", iter(["ours", "theirs"]).__next__)
    with ThreadPoolExecutor(1) as threads, pytest.raises(RuntimeError, match="the same solitario"):
        list(WorkerPool(1, threads).map(abs, [1]))


@pytest.mark.parametrize("package", ["solitario_env", "agents/solitario_agents"])
def test_the_check_of_equal_code_reads_every_file_that_sways_a_result(package):
    files = (path for path in (ROOT / package).rglob("*.*") if "__pycache__" not in path.parts)
    unread = {path.suffix for path in files} - {*cluster._TEXT, *cluster._BINARY}
    assert unread <= {".typed", ".html", ".css", ".js"}
