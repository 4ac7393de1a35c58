"""Two workers against one, as whole commands, and two threads against one in the vector env."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import contenders
import typer
from speed import race

SOLITARIO = Path(sys.executable).with_name("solitario")


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run([SOLITARIO, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - began


def main(games: int = 2000, deals: int = 2000, effort: int = 300_000, rounds: int = 3) -> None:
    for size in (1024, 4096, 16_384):
        rates = race({str(n): contenders.solitario_vector(size, threads=n) for n in (1, 2)}, 9)
        ratio = statistics.median(rates["2"]) / statistics.median(rates["1"])
        print(f"Two threads against one, {size:,} envs: {ratio:.2f}x")
    for job, size in (
        (("eval", "expert", "--validation", "--games"), games),
        (("solve", "validation", "--effort", effort, "--games"), deals),
    ):
        seconds(*job, 1)  # compiles, if need be
        times = [[seconds(*job, size, "--workers", n) for n in (1, 2)] for _ in range(rounds)]
        ratio = statistics.median(one / two for one, two in times)
        each = ", ".join(f"{one:.0f} s / {two:.0f} s = {one / two:.2f}" for one, two in times)
        print(f"Two workers against one, {job[0]}: {ratio:.2f}x, the median of {each}")


if __name__ == "__main__":
    typer.run(main)
