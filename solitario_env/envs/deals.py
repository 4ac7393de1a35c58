"""The one reader of `deals`, wherever that argument is taken, and the shipped sets of positions.

The shipped sets are the endgames and the puzzles. `benchmarks/make_endgames.py` writes their files.
"""

import functools
import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from math import factorial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.pool import NO_POOL, Pool, pool_of, pool_of_deals
from solitario_env.engine.position import ALL_CARDS, DEAL, PILES, Position, stock_sizes
from solitario_env.engine.states import States, deals_of, pool_of_states, states_of
from solitario_env.game.cards import LAST_DEAL, NAMED_SETS, Deck, deal_number
from solitario_env.game.deals_file import read_deals
from solitario_env.game.game import Game, game_from_json
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.starts import Start, checked_list, checked_start, is_numeric, is_saved_game
from solitario_env.jit import Array
from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.files import FilePath, existing_path

BENCHMARK_ENDGAMES_FILE = Path(__file__).with_name("endgames_benchmark.npz")
TRAINING_ENDGAMES_FILE = Path(__file__).with_name("endgames_training.npz")
PUZZLES_FILE = Path(__file__).with_name("puzzles.npz")


class Puzzles(NamedTuple):
    """What `make_puzzles` gives. As the `deals` of a rating, it is scored as puzzles."""

    positions: States
    #: The exact chance of winning from each.
    values: Array


Starts = Sequence[Game | Start] | States
#: What a user may give: starts, a set's name, a range such as "0..99", or a file's path.
Deals = Iterable[Game | Start] | States | Puzzles | FilePath
_RANGE = re.compile(r"(\d[\d_]*) ?(?:\.\.|-) ?(\d[\d_]*)")
_MOST_DEALS = 10**12


class Endgames(NamedTuple):
    """Positions of the standard rules."""

    deals: Array  # (n,) of DEAL
    wins: Array  # (n,): how many orders of its stock the best play wins

    @property
    def orders(self) -> Array:
        return np.array([factorial(size) for size in stock_sizes(self.deals)])

    @property
    def values(self) -> Array:
        """Each position's chance of winning with the best play."""
        return self.wins / self.orders


@functools.cache
def load_endgames(path: Path) -> Endgames:
    with np.load(path) as stored:
        deals = np.zeros(len(stored["wins"]), DEAL)
        deals["number"] = -1
        deals["deck"] = ALL_CARDS
        deals["piles"] = PILES
        deals["talon"], deals["spots"] = stored["talon"], stored["spots"]
        for name in Position._fields:
            deals["start"][name] = stored[name]
        return Endgames(deals, stored["wins"])


@functools.cache
def benchmark_games() -> Array:
    """Each position of the benchmark with every order of its stock, as an array of `DEAL`."""
    endgames = load_endgames(BENCHMARK_ENDGAMES_FILE)
    deals = endgames.deals.repeat(endgames.orders)
    row = 0
    for deal in endgames.deals:
        stock = slice(deal["start"]["drawn"], deal["spots"])
        orders = np.array(list(permutations(deal["talon"][stock])))
        deals["talon"][row : row + len(orders), stock] = orders
        row += len(orders)
    return deals


#: The named sets of positions, as arrays of `DEAL`.
POSITION_SETS: dict[str, Callable[[], Array]] = {
    "endgames": benchmark_games,
    "puzzles": lambda: load_endgames(PUZZLES_FILE).deals,
}


