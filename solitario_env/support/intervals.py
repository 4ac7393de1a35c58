"""95% confidence intervals for win rates."""

import functools
from collections.abc import Sequence
from math import hypot, sqrt, tan
from statistics import NormalDist, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]
Share = tuple[float, float]  # wins, and games
Array = NDArray[Any]

_Z = NormalDist().inv_cdf(0.975)
_MOST_DEGREES = 1000
_ASSUMED_CLUSTERS = 4


def wilson(wins: float, games: float) -> Interval:
    """Wilson's score interval for a share."""
    centre = wins + _Z**2 / 2
    radius = _Z * sqrt(wins * (games - wins) / games + _Z**2 / 4)
    low, high = ((centre + side * radius) / (games + _Z**2) for side in (-1, 1))
    return (0.0 if wins == 0 else low), (1.0 if wins == games else high)


def paired(both: float, first_only: float, second_only: float, neither: float) -> Interval:
    """The interval for one win rate minus another on the same deals.

    This is Newcombe's hybrid score method with a corrected correlation (1998, method 10).
    Unlike the usual normal interval, it does not shrink to nothing when the players agree.
    """
    games = both + first_only + second_only + neither
    first, second = both + first_only, both + second_only
    agreement = both * neither - first_only * second_only
    if agreement > 0:
        agreement = max(agreement - games / 2, 0)
    margins = first * (games - first) * second * (games - second)
    correlation = agreement / sqrt(margins) if margins else 0.0

    return _newcombe((first, games), (second, games), correlation)


def unpaired(first: Share, second: Share) -> Interval:
    """The same on different deals."""
    return _newcombe(first, second, correlation=0)


def _newcombe(first: Share, second: Share, correlation: float) -> Interval:
    def combined(one: float, other: float) -> float:
        return sqrt(max(one**2 - 2 * correlation * one * other + other**2, 0))

    first_rate, second_rate = first[0] / first[1], second[0] / second[1]
    (first_low, first_high), (second_low, second_high) = wilson(*first), wilson(*second)
    return (
        first_rate - second_rate - combined(first_rate - first_low, second_high - second_rate),
        first_rate - second_rate + combined(first_high - first_rate, second_rate - second_low),
    )


def effective_size(values: Array, clusters: Array, variance: float) -> float:
    """How many independent games tell as much of a mean as `values`, which come in clusters.

    The games of a cluster may all end alike, and then each cluster counts as one game. They count
    for more as far as the clusters' means vary less than `variance`, which is that of one game. A
    few clusters cannot show that, so we add some whose games are assumed to end alike.
    """
    sizes = np.bincount(clusters)
    count = len(values) ** 2 / np.square(sizes).sum()  # Kish's allowance for unequal sizes
    deviations = np.bincount(clusters, values) / sizes - values.mean()
    between = np.average(deviations**2, weights=sizes**2)
    alike = min(between / variance, 1) if variance else 1
    gain = (count + _ASSUMED_CLUSTERS) / (count * alike + _ASSUMED_CLUSTERS)
    return float(min(count * gain, len(values)))


def across_runs(sets: Sequence[Sequence[Array]], sizes: Sequence[float]) -> Interval:
    """The interval of a mean over runs and deals, or of a sum of such means.

    Runs and deals are crossed random effects. The spread of a method's runs holds their seeds and
    each run's own luck on each deal. What different runs have in common is the choice of deals.

    Args:
        sets: for each independent set of deals, and each method, its results by run and game.
        sizes: the number of independent deals in each set.
    """
    mean, of_deals, of_runs = 0.0, 0.0, list[tuple[float, int]]()
    for methods, size in zip(sets, sizes, strict=True):
        of_deals += np.var(sum(each.mean(axis=0) for each in methods)) / size
    for results in zip(*sets, strict=True):  # of one method
        rates: Any = sum(each.mean(axis=1) for each in results)
        mean += float(rates.mean())
        if (runs := len(rates)) > 1:
            of_runs.append((float(rates.var(ddof=1)) / runs, runs - 1))
            for each, size in zip(results, sizes, strict=True):
                luck = each.var(axis=1).mean() - each.mean(axis=0).var()
                of_deals -= luck / (runs - 1) / size
    of_deals = max(of_deals, 0)
    variance = of_deals + sum(each for each, _ in of_runs)
    margin = _student_quantile(_welch_degrees(variance, of_runs)) * sqrt(variance)
    if len(of_runs) == 1:
        # With one group of three, Welch's covers as little as 92%, and the two margins joined in
        # quadrature as much as 98%. Their mean covers 94% to 97%.
        ((own_variance, degrees),) = of_runs
        joined = hypot(_Z * sqrt(of_deals), _student_quantile(degrees) * sqrt(own_variance))
        margin = (margin + joined) / 2
    # The last is Wilson's margin when all games end alike, where the variance is 0.
    margin = max(margin, _Z**2 / (min(sizes) + _Z**2))
    return mean - margin, mean + margin


def _welch_degrees(variance: float, parts: Sequence[tuple[float, int]]) -> float:
    """Of a sum of variances, some of which are estimates with few degrees of freedom."""
    noise = sum(each**2 / degrees for each, degrees in parts)
    return min(round(variance**2 / noise, 1), _MOST_DEGREES) if noise else _MOST_DEGREES


def student_margin(sample: Sequence[float]) -> float:
    """Half the width of Student's interval for a mean."""
    return _student_quantile(len(sample) - 1) * stdev(sample) / sqrt(len(sample))


@functools.cache
def _student_quantile(degrees: float) -> float:
    """For t = sqrt(degrees) * tan(angle), the angle's density is cos(angle) ** (degrees - 1)."""
    edges = np.linspace(0, np.pi / 2, 4001)
    mass = np.r_[0, np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees - 1))]
    return sqrt(degrees) * tan(np.interp(0.95 * mass[-1], mass, edges))


def of_differences(total: float, squares: float, games: int) -> Interval:
    """The interval for the mean of numbers that are mostly 0, from their sum and squares.

    Two games are added, one of +1 and one of -1, as Bonett and Price do for paired shares. The
    plain normal interval would shrink to nothing where few games differ. Half a game more allows
    for the sum being whole.
    """
    mean = total / (games + 2)
    margin = _Z * sqrt(((squares + 2) / (games + 2) - mean**2) / (games + 2)) + 0.5 / games
    return max(min(mean - margin, total / games), -1), min(max(mean + margin, total / games), 1)


def clipped(interval: Interval, lowest: float, highest: float) -> Interval:
    return max(interval[0], lowest), min(interval[1], highest)
