"""What users wait for, against another checkout of this project, such as one of release 0.1."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

HERE = Path(__file__).parent.parent
TRAIN = "from solitario_agents.training.cli import main; main()"
RATE = """
import sys, solitario_env
print(solitario_env.evaluate(sys.argv[1], 4000, first_deal=20_000_000_000).win_rate)
"""
#: The kernels of the README's first sample that release 0.1 has too.
COMPILE = """
import solitario_env
solitario_env.evaluate("ppo", 1, 0), solitario_env.evaluate("expert", 1, 0), solitario_env.solve(3)
"""
app = typer.Typer()


def timed(checkout: Path, code: str, *arguments: object, **variables: str) -> tuple[float, str]:
    """The seconds that a program takes with that checkout's packages, and what it prints."""
    paths = os.pathsep.join(str(each.resolve()) for each in (checkout, checkout / "agents"))
    environment = os.environ | variables | {"PYTHONPATH": paths}
    command, began = [sys.executable, "-P", "-c", code, *map(str, arguments)], time.perf_counter()
    done = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - began, done.stdout


@app.command()
def compiling(other: Path, rounds: int = 3) -> None:
    """A run with an empty cache, less the same run again."""
    for _ in range(rounds):
        seconds = []
        for checkout in (HERE, other):
            with tempfile.TemporaryDirectory() as cache:
                cold, warm = (timed(checkout, COMPILE, NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
            seconds.append(cold - warm)
        print("{:.1f} s against {:.1f} s:".format(*seconds), f"{seconds[0] / seconds[1]:.2f}")


@app.command()
def training(
    other: Path, steps: int = 1_600_000, other_steps: int = 2_200_000, seeds: int = 3
) -> None:
    """Whole commands. The rate falls to 0 over a run, so choose lengths that just reach 38%."""
    for seed in range(1, seeds + 1):
        for checkout, length in ((HERE, steps), (other, other_steps)):
            with tempfile.TemporaryDirectory() as run:
                flags = "--steps", length, "--seed", seed, "--out", run, "--eval-games", 1
                seconds = timed(checkout, TRAIN, "ppo", *flags)[0]
                wins = float(timed(HERE, RATE, run)[1])
            print(
                f"Seed {seed}, {length:,} steps: {seconds:.0f} s, {wins:.1%} of 4,000", flush=True
            )


if __name__ == "__main__":
    app()
