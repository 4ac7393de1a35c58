"""95% confidence intervals for win rates."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(wins: int, games: int) -> tuple[float, float]:
    """Wilson's score interval for a share."""
    centre = wins + _Z**2 / 2
    radius = _Z * sqrt(wins * (games - wins) / games + _Z**2 / 4)
    low, high = ((centre + side * radius) / (games + _Z**2) for side in (-1, 1))
    return (0.0 if wins == 0 else low), (1.0 if wins == games else high)


def paired(both: int, first_only: int, second_only: int, neither: int) -> tuple[float, float]:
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
