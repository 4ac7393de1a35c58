import compileall
import gc
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy", OMP_NUM_THREADS="1")
# A command then starts no workers unless a test asks for them.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
# XLA then compiles faster, and its code runs more slowly.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"
    " --xla_cpu_parallel_codegen_split_count=1"
)
# Collect garbage less often: a full collection walks through all of torch, JAX and Numba.
gc.set_threshold(50_000, 20, 20)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


#: Two halves of the compiled code that take about as long.
_KERNELS = (
    "s.record('ppo', 0), s.evaluate('expert', 1, 0)",
    "s.review(s.record('greedy', 3), 1000), s.action_values(s.States(0).observe())",
)


def pytest_configure(config):
    """Fill the compile cache before the workers start, or each would compile everything."""
    if hasattr(config, "workerinput") or not config.getoption("numprocesses", None):
        return
    # XLA's programs are shared too, between tests and with the processes that they start.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(config.cache.mkdir("jax"))
    for source in ("solitario_env", "agents"):  # Where Python is told to keep no bytecode itself.
        compileall.compile_dir(config.rootpath / source, quiet=1)
    commands = ([sys.executable, "-c", f"import solitario_env as s; {half}"] for half in _KERNELS)
    for process in list(map(subprocess.Popen, commands)):
        process.wait()


@pytest.fixture
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def blank_charts(monkeypatch):
    """For tests of many runs that look at no picture. Drawing one takes longer than a tiny run."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
