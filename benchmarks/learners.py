"""What learning gives and what search adds: each learner after the same time on one core.

All play the same validation deals. Needs the examples extra.
"""

import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import typer

from solitario_agents.shipped import MASTER
from solitario_env import compare, load_value, make_searcher


def example(name: str, seconds: float, **settings: Any) -> Any:
    names = runpy.run_path(str(Path(__file__).parents[1] / f"agents/examples/{name}.py"))
    return names["train"](names["Settings"](seconds, **settings)).value


def value_trainer(seconds: float) -> Any:
    def train(games: int) -> tuple[Any, float]:
        with tempfile.TemporaryDirectory() as folder:
            flags = "--games", str(games), "--out", folder, "--eval-games", "1"
            program = Path(sys.executable).with_name("solitario-train")
            subprocess.run([program, "value", *flags], check=True, capture_output=True)
            last_row = Path(folder, "metrics.csv").read_text().splitlines()[-1]
            return load_value(folder), float(last_row.split(",")[1])

    return train(int(4096 * seconds / train(4096)[1]))[0]


LEARNERS = {
    "sparse": lambda seconds: example("afterstates", seconds),
    "plain": lambda seconds: example("afterstates", seconds, inputs="plain"),
    "iteration": lambda seconds: example("expert_iteration", seconds),
    "value": value_trainer,
    "shipped": lambda _: load_value("master"),
}


def main(names: list[str], seconds: float = 60, games: int = 4000, master: bool = False) -> None:
    """Train the learners named, out of sparse, plain, iteration, value and shipped.

    With --master, each also plays with the search of master, which takes ten minutes.
    """
    if sys.platform == "linux":
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for name in names:
        value = LEARNERS[name](seconds)
        players = {f"{name}, as master": make_searcher(value, **MASTER)} if master else {}
        players |= {f"{name}, depth 1": make_searcher(value, 1), name: make_searcher(value)}
        print(compare(players, games, deals="validation"), flush=True)


if __name__ == "__main__":
    typer.run(main)
