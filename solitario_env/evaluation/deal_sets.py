"""Which games a rating plays: numbered deals, given starts, the endgames or the puzzles."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import eq
from typing import Any, cast

import numpy as np

from solitario_env.engine.pool import Pool
from solitario_env.engine.states import deals_of
from solitario_env.envs.deals import (
    BENCHMARK_ENDGAMES_FILE,
    POSITION_SETS,
    PUZZLES_FILE,
    Deals,
    Puzzles,
    Starts,
    checked_pool,
    layouts,
    load_endgames,
    read_starts,
)
from solitario_env.evaluation.scoring import ENDGAMES, PUZZLES, WHOLE_GAMES, Scoring
from solitario_env.game.cards import LAST_DEAL, NAMED_SETS, Deck
from solitario_env.game.rules import DEFAULT, STANDARD, Variant
from solitario_env.jit import Array
from solitario_env.policies.playing import DealBatch, seed_of
from solitario_env.support.checks import whole_number
from solitario_env.support.intervals import Interval, across_runs, clipped, effective_size, wilson

#: The most games of one rating, over all its runs and conditions. Each takes 17 bytes.
MOST_GAMES = 100_000_000
TOO_MANY = f"one rating may have at most {MOST_GAMES:,} games, over all its agents and conditions"


@dataclass(frozen=True, eq=False)
class DealSet:
    """The games of one condition. Each of the sequences has an item for each game."""

    variant: Variant
    starts: Starts
    #: What names a game in seeds and in messages. That is a deal's number, or the index of an
    #: endgame or a puzzle. Any other start has `~index`, which is negative.
    numbers: Sequence[int]
    #: Equal for the games that count as one sample: those of one deal, or of one endgame position.
    keys: Sequence[object]
    #: In a set of positions, the exact chance of winning from each.
    best: Array | None = None
    #: What to call deals that were listed.
    name: str = "given deals"
    scoring: Scoring = WHOLE_GAMES
    #: How many games are played side by side. It does not depend on the workers, and so they
    #: change no result.
    batch_size: int = 100

    @property
    def size(self) -> int:
        return len(self.numbers)

    @cached_property
    def samples(self) -> int:
        """How many different deals or positions there are."""
        return self.size if isinstance(self.keys, range) else len(set(self.keys))

    @cached_property
    def sample_indices(self) -> Array:
        """For each game, which of the different deals or positions it has, counted from 0."""
        indices: dict[object, int] = {}
        return np.array([indices.setdefault(key, len(indices)) for key in self.keys])

    @cached_property
    def source(self) -> str:
        """What the labels of its games refer to, as a results file says it.

        That is "deal", "endgame" or "puzzle". Other starts or puzzles have a hash of them all.
        """
        if isinstance(self.numbers, range):
            return self.scoring.noun
        if isinstance(self.starts, list) and all(isinstance(x, int | Deck) for x in self.starts):
            return "deal"
        digest = hashlib.sha256(repr(self.keys).encode()).hexdigest()[:16]
        return f"{'starts' if self.best is None else 'puzzles'} {digest}"

    @property
    def labels(self) -> Sequence[int | Deck]:
        """What a results file calls each game: its deal, or else its index."""
        if self.source == "deal":
            return cast("Sequence[int | Deck]", self.starts)
        return range(self.size)

    def effective_size(self, values: Array, variance: float | None = None) -> float:
        """The effective sample size of `values`. Games that share a deal count for less."""
        if self.samples == self.size:
            return self.size
        if variance is None:
            variance = values.var()
        return effective_size(values, self.sample_indices, variance)

    def interval_of(self, shares: Array) -> Interval:
        """The interval for a mean from 0 to 1, of an array of shape (runs, games)."""
        total = float(max(shares.sum(), 0))
        mean = total / shares.size
        size = self.effective_size(shares.mean(axis=0), mean * (1 - mean))
        if len(shares) > 1:
            return clipped(across_runs([[shares]], [size]), 0, 1)
        return wilson(total * (size / self.size), size)

    def is_same(self, other: "DealSet") -> bool:
        """Whether each game of this set has the deal of the same game of the other."""
        if self.variant.rules.ranks != other.variant.rules.ranks or self.size != other.size:
            return False
        # Two ranges compare at once, but a range never equals a list.
        return self.keys == other.keys or all(map(eq, self.keys, other.keys))

    def rows_of_batch(self, index: int) -> slice:
        return slice(index * self.batch_size, (index + 1) * self.batch_size)

    @property
    def batch_count(self) -> int:
        return math.ceil(self.size / self.batch_size)

    def batches(self) -> Iterator[DealBatch]:
        """Its games in order. A policy gets a new seed each time that it meets a deal."""
        times_met: Counter[int] = Counter()
        for rows in map(self.rows_of_batch, range(self.batch_count)):
            numbers = self.numbers[rows]
            seeds = []
            for number in numbers:
                seeds.append(seed_of(number, times_met[number]))
                if not isinstance(numbers, range):  # A range has no repeats, and may be very long.
                    times_met[number] += 1
            best = None if self.best is None else self.best[rows]
            yield DealBatch(self.starts[rows], numbers, seeds, self.scoring.noun, best)

    @property
    def title(self) -> str:
        """The deals in words, and the game if it is not the default one."""
        return str(self) if self.variant.game == DEFAULT else f"{self}, with {self.variant}"

    def __str__(self) -> str:
        words = self.scoring.describe(self.size, self.samples)
        if words and isinstance(self.numbers, range):  # It is a shipped set of positions.
            return words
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
    """The first `games` of `deals`, or else those from `first_deal` on, or of the benchmark.

    More games than there are deals is an error, unless they `may_be_fewer`.
    """
    if deals is not None and first_deal is not None:
        raise ValueError("give the deals or a first deal, not both")
    if deals is None:
        deals = "benchmark"
    if isinstance(deals, str) and deals in POSITION_SETS:
        return _positions(deals, games, variant, may_be_fewer)
    if isinstance(deals, Puzzles):
        return _given_puzzles(deals, games, variant, may_be_fewer)
    starts: Any = read_starts(deals, variant.rules)
    if isinstance(deals, str) and deals in NAMED_SETS:
        # If `games` is more than the set has, the deals that follow it are played too.
        first = starts.start if first_deal is None else first_deal
        games = len(starts) if games is None else games
        starts = range(whole_number("first_deal", first, 0, LAST_DEAL), LAST_DEAL + 1)
    if isinstance(starts, range) and starts.step == 1:
        both_ends = [*starts[:1], *starts[-1:]]
        checked_pool("deals", both_ends, variant.rules, allow_repeats=True)
        starts = _first_games(starts, games, may_be_fewer)
        return DealSet(variant, starts, numbers=starts, keys=starts)
    pool = checked_pool("deals", starts, variant.rules, allow_repeats=True)
    starts = _first_games(starts, games, may_be_fewer)
    numbers, keys = _numbers_and_keys(pool, len(starts))
    name = f"deals of {deals}" if isinstance(deals, str | os.PathLike) else "given deals"
    return DealSet(variant, starts, numbers, keys, name=name)


def _first_games(starts: Any, games: int | None, may_be_fewer: bool) -> Any:
    available = len(starts[: MOST_GAMES + 1])  # A whole range may be too long for `len`.
    wanted = available if games is None else whole_number("games", games, 1)
    if wanted > MOST_GAMES:
        raise ValueError(TOO_MANY)
    if not may_be_fewer:
        whole_number("games", wanted, 1, available)
    return starts[:wanted]


def _numbers_and_keys(pool: Pool, games: int) -> tuple[list[int], list[object]]:
    """The fields of a `DealSet`, for the first games of a pool of starts."""
    numbers: list[int] = []
    keys: list[object] = []
    packed_layouts = layouts(pool.packed)
    for index, entry in enumerate(pool.entries[:games].tolist()):
        if entry >= 0:  # It is a deal's number.
            numbers.append(entry)
            keys.append(entry)
        else:
            number = int(pool.packed["number"][~entry])
            numbers.append(number if number >= 0 else ~index)
            keys.append(packed_layouts[~entry])
    return numbers, keys


def _check_optimum_applies(name: str, variant: Variant) -> None:
    if variant.rules != STANDARD or variant.view == "open":
        raise ValueError(f"the {name}' optimum is for {STANDARD}, with the stock hidden")


def _given_puzzles(
    puzzles: Puzzles, games: int | None, variant: Variant, may_be_fewer: bool
) -> DealSet:
    _check_optimum_applies("puzzles", variant)
    starts = _first_games(puzzles.positions, games, may_be_fewer)
    keys = layouts(deals_of(starts))
    numbers = list(range(len(starts)))
    best = puzzles.values[: len(starts)]
    return DealSet(variant, starts, numbers, keys, best, "given puzzles", PUZZLES)


def _positions(name: str, games: int | None, variant: Variant, may_be_fewer: bool) -> DealSet:
    """The shipped endgames or puzzles."""
    _check_optimum_applies(name, variant)
    scoring: Scoring
    if name == "puzzles":
        scoring = PUZZLES
        known = load_endgames(PUZZLES_FILE)
        position_of_game = np.arange(len(known.wins))
    else:
        scoring = ENDGAMES
        known = load_endgames(BENCHMARK_ENDGAMES_FILE)
        position_of_game = np.arange(len(known.wins)).repeat(known.orders)
    if games is not None:
        # An endgame's optimum is known only over all the orders of its stock, so all are played.
        last = _first_games(position_of_game, games, may_be_fewer)[-1]
        position_of_game = position_of_game[position_of_game <= last]
    size = len(position_of_game)
    starts = read_starts(name, STANDARD)[:size]
    # A plain number as a key would be taken for a deal's.
    keys = [f"{scoring.noun} {position}" for position in position_of_game]
    best = known.values[position_of_game]
    return DealSet(variant, starts, range(size), keys, best, scoring=scoring)
