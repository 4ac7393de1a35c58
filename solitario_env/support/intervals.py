"""95% confidence intervals for win rates."""

import functools
from collections.abc import Sequence
from math import hypot, sqrt, tan
from statistics import NormalDist, fmean, stdev

import numpy as np

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)


def wilson(wins: int, games: int) -> Interval:
    """Wilson's score interval for a share."""
    centre = wins + _Z**2 / 2
    radius = _Z * sqrt(wins * (games - wins) / games + _Z**2 / 4)
    low, high = ((centre + side * radius) / (games + _Z**2) for side in (-1, 1))
    return (0.0 if wins == 0 else low), (1.0 if wins == games else high)


def paired(both: int, first_only: int, second_only: int, neither: int) -> Interval:
    """The interval for one win rate minus another on the same deals.

    This is Newcombe's hybrid score method with a corrected correlation (1998, method 10).
    Unlike the usual normal interval, it does not shrink to nothing when the players agree.
    """
    games = both + first_only + second_only + neither
    first, second = both + first_only, both + second_only
    agreement: float = both * neither - first_only * second_only
    if agreement > 0:
        agreement = max(agreement - games / 2, 0)
    margins = first * (games - first) * second * (games - second)
    correlation = agreement / sqrt(margins) if margins else 0.0

    def combined(one: float, other: float) -> float:
        return sqrt(max(one**2 - 2 * correlation * one * other + other**2, 0))

    first_rate, second_rate = first / games, second / games
    first_low, first_high = wilson(first, games)
    second_low, second_high = wilson(second, games)
    return (
        first_rate - second_rate - combined(first_rate - first_low, second_high - second_rate),
        first_rate - second_rate + combined(first_high - first_rate, second_rate - second_low),
    )


def across_runs(
    mean: float, deal_variance: float, deals: int, *groups: Sequence[float]
) -> Interval:
    """The interval of a mean over runs and deals, or of the difference of two such means.

    It joins in quadrature a normal margin for the choice of deals, and Student's for each group of
    runs' win rates. Luck that is peculiar to one run on one deal counts in both, so it errs wide.

    Args:
        deal_variance: that of the mean's terms, one a deal.
        deals: how many were sampled, or 0 if they are all that there are.
    """
    margins = [student_margin(rates) for rates in groups if len(rates) > 1]
    if deals:
        # The second is Wilson's margin when all games end alike, where the first would be 0.
        margins.append(max(_Z * sqrt(deal_variance / deals), _Z**2 / (deals + _Z**2)))
    return mean - hypot(*margins), mean + hypot(*margins)


def student_margin(sample: Sequence[float]) -> float:
    """Half the width of Student's interval for a mean."""
    return _student_quantile(len(sample) - 1) * stdev(sample) / sqrt(len(sample))


@functools.cache
def _student_quantile(degrees: int) -> float:
    """For t = sqrt(degrees) * tan(angle), the angle's density is cos(angle) ** (degrees - 1)."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.r_[0, np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees - 1))]
    return sqrt(degrees) * tan(np.interp(0.95 * mass[-1], mass, edges))


def of_mean(sample: Sequence[float]) -> Interval:
    """Student's interval for a mean."""
    mean, margin = fmean(sample), student_margin(sample)
    return mean - margin, mean + margin


def of_differences(total: float, squares: float, games: int) -> Interval:
    """The interval for the mean of whole numbers that are mostly 0, from their sum and squares.

    Two games are added, one of +1 and one of -1, as Bonett and Price do for paired shares. The
    plain normal interval would shrink to nothing where few games differ. Half a game more allows
    for the sum being whole.
    """
    mean = total / (games + 2)
    margin = _Z * sqrt(((squares + 2) / (games + 2) - mean**2) / (games + 2)) + 0.5 / games
    return max(min(mean - margin, total / games), -1), min(max(mean + margin, total / games), 1)
