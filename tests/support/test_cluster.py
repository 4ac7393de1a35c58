import csv
import os
import shutil
import socket
import threading
import time

import numpy as np
import psutil
import pytest

from dask_cluster import running
from helpers import ROOT, VALIDATION, refusal, succeeds
from solitario_env import evaluate, load_policy
from solitario_env.support.parallel import WorkerPool

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask"), 2) as (address, client, processes):
        yield address, client, processes[1:]


@pytest.mark.parametrize("job", [("eval", "random", "ppo", "--games", 250), ("solve", "0..9")])
def test_the_commands_give_the_same_file_on_a_cluster(cluster, in_tmp, job):
    succeeds("solitario", *job, "--out", "here.csv", "--workers", 1)
    succeeds("solitario", *job, "--out", "there.csv", "--cluster", cluster[0])
    here, there = (list(csv.reader((in_tmp / name).open())) for name in ("here.csv", "there.csv"))
    assert len(here) > 10
    assert here == there


def test_a_jobs_own_timeout_is_raised(cluster):
    def job(piece):
        raise TimeoutError("of the job")

    with pytest.raises(TimeoutError, match="of the job"):
        list(WorkerPool(1, cluster[1].get_executor()).map(job, [0]))


def test_a_policy_is_sent_once(cluster):
    def memory():
        return psutil.Process(client.run_on_scheduler(os.getpid)).memory_info().rss

    client, ballast, sizes = cluster[1], os.urandom(5_000_000), []

    def job(piece):
        return len(ballast)

    before = memory()
    for size in WorkerPool(1, client.get_executor()).map(job, range(100)):
        sizes.append(memory() - before)
        assert size == len(ballast)
    assert max(sizes) < 20 * len(ballast)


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


@pytest.mark.parametrize(
    "edited", ["engine/rules.py", "support/cluster.py", "envs/endgames_training.npz"]
)
def test_a_worker_with_other_code_is_refused(tmp_path, edited):
    """Without the second file, it is as the first release, which cannot answer the question."""
    shutil.copytree(ROOT / "solitario_env", tmp_path / "solitario_env")
    (tmp_path / "solitario_env" / edited).write_text("")
    with running(tmp_path, 1) as (address, _, _):
        line = refusal("solitario", "eval", "greedy", "--games", 5, "--cluster", address)
    assert "does not run the same solitario-env" in line


@pytest.mark.parametrize(("victim", "why"), [(1, "has no worker"), (0, "is gone")])
def test_the_command_ends_when_the_cluster_does(tmp_path, monkeypatch, victim, why):
    monkeypatch.setattr("solitario_env.support.cluster._WORKER_SECONDS", 1)
    with running(tmp_path, 1) as (address, client, processes):

        def kill_once_at_work():
            while not any(client.processing().values()):
                time.sleep(0.05)
            client.close()
            processes[victim].kill()

        threading.Thread(target=kill_once_at_work, daemon=True).start()
        line = refusal("solitario", "eval", "random", "--games", 10**7, "--cluster", address)
    assert why in line
