"""Steps a second of our envs and their peers, on one core, in one run. Needs the peers extra."""

import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import contenders
import typer
from contenders import Replay

from solitario_env.support.checks import needs_extra

SIZES = [4**power for power in range(9)]
OURS, SINGLE = "Solitario, vector", "Solitario, gymnasium.make"
CARTPOLE, OPENSPIEL, PGX = "CartPole, vector", "OpenSpiel solitaire", "Pgx 2048"
IN_PLACE, SAME_STEP, JAX = "Solitario, copy=False", "Solitario, same-step", "Solitario, JAX"
SB3, SB3_STACKED = "make_sb3_env", "make_sb3_env, masks stacked"
BY_CARDS = "Solitario, by cards"
TURN_STEPS, TURN_DRAWS = "Solitario-Turn, steps", "Solitario-Turn, draws"
LIMIT = "Filling our observations"
BATCHED = {
    OURS: contenders.solitario_vector,
    BY_CARDS: partial(contenders.solitario_vector, observation="cards"),
    CARTPOLE: contenders.cartpole_vector,
    PGX: contenders.pgx_2048,
    LIMIT: contenders.filling,
}
VARIANTS = {
    IN_PLACE: partial(contenders.solitario_vector, copy=False),
    SAME_STEP: partial(contenders.solitario_vector, autoreset_mode="same_step"),
    JAX: contenders.solitario_jax,
    SB3: contenders.solitario_sb3,
    SB3_STACKED: partial(contenders.solitario_sb3, stacks=True),
}
RATIOS = [
    *((OURS, peer) for peer in (OPENSPIEL, CARTPOLE, PGX, LIMIT)),
    (IN_PLACE, CARTPOLE),
    (BY_CARDS, CARTPOLE),
    (BY_CARDS, OPENSPIEL),
    *((variant, OURS) for variant in (SAME_STEP, SB3, SB3_STACKED)),
    (JAX, PGX),
    (SINGLE, OPENSPIEL),
    *((turns, peer) for turns in (TURN_STEPS, TURN_DRAWS) for peer in (OPENSPIEL, CARTPOLE)),
]


def race(replays: dict[str, Replay], rounds: int) -> dict[str, list[float]]:
    """Each one's steps a second in each round. Taking turns spreads the noise over all."""
    rates: dict[str, list[float]] = {name: [] for name in replays}
    for _ in range(rounds):
        for name, replay in replays.items():
            replay.rewind()
            began = time.perf_counter()
            replay.run()
            rates[name].append(replay.moves / (time.perf_counter() - began))
    return rates


def print_ratio(rates: dict[str, list[float]], ours: str, peer: str) -> None:
    ratios = [mine / theirs for mine, theirs in zip(rates[ours], rates[peer], strict=True)]
    low, middle, high = statistics.quantiles(ratios)
    print(f"{ours} / {peer}: {middle:.2f}x (quartiles {low:.2f} to {high:.2f})")


def draw(curves: dict[str, list[float]], singles: dict[str, float], path: Path) -> None:
    with needs_extra("peers", "the speed benchmark"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(7.5, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    styles = {OURS: "C2o-", BY_CARDS: "C4o-", CARTPOLE: "C0.-", PGX: "C1.-", LIMIT: "k:"}
    for name, rates in curves.items():
        axes.loglog(SIZES, rates, styles[name], label=name, linewidth=2.5 if name == OURS else 1.3)
    for name, colour in ((SINGLE, "C2"), (OPENSPIEL, "C3")):
        axes.axhline(singles[name], color=colour, linestyle="--", label=f"{name} (one env)")
    axes.set(xlabel="Envs in the batch", ylabel="Steps a second, on one core")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8.5, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main(plot: Path = Path("runs/speed.png"), rounds: int = 25, curve: bool = True) -> None:
    """Print the ratios at 1,024 envs; then draw speed against batch size, unless --no-curve."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    else:
        print("This system cannot pin a process to one core, which favours Pgx.")
    os.environ["JAX_PLATFORMS"] = "cpu"
    singles = {SINGLE: contenders.solitario_single(), OPENSPIEL: contenders.openspiel_solitaire()}
    batched = {name: make(1024) for name, make in (BATCHED | VARIANTS).items()}
    batched[TURN_STEPS], batched[TURN_DRAWS] = contenders.solitario_turns(1024)
    rates = race(batched | singles, rounds)
    medians = {name: statistics.median(each) for name, each in rates.items()}
    for name, rate in medians.items():
        print(f"{name:28}{rate:14,.0f} steps a second")
    for ours, peer in RATIOS:
        print_ratio(rates, ours, peer)
    if curve:
        sized = {f"{name} {size}": make(size) for name, make in BATCHED.items() for size in SIZES}
        rates = race(sized, 5)
        curves = {
            name: [statistics.median(rates[f"{name} {size}"]) for size in SIZES] for name in BATCHED
        }
        for name, curve_rates in curves.items():
            print(f"{name}, by batch size:", *(f"{rate:,.0f}" for rate in curve_rates))
        draw(curves, medians, plot)
        print(f"Wrote {plot}.")


if __name__ == "__main__":
    typer.run(main)
