import csv
import os
import socket
import subprocess
import time

import distributed
import numpy as np
import pytest

from helpers import VALIDATION, free_port, refusal, script, succeeds
from solitario_env import evaluate, load_policy

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes."""
    address = f"tcp://127.0.0.1:{free_port()}"
    how = {"cwd": tmp_path_factory.mktemp("dask"), "stderr": subprocess.DEVNULL}
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    commands = [["scheduler", "--port", address.split(":")[-1]], worker, worker]
    processes = [subprocess.Popen([script("dask"), *each, *LOOPBACK], **how) for each in commands]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("job", [("eval", "random", "ppo", "--games", 250), ("solve", "0..9")])
def test_the_commands_give_the_same_file_on_a_cluster(cluster, in_tmp, job):
    succeeds("solitario", *job, "--out", "here.csv", "--workers", 1)
    succeeds("solitario", *job, "--out", "there.csv", "--cluster", cluster[0])
    here, there = (list(csv.reader((in_tmp / name).open())) for name in ("here.csv", "there.csv"))
    assert len(here) > 10
    assert here == there


def test_no_deal_is_lost_or_counted_twice_when_a_worker_is_killed(cluster, tmp_path):
    _, client, workers = cluster
    victim, greedy, calls = workers[0].pid, load_policy("greedy"), []

    def dies_in_its_second_batch(observations, masks):
        calls.append(None)
        if os.getpid() == victim and len(calls) > 300:
            os.kill(victim, 9)
        time.sleep(0.0005)
        return greedy(observations, masks)

    executor = client.get_executor(pure=False)
    found = evaluate(dies_in_its_second_batch, 2000, VALIDATION, executor=executor)
    assert workers[0].wait(10) == -9
    assert np.array_equal(found.results, evaluate("greedy", 2000, VALIDATION).results)


def test_an_address_where_nothing_listens_is_refused(in_tmp):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        line = refusal("solitario", "solve", "1", "--cluster", address, "--out", "new.csv")
    assert f"no Dask scheduler answers at '{address}'" in line
    assert not list(in_tmp.iterdir())