def read_starts(deals: Any, rules: Rules) -> Starts:
    """The starts that `deals` stands for. `checked_pool` checks each of them.

    A name or a range comes before a file of that name, unless `deals` is a `Path`.
    """
    if isinstance(deals, States | range):
        return deals
    if isinstance(deals, Puzzles):
        return deals.positions
    if not isinstance(deals, str | os.PathLike):
        listed = checked_list("deals", deals)  # An env's spec has games as JSON.
        return [game_from_json(each) if isinstance(each, dict) else each for each in listed]
    if isinstance(deals, str):
        if deals in POSITION_SETS:
            return states_of(pool_of_deals(POSITION_SETS[deals]()), STANDARD, allow_repeats=False)
        if deals in NAMED_SETS:
            return NAMED_SETS[deals]
        if span := _RANGE.fullmatch(deals):
            first, last = (deal_number(checked_start(each, rules)) for each in span.groups())
            if last < first:
                raise ValueError(
                    f"the range {deals} is empty: its last deal comes before its first"
                )
            return deals_from(first, last + 1 - first)
    if (path := existing_path(deals)) is None or (isinstance(deals, str) and is_numeric(deals)):
        raise ValueError(
            f"there is no file or set of deals {quoted(os.fspath(deals))}: give a deals file, a"
            " saved game, a range such as 0..99, a set's name, or in Python a list"
        )
    return [Game.load(path)] if is_saved_game(path) else read_deals(path, rules)


def deals_from(first: int, games: int) -> range:
    most = min(LAST_DEAL + 1 - first, _MOST_DEALS)
    return range(first, first + whole_number("the number of deals", games, 1, most))


def pool_of_source(deals: Deals | None, rules: Rules, allow_repeats: bool) -> Pool:
    """The pool that episodes are drawn from. None stands for all numbered deals."""
    if deals is None:
        return NO_POOL
    return checked_pool("deals", read_starts(deals, rules), rules, allow_repeats)


def checked_pool(name: str, starts: Any, rules: Rules, allow_repeats: bool) -> Pool:
    """The pool of at least one start, none of which is over. `name` is for messages."""
    listed = starts if isinstance(starts, States) else checked_list(name, starts)
    try:
        if not isinstance(listed, States):
            pool = pool_of(listed, rules, allow_repeats)
        elif listed.over.any():
            raise ValueError(f"the game of row {listed.over.argmax()} is already over")
        else:
            pool = pool_of_states(listed, rules)
    except ValueError as error:
        raise type(error)(f"{name}: {error}") from None
    if not len(pool.entries):
        raise ValueError(f"{name} is empty: give at least one start")
    return pool


def benchmark_among(starts: Starts, rules: Rules) -> str | None:
    """In words, what some starts hold of the benchmark's deals, its endgames or the puzzles."""
    positions = layouts(deals_of(starts)) if isinstance(starts, States) else []
    for name in POSITION_SETS:
        if positions and not _layouts_of_set(name).isdisjoint(positions):
            return f"the {name} that are a benchmark"
    deal = first_shared(starts, "benchmark", rules)
    return None if deal is None else f"the benchmark's deal {deal}"


def first_shared(starts: Starts, name: str, rules: Rules) -> int | None:
    """The first deal of the named set that is among the starts, by its number or by its cards."""

    def number_of(start: Game | Start) -> int:
        begun = start.start if isinstance(start, Game) else checked_start(start, rules)
        if isinstance(begun, Deck):
            return _numbers_of_decks(name, rules.ranks).get(begun, -1)
        return begun if isinstance(begun, int) else -1

    if isinstance(starts, range):  # It may be very long.
        return next((number for number in NAMED_SETS[name] if number in starts), None)
    if isinstance(starts, States):
        numbers = deals_of(starts)["number"].tolist()
    else:
        numbers = map(number_of, starts)
    return min((number for number in numbers if number in NAMED_SETS[name]), default=None)


@functools.cache
def _numbers_of_decks(name: str, ranks: int) -> dict[Deck, int]:
    return {Deck.numbered(number, ranks): number for number in NAMED_SETS[name]}


@functools.cache
def _layouts_of_set(name: str) -> set[bytes]:
    return set(layouts(POSITION_SETS[name]()))


def layouts(deals: Array) -> list[bytes]:
    """Where the cards of each `DEAL` lie. Equal positions have equal bytes."""
    return [deal["start"].tobytes() + deal["talon"].tobytes() for deal in deals]
