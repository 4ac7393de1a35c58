"""A Dask cluster on this machine, for tests."""

import contextlib
import os
import subprocess

import distributed

from helpers import free_port, script

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextlib.contextmanager
def running(folder, workers):
    """A real scheduler and its worker processes. They import first from `folder`."""
    address = f"tcp://127.0.0.1:{free_port()}"
    how = {
        "cwd": folder,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"PYTHONPATH": str(folder)},
    }
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    commands = [["scheduler", "--port", address.split(":")[-1]], *[worker] * workers]
    processes = [subprocess.Popen([script("dask"), *each, *LOOPBACK], **how) for each in commands]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
            yield address, client, processes
            client.close(timeout=1)
    finally:
        for process in processes:
            process.kill()
            process.wait()
