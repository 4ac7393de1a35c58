"""The solver's verdicts on the benchmark deals, which ship with the package."""

import functools
from pathlib import Path

import numpy as np

from solitario_env.game.deck import BENCHMARK_START
from solitario_env.jit.arrays import Array

#: One letter a deal, a hundred to a line.
VERDICTS = Path(__file__).with_name("verdicts.txt")
LETTERS = {"winnable": "W", "unwinnable": "L", "unknown": "?"}


@functools.cache
def _winnable() -> Array:
    letters = np.array(list("".join(VERDICTS.read_text(encoding="ascii").split())))
    return np.asarray(letters == LETTERS["winnable"])


def verdict_count() -> int:
    return len(_winnable())


def known_winnable(deals: Array) -> Array:
    """Which of these deals are known to be winnable under the standard rules."""
    listed = (deals >= BENCHMARK_START) & (deals < BENCHMARK_START + verdict_count())
    return listed & _winnable()[np.where(listed, deals - BENCHMARK_START, 0)]
