import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from helpers import ROOT
from solitario_env.support import cluster, parallel
from solitario_env.support.parallel import parallel_map


@pytest.mark.slow
def test_a_large_job_that_raises_ends_the_map():
    ballast = os.urandom(1_000_000)
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda piece: len(ballast) / 0, range(1000), workers=2))


@pytest.mark.slow
def test_a_worker_that_dies_is_reported():
    with pytest.raises(RuntimeError, match="a worker process died"):
        list(parallel_map(os._exit, range(1, 4), workers=2))


@pytest.mark.slow
def test_workers_end_with_a_parent_that_is_killed():
    code = """
import time
from solitario_env.support.parallel import parallel_map
for _ in parallel_map(time.sleep, [0, 600, 600], workers=2): print(flush=True)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        assert parent.stdout.readline()
        parent.kill()
        parent.wait()
        # The workers share this pipe, so it closes only once they have all ended.
        assert parent.communicate(timeout=30)[0] == b""


def test_a_worker_with_other_code_is_refused(monkeypatch):
    monkeypatch.setattr(parallel, "code_digest", iter(["ours", "theirs"]).__next__)
    with ThreadPoolExecutor(1) as threads, pytest.raises(RuntimeError, match="the same solitario"):
        list(parallel_map(abs, [1], executor=threads))


@pytest.mark.skipif(os.name != "posix", reason="needs zombies")
@pytest.mark.slow
def test_workers_end_with_a_killed_parent_that_is_not_yet_reaped():
    code = """
import os, time
from solitario_env.support.parallel import parallel_map
list(parallel_map(lambda _: (print(os.getpid(), flush=True), time.sleep(60)), range(2), 2))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        for _ in range(200):
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(each.status() != psutil.STATUS_ZOMBIE for each in workers):
                    time.sleep(0.1)
                    continue
            return
        pytest.fail("the workers outlived their parent")


@pytest.mark.parametrize("package", ["solitario_env", "agents/solitario_agents"])
def test_the_check_of_equal_code_reads_every_file_that_sways_a_result(package):
    files = (path for path in (ROOT / package).rglob("*.*") if "__pycache__" not in path.parts)
    unread = {path.suffix for path in files} - {*cluster._TEXT, *cluster._BINARY}
    assert unread <= {".typed", ".html", ".css", ".js"}
