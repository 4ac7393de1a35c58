"""The cost of starting, of drawing a frame, and of running for long. Needs the dev extra."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import gymnasium
import numpy as np
import psutil

import solitario_env

START = """
from time import perf_counter as now
import gymnasium
began = now()
import solitario_env
imported = now()
env = gymnasium.{make}
env.reset(seed=0), env.step({action})
print(imported - began, now() - imported)
"""
SINGLE = START.format(make='make("Solitario-v0")', action=0)
VECTOR = START.format(make='make_vec("Solitario-v0", 2)', action=[0, 0])


def seconds(code: str, **variables: str) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables)
    return [float(each) for each in printed.split()]


def starting() -> None:
    for name, code in (("single", SINGLE), ("vector", VECTOR)):
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(code, NUMBA_CACHE_DIR=cache)[1]
            imported, warm = np.median([seconds(code, NUMBA_CACHE_DIR=cache) for _ in range(7)], 0)
        print(
            f"{name} env: import {1000 * imported:.0f} ms after Gymnasium's;"
            f" first step after {warm:.2f} s, or {cold:.1f} s with compiling"
        )


def drawing() -> None:
    moves = solitario_env.record("expert", 3).history
    env, times = gymnasium.make("Solitario-v0", render_mode="rgb_array"), []
    for _ in range(2):  # The first game draws the cards.
        env.reset(seed=3)
        times.clear()
        for move in moves:
            env.step(solitario_env.ACTIONS.index(move))
            began = time.perf_counter()
            env.render()
            times.append(1000 * (time.perf_counter() - began))
    print(f"render(): median {statistics.median(times):.2f} ms, mean {np.mean(times):.2f} ms")


def lasting() -> None:
    process, steps, sizes = psutil.Process(), 0, []
    envs = gymnasium.make_vec("Solitario-v0", 1024)
    masks = envs.reset(seed=0)[1]["action_mask"]
    weights = np.random.default_rng(0).integers(1, 100, (101, *masks.shape), np.int8)
    for tenth in range(1, 11):
        while steps < tenth * 10_000_000:
            masks = envs.step((masks * weights[steps % 101]).argmax(axis=1))[4]["action_mask"]
            steps += len(masks)
        sizes.append(f"{process.memory_info().rss / 1e6:.1f}")
    print("Memory in MB after each 10M steps:", *sizes)


if __name__ == "__main__":
    starting()
    drawing()
    lasting()
