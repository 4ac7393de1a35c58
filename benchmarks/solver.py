"""The share of deals that the solver decides, against its time. Needs matplotlib."""

import textwrap
from collections import Counter
from pathlib import Path

import typer
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from solitario_env import Game, Rules
from solitario_env.game.cards import BENCHMARK_START, NAMED_SETS
from solitario_env.game.rules import SOLVE_EFFORT
from solitario_env.solver.solve import Verdict
from solitario_env.solver.surveys import VERDICTS, Survey, solve_each
from solitario_env.support.parallel import computing, local_cores

LETTERS = {"winnable": "W", "unwinnable": "L", "unknown": "?"}
EFFORTS = [5000, 20_000, 50_000, 100_000, 1_000_000, SOLVE_EFFORT]


def measure(deals: range, effort: int, workers: int) -> tuple[list[Verdict], float]:
    """The verdicts, with every winning line played through `Game`, and the mean CPU-seconds."""
    with computing(workers, None) as pool:
        solved = list(solve_each(deals, Rules(), effort, pool))
    lengths = []
    for deal, (solution, _) in zip(deals, solved, strict=True):
        game = Game(deal)
        for move in solution.moves:
            game.play(move)
        if game.is_won != (solution.verdict == Verdict.WINNABLE):
            raise SystemExit(f"the line for deal {deal} does not win")
        lengths += [len(solution.moves)] * game.is_won
    print(f"Lines: mean {sum(lengths) / len(lengths):.0f} moves, longest {max(lengths)}.", end=" ")
    print(f"Slowest deal: {max(seconds for _, seconds in solved):.1f} s.")
    return [each.verdict for each, _ in solved], sum(each for _, each in solved) / len(deals)


def draw(points: list[tuple[int, float, float]], games: int, path: Path) -> None:
    figure = Figure(figsize=(6.5, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.semilogx([ms for _, ms, _ in points], [share for _, _, share in points], "C2o-")
    for effort, ms, share in points:
        axes.annotate(
            f"{effort:,}", (ms, share), (3, -3), textcoords="offset points", va="top", rotation=-35
        )
    axes.set(xlabel="Mean CPU-milliseconds a deal", ylabel=f"Decided, of {games:,} deals")
    axes.set_title("The solver at each effort")
    axes.margins(x=0.22, y=0.2)
    axes.set_ylim(top=1.005)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(alpha=0.3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main(
    games: int = 400, plot: Path = Path("runs/solver.png"), ship: bool = False, workers: int = 0
) -> None:
    """Solve the first benchmark deals at each effort. --ship then stores the verdicts of all."""
    deals, points = range(BENCHMARK_START, BENCHMARK_START + games), []
    for effort in EFFORTS:
        verdicts, seconds = measure(deals, effort, workers or local_cores())
        survey = Survey(Counter(verdicts))
        points.append((effort, 1000 * seconds, survey.decided))
        print(
            f"Effort {effort:,}: {survey.decided:.2%} decided at {1000 * seconds:.1f} ms a deal;",
            survey.by_verdict(),
            "winnable {:.1%} to {:.1%}".format(*survey.interval),
            flush=True,
        )
    draw(points, games, plot)
    if ship:
        verdicts, _ = measure(NAMED_SETS["benchmark"], EFFORTS[-1], workers or local_cores())
        VERDICTS.write_text(textwrap.fill("".join(map(LETTERS.__getitem__, verdicts)), 100) + "\n")


if __name__ == "__main__":
    typer.run(main)
