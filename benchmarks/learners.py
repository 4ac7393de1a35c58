"""What learning gives and what search adds: each learner after the same time on one core.

All play the same validation deals. Needs the examples extra.
"""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import typer

from solitario_agents import make_ppo
from solitario_env import compare, load_value, make_searcher

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "agents/examples/afterstates.py"))


def temporal_differences(seconds: float, inputs: str) -> tuple[Any, Any]:
    value = EXAMPLE["train"](EXAMPLE["Settings"](seconds, inputs)).value
    return make_searcher(value), value


def maskable_ppo(seconds: float) -> tuple[Any, Any]:
    """Its rate falls over a length that is given beforehand, so a pilot run measures its speed."""
    pilot, steps = make_ppo().learn(1), 16 * 8192
    began = time.monotonic()
    pilot.learn(steps)
    model = make_ppo().learn(int(steps * seconds / (time.monotonic() - began)))

    @torch.no_grad()
    def critic(observations: Any) -> Any:
        """It expects the rewards to come, so the cards that are at home already are added."""
        to_come = model.policy.predict_values(torch.from_numpy(observations))[:, 0].numpy()
        return to_come + model.env.cards_weight * observations[:, 126]

    return model, critic


def value_trainer(seconds: float) -> tuple[Any, Any]:
    def train(games: int) -> tuple[Any, float]:
        with tempfile.TemporaryDirectory() as folder:
            flags = "--games", str(games), "--out", folder, "--eval-games", "1"
            program = Path(sys.executable).with_name("solitario-train")
            subprocess.run([program, "value", *flags], check=True, capture_output=True)
            last_row = Path(folder, "metrics.csv").read_text().splitlines()[-1]
            return load_value(folder), float(last_row.split(",")[1])

    value = train(int(4096 * seconds / train(4096)[1]))[0]
    return make_searcher(value), value


LEARNERS = {
    "sparse": lambda seconds: temporal_differences(seconds, "sparse"),
    "plain": lambda seconds: temporal_differences(seconds, "plain"),
    "ppo": maskable_ppo,
    "value": value_trainer,
    "master": lambda _: (make_searcher(value := load_value("master")), value),
}


def main(names: list[str], seconds: float = 60, games: int = 4000) -> None:
    """Train the learners named, out of sparse, plain, ppo, value and master, which is shipped."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for name in names:
        policy, value = LEARNERS[name](seconds)
        players = {f"{name}, one draw deeper": make_searcher(value, depth=1), name: policy}
        print(compare(players, games, deals="validation"), flush=True)


if __name__ == "__main__":
    typer.run(main)
