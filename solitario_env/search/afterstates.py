"""The afterstates of a batch of games, and the moves that lead to them. `turns.py` finds them."""

import functools
import threading
from collections.abc import Callable

import numpy as np

from solitario_env.engine.position import (
    DEAL,
    after_the_draw,
    joined,
    load,
    position_key,
    stock_sizes,
    store,
)
from solitario_env.engine.state_kernels import position_of
from solitario_env.engine.states import States, rows_of, states_at
from solitario_env.jit import Array, kernel
from solitario_env.jit.bits import index
from solitario_env.search.equivalence import Listings, new_listings, settled
from solitario_env.search.turns import (
    DEFAULT_LIMIT,
    NO_ROOM,
    TurnSearch,
    afterstate,
    new_turn,
    room_for,
    search_turn,
    write_line,
)

LARGEST_LIMIT = 100_000
#: With so few cards in the stock, nothing is hidden.
LAST_CARD = 1
FIRST_ROOM, GROWTH = 4096, 8
_CHUNK = 4096  # children between two chances for Python to hear Ctrl-C


class _Memory(threading.local):
    """A class depends on the number of work piles, so each number has its own cache."""

    def __init__(self) -> None:
        self.turn: Callable[[int], TurnSearch] = functools.cache(
            lambda _piles: new_turn(FIRST_ROOM, new_listings())
        )


_memory = _Memory()


def own_turn(piles: int) -> TurnSearch:
    """This thread's memory for searching games with so many work piles."""
    return _memory.turn(piles)


def list_afterstates(
    games: Array, trails: Array, limit: int, ending_stock: int = 0
) -> tuple[Array, Array]:
    """Each afterstate as a `DEAL`, and its row among some `STATE`s of the same rules.

    A row with at most `ending_stock` cards in its stock has one child, the end of its game.
    """
    found = [(np.empty(0, DEAL), np.empty(0, np.int64))]

    def advance(turn: TurnSearch, row: int) -> int:
        children, parents = np.empty(_CHUNK + limit, DEAL), np.empty(_CHUNK + limit, np.int64)
        row, size = _list(turn, games, trails, row, limit, ending_stock, children, parents)
        found.append((children[:size], parents[:size]))
        return row

    _through_rows(advance, games, limit)
    children, parents = zip(*found, strict=True)
    return joined(children), np.concatenate(parents)


def afterstates_of(deals: Array, limit: int = DEFAULT_LIMIT) -> tuple[Array, Array]:
    """`list_afterstates` for a player, who looks for the win once nothing is hidden."""
    return list_afterstates(*rows_of(states_at(deals)), limit, LAST_CARD)


def can_be_won(deals: Array) -> Array:
    """For deals of the same rules, with at most `LAST_CARD` in the stock. It never gives up."""
    ends = afterstates_of(deals)[0]
    return np.asarray(ends["start"]["home"] == ends["deck"])


def wins_by_drawing(deals: Array) -> Array:
    """`can_be_won`, for a player who first draws the last card, if it is still in the stock."""
    drawn = deals.copy()
    rows = np.flatnonzero(stock_sizes(deals))
    drawn[rows] = after_the_draw(deals.take(rows))
    return can_be_won(drawn)


def lines_to(
    states: States, choices: Array, width: int, ending_stock: int = LAST_CARD
) -> tuple[Array, Array]:
    """For each row, the actions to the child of that index and the draw, and how many they are.

    The children are those of `list_afterstates` at the default limit. A line is cut at `width`.
    """
    games, trails = rows_of(states)
    lines, lengths = np.zeros((len(games), width), np.uint8), np.zeros(len(games), np.int64)

    def advance(turn: TurnSearch, row: int) -> int:
        return _trace(turn, games, trails, row, ending_stock, choices, lines, lengths)

    _through_rows(advance, games, DEFAULT_LIMIT)
    return lines, lengths.clip(max=width)


def class_keys(deals: Array) -> Array:
    """For positions of one game, a hash that is equal within a class, whatever is safe to play."""
    keys = np.empty(len(deals), np.int64)
    if len(deals):
        _write_class_keys(own_turn(int(deals[0]["piles"])).listings, deals, keys)
    return keys


def distinct_classes(deals: Array, games: Array | int = 0) -> tuple[Array, Array]:
    """The first row of each class of each game, in order, and each row's index among those."""
    _, firsts, classes = np.unique(class_keys(deals) + games, True, True)
    return np.sort(firsts), firsts.argsort().argsort()[classes]


def _through_rows(advance: Callable[[TurnSearch, int], int], games: Array, limit: int) -> None:
    """`advance` gives the next row to do. If that is the same one, its ending needs more room."""
    if not len(games):
        return
    turn = own_turn(int(games[0]["deal"]["piles"]))
    row = 0
    if room_for(limit) > len(turn.nodes):
        turn = new_turn(room_for(limit), turn.listings)
    while row < len(games):
        before = row
        row = advance(turn, row)
        if row == before:
            turn = new_turn(GROWTH * len(turn.nodes), turn.listings)


@kernel
def _list(
    turn: TurnSearch,
    games: Array,
    trails: Array,
    row: int,
    limit: int,
    ending_stock: int,
    children: Array,
    parents: Array,
) -> tuple[int, int]:
    """Go on from `row` while the children fit. Return the next row, and how many they are."""
    size = 0
    while row < len(games) and size + limit <= len(children):
        game = games[index(row)]
        count = 1
        if game.allowed:
            count = search_turn(turn, game, trails[index(row)], limit, ending_stock)
        if count == NO_ROOM:
            break
        for choice in range(count):
            children[index(size)] = game.deal
            parents[index(size)] = row
            child = children[index(size)]
            position = afterstate(turn, choice) if game.allowed else position_of(game)
            if position != load(game.deal.start):
                child.number = -1
            store(child.start, position)
            if game.allowed:
                child.barred = 0
            size += 1
        row += 1
    return row, size


@kernel
def _trace(
    turn: TurnSearch,
    games: Array,
    trails: Array,
    first: int,
    ending_stock: int,
    choices: Array,
    lines: Array,
    lengths: Array,
) -> int:
    """Go on from the row `first`, and return the next."""
    end = min(len(games), first + _CHUNK)
    for row in range(first, end):
        if games[row].allowed:
            limit = DEFAULT_LIMIT if choices[row] else 1  # The first child needs no search.
            if search_turn(turn, games[row], trails[row], limit, ending_stock) == NO_ROOM:
                return row
            lengths[row] = write_line(turn, games[row], trails[row], choices[row], lines[row])
    return end


@kernel
def _write_class_keys(listings: Listings, deals: Array, keys: Array) -> None:
    for row in range(len(deals)):
        keys[row] = position_key(settled(listings, deals[row], load(deals[row].start)))
