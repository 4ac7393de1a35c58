"""Which games an evaluation plays: numbered deals, or every order of the endgames' stocks."""

import functools
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from solitario_env.engine.pool import pool_of_deals
from solitario_env.envs.endgame_sets import BENCHMARK, load_endgames
from solitario_env.game.deck import BENCHMARK_START, LAST_DEAL, VALIDATION_START
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.jit.arrays import Array
from solitario_env.search.states import States, states_of
from solitario_env.support.checks import one_of, whole_number

_FIRST_DEALS = {"benchmark": BENCHMARK_START, "validation": VALIDATION_START}
_USUAL_GAMES = 10_000


@dataclass(frozen=True)
class DealSet:
    """Each game has a number: that of its deal, or its place among the endgames' games."""

    numbers: range
    #: For endgames alone: how many of the games the best play wins.
    best_wins: int | None = None

    @property
    def is_endgames(self) -> bool:
        return self.best_wins is not None

    def __getitem__(self, rows: slice) -> "DealSet":
        """Some of the games, to play. `best_wins` stays that of the whole set."""
        return DealSet(self.numbers[rows], self.best_wins)

    @property
    def size(self) -> int:
        return self.numbers.stop - self.numbers.start

    def starts(self) -> range | States:
        if not self.is_endgames:
            return self.numbers
        deals = _endgame_deals()[self.numbers.start : self.numbers.stop]
        return states_of(pool_of_deals(deals), STANDARD, allow_repeats=False)

    def check_game(self, rules: Rules, view: str) -> None:
        if self.is_endgames and (rules != STANDARD or view == "open"):
            raise ValueError(f"the endgames' optimum is for {STANDARD}, with the stock hidden")

    def __str__(self) -> str:
        if self.is_endgames:
            return f"{self.size:,} games of the endgame benchmark"
        names = {first: f"{name} deals" for name, first in _FIRST_DEALS.items()}
        return f"{self.size:,} {names.get(self.numbers.start, f'deals from {self.numbers.start}')}"


def deal_set(name: str | None, games: int | None, first_deal: int | None) -> DealSet:
    """The first `games` games of a named set, or those from `first_deal` on."""
    if name is not None:
        one_of("deals", name, (*_FIRST_DEALS, "endgames"))
        if first_deal is not None:
            raise ValueError("give the name of a set of deals or a first deal, not both")
    if name == "endgames":
        return _endgames(games)
    first = _FIRST_DEALS[name or "benchmark"] if first_deal is None else first_deal
    first = whole_number("first_deal", first, 0, LAST_DEAL)
    size = whole_number("games", _USUAL_GAMES if games is None else games, 1, LAST_DEAL + 1 - first)
    return DealSet(range(first, first + size))


def _endgames(games: int | None) -> DealSet:
    """Whole positions only, since the optimum is known only over all the orders of a stock."""
    endgames = load_endgames(BENCHMARK)
    ends = endgames.orders.cumsum()
    wanted = ends[-1] if games is None else whole_number("games", games, 1, int(ends[-1]))
    last = ends.searchsorted(wanted)
    return DealSet(range(ends[last]), int(endgames.wins[: last + 1].sum()))


@functools.cache
def _endgame_deals() -> Array:
    endgames = load_endgames(BENCHMARK)
    deals, row = endgames.deals.repeat(endgames.orders), 0
    for deal in endgames.deals:
        stock = slice(deal["start"]["drawn"], deal["spots"])
        orders = np.array(list(permutations(deal["talon"][stock])))
        deals["talon"][row : row + len(orders), stock] = orders
        row += len(orders)
    return deals
