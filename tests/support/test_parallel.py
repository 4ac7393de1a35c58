import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from solitario_env.support import parallel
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
