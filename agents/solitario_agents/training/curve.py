"""The learning curve's picture."""

from pathlib import Path

from solitario_env.support.extras import needs_extra

with needs_extra("train", "solitario-train"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter


def draw_curve(
    path: Path, kind: str, unit: str, curve: list[list[int]], rivals: dict[str, float]
) -> None:
    """Plot the share of training games won, with a line for each rival."""
    # The last point may hold only a few games.
    points = [point for point in curve if point[2] and 2 * point[2] >= curve[0][2]]
    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.plot(
        [done for done, _, _ in points],
        [wins / games for _, wins, games in points],
        marker=".",
        label=f"{kind}, in training",
    )
    for colour, (name, rate) in enumerate(rivals.items(), start=1):
        axes.axhline(rate, color=f"C{colour}", linestyle="--", label=name)
    axes.set(xlabel=unit.capitalize(), ylabel="Games won", title=f"solitario-train {kind}")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    figure.savefig(path)
