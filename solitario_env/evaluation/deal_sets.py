"""Which games a rating plays: numbered deals, given starts, the endgames or the puzzles."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import eq
from typing import Any

import numpy as np

from solitario_env.envs.deals import (
    BENCHMARK,
    POSITION_SETS,
    PUZZLES,
    Deals,
    Starts,
    checked_pool,
    layouts,
    load_endgames,
    read_starts,
)
from solitario_env.evaluation.playing import PUZZLE, Batch, seed_of
from solitario_env.game.cards import LAST_DEAL, NAMED_SETS
from solitario_env.game.rules import DEFAULT, STANDARD, Variant
from solitario_env.jit import Array
from solitario_env.support.checks import whole_number
from solitario_env.support.intervals import effective_size

#: Of one rating, over all its runs and conditions. Its table takes 17 bytes a game.
MOST_GAMES = 100_000_000
TOO_MANY = f"one rating may have at most {MOST_GAMES:,} games, over all its agents and conditions"


@dataclass(frozen=True, eq=False)
class DealSet:
    """The games of one condition. Each of the sequences has an item for each game."""

    variant: Variant
    starts: Starts
    #: The deal's number; ~row for a start with no number; and for a set of positions, the row.
    numbers: Sequence[int]
    #: Equal for the games that count as one sample: those of one deal, or of one endgame position.
    keys: Sequence[object]
    #: For a set of positions alone: each one's exact value.
    best: Array | None = None
    #: What to call deals that were listed.
    name: str = "given deals"
    #: What one game is called: a deal, an endgame or a puzzle.
    noun: str = "deal"
    #: The games of a batch. The workers play no part in it, so they change no result.
    batch_size: int = 100

    @property
    def size(self) -> int:
        return len(self.numbers)

    @property
    def is_puzzles(self) -> bool:
        return self.noun == PUZZLE

    @cached_property
    def samples(self) -> int:
        """How many different deals or positions there are."""
        return self.size if isinstance(self.keys, range) else len(set(self.keys))

    @cached_property
    def _clusters(self) -> Array:
        numbers: dict[object, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in self.keys])

    def effective_size(self, values: Array, variance: float | None = None) -> float:
        """How many independent games the mean of `values`, one for each game, is worth."""
        if self.samples == self.size:
            return self.size
        return effective_size(
            values, self._clusters, values.var() if variance is None else variance
        )

    def is_same(self, other: "DealSet") -> bool:
        """Whether game i of one is game i of the other."""
        is_alike = (self.variant.rules.ranks, self.size) == (other.variant.rules.ranks, other.size)
        return is_alike and (self.keys == other.keys or all(map(eq, self.keys, other.keys)))

    def batches(self) -> Iterator[Batch]:
        """A policy gets a new seed each time that it meets a deal."""
        met: Counter[int] = Counter()
        for first in range(0, self.size, self.batch_size):
            rows = slice(first, first + self.batch_size)
            numbers, seeds = self.numbers[rows], []
            for number in numbers:
                seeds.append(seed_of(number, met[number]))
                if not isinstance(numbers, range):
                    met[number] += 1
            yield Batch(self.starts[rows], numbers, seeds, self.noun)

    @property
    def title(self) -> str:
        return str(self) + ("" if self.variant.game == DEFAULT else f", with {self.variant}")

    def __str__(self) -> str:
        if self.is_puzzles:
            return f"{self.size:,} puzzles"
        if self.best is not None:
            return f"{self.size:,} games from {self.samples:,} of the endgame benchmark's positions"
        if self.samples < self.size:
            return f"{self.size:,} games of {self.samples:,} {self.name}"
        if not isinstance(self.numbers, range):
            return f"{self.size:,} {self.name}"
        for name, deals in NAMED_SETS.items():
            if self.numbers[0] == deals.start:
                if self.size <= len(deals):
                    return f"{self.size:,} {name} deals"
                return f"{self.size:,} deals: the {len(deals):,} of the {name} set, and those after"
        return f"{self.size:,} deals from {self.numbers[0]}"


def deal_set(
    deals: Deals | None,
    games: int | None,
    first_deal: int | None,
    variant: Variant = DEFAULT,
    may_be_fewer: bool = False,
) -> DealSet:
    """The first `games` of `deals`, or else those from `first_deal` on, or of the benchmark."""
    if deals is not None and first_deal is not None:
        raise ValueError("give the deals or a first deal, not both")
    name = "benchmark" if deals is None else deals if isinstance(deals, str) else None
    if name in POSITION_SETS:
        return _positions(name, games, variant, may_be_fewer)
    starts: Any = read_starts(name or deals, variant.rules)
    if name in NAMED_SETS:  # More games than the set has go on past its end.
        first = starts.start if first_deal is None else first_deal
        games = len(starts) if games is None else games
        starts = range(whole_number("first_deal", first, 0, LAST_DEAL), LAST_DEAL + 1)
    is_range = isinstance(starts, range) and starts.step == 1
    pool = checked_pool(
        "deals", [*starts[:1], *starts[-1:]] if is_range else starts, variant.rules, True
    )
    most = len(starts[: MOST_GAMES + 1])
    if (most if games is None else whole_number("games", games, 1)) > MOST_GAMES:
        raise ValueError(TOO_MANY)
    starts = (
        starts
        if games is None
        else starts[: whole_number("games", games, 1, None if may_be_fewer else most)]
    )
    if is_range:
        return DealSet(variant, starts, starts, starts)
    numbers, laid_out = pool.entries[: len(starts)].tolist(), layouts(pool.packed)
    keys = [laid_out[~entry] if entry < 0 else entry for entry in numbers]
    for row, entry in enumerate(numbers):
        if entry < 0:
            numbers[row] = own if (own := int(pool.packed["number"][~entry])) >= 0 else ~row
    words = f"deals of {deals}" if isinstance(deals, str | os.PathLike) else "given deals"
    return DealSet(variant, starts, numbers, keys, name=words)


def _positions(name: str, games: int | None, variant: Variant, may_be_fewer: bool) -> DealSet:
    """Whole positions only, since an endgame's optimum is known over all the orders of a stock."""
    if variant.rules != STANDARD or variant.view == "open":
        raise ValueError(f"the {name}' optimum is for {STANDARD}, with the stock hidden")
    noun = name.removesuffix("s")
    known = load_endgames(PUZZLES if noun == PUZZLE else BENCHMARK)
    positions = np.arange(len(known.wins)).repeat(1 if noun == PUZZLE else known.orders)
    if not (games is None or (may_be_fewer and games > len(positions))):
        last = positions[whole_number("games", games, 1, len(positions)) - 1]
        positions = positions[positions <= last]
    starts = read_starts(name, STANDARD)[: len(positions)]
    keys = [f"{noun} {each}" for each in positions]  # A number would be taken for a deal's.
    best = known.values[positions]
    return DealSet(variant, starts, range(len(positions)), keys, best, noun=noun)
