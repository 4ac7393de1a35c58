"""What the parts of `make_ppo` are worth, on one core. Needs the train extra."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from solitario_agents import make_ppo
from solitario_env import compare

SWITCHES = ("win_bonus", "two_lambdas", "skip_forced", "grow_batches", "fade_entropy")
app = typer.Typer()


def trained(steps: int, seeds: int, **settings: Any) -> list[Any]:
    torch.set_num_threads(1)
    return [make_ppo(seed=seed, **settings).learn(steps) for seed in range(seeds)]


def report(methods: dict[str, list[Any]], games: int, **game: Any) -> None:
    found = compare(methods, games, deals="validation", **game)
    print(found, found.to_dataframe()["run_win_rates"].to_dict(), sep="\n", flush=True)


@app.command()
def switches(steps: int = 400_000, seeds: int = 3, games: int = 1000) -> None:
    """Switch off each departure from plain MaskablePPO in turn."""
    changes: dict[str, Any] = {"all on": {}} | {name: {name: False} for name in SWITCHES}
    changes["AdamW"] = {"policy_kwargs": {"optimizer_class": torch.optim.AdamW}}
    report({name: trained(steps, seeds, **change) for name, change in changes.items()}, games)


@app.command()
def chart(moves: Path, turns: Path, plot: Path = Path("runs/turns.png")) -> None:
    """Draw two sweeps of `solitario-train ppo` against time, the second one with --turns."""
    figure = Figure(figsize=(7, 3.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    for sweep, label, colour in ((turns, "Solitario-Turn-v0", "C2"), (moves, "Solitario-v0", "C0")):
        for log in sorted(sweep.glob("*/metrics.csv")):
            with log.open(newline="") as file:
                rows = [row for row in csv.DictReader(file) if row["validation_win_rate"]]
            points = np.array([[row["seconds"], row["validation_win_rate"]] for row in rows], float)
            (line,) = axes.plot(*points.T, ".-", color=colour, linewidth=1)
        line.set_label(label)
    axes.set(xlabel="Seconds of training, on one core", ylabel="Wins of 500 validation deals")
    axes.set_title("MaskablePPO on the two envs, a line for each seed")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(plot)


if __name__ == "__main__":
    app()
