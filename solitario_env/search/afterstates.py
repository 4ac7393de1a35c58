"""The afterstates of a batch of games, and the moves that lead to them. `turns.py` finds them."""

import functools
import threading
from collections.abc import Callable

import numpy as np

from solitario_env.engine.position import (
    DEAL,
    Position,
    after_the_draw,
    joined,
    load,
    position_key,
    stock_size,
    stock_sizes,
    store,
)
from solitario_env.engine.state_kernels import position_of
from solitario_env.engine.states import States, rows_of, states_at
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import index
from solitario_env.jit.decorators import inlined, kernel
from solitario_env.search.equivalence import Listings, new_listings, settled
from solitario_env.search.turns import (
    NO_ROOM,
    Turn,
    afterstate,
    new_turn,
    search_afterstates,
    search_ending,
    write_line,
)

DEFAULT_LIMIT, LARGEST_LIMIT = 256, 100_000
#: With so few cards in the stock, nothing is hidden.
LAST_CARD = 1
#: Most classes are no afterstates, so the search has room for so many times the limit.
_CLASSES_FOR_EACH, _FEWEST_CLASSES = 4, 256
#: How many classes a search at the default limit has room for.
DEFAULT_CLASSES = _CLASSES_FOR_EACH * DEFAULT_LIMIT
FIRST_ROOM, GROWTH = 4096, 8
_CHUNK = 4096  # children between two chances for Python to hear Ctrl-C


class _Memory(threading.local):
    """A class depends on the number of work piles, so each number has its own cache."""

    def __init__(self) -> None:
        self.turn: Callable[[int], Turn] = functools.cache(
            lambda _piles: new_turn(FIRST_ROOM, new_listings())
        )


_memory = _Memory()


def own_turn(piles: int) -> Turn:
    """This thread's memory for searching games with so many work piles."""
    return _memory.turn(piles)


def list_afterstates(
    games: Array, trails: Array, limit: int, ending_stock: int = 0
) -> tuple[Array, Array]:
    """Each afterstate as a `DEAL`, and its row among some `STATE`s of the same rules.

    A row with at most `ending_stock` cards in its stock has one child, the end of its game.
    """
    found = [(np.empty(0, DEAL), np.empty(0, np.int64))]

    def advance(turn: Turn, row: int) -> int:
        children, parents = np.empty(_CHUNK + limit, DEAL), np.empty(_CHUNK + limit, np.int64)
        sizes = limit, _room(limit), ending_stock
        row, size = _list(turn, games, trails, row, *sizes, children, parents)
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
    drawn, rows = deals.copy(), np.flatnonzero(stock_sizes(deals))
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

    def advance(turn: Turn, row: int) -> int:
        return _trace(
            turn, games, trails, row, DEFAULT_CLASSES, ending_stock, choices, lines, lengths
        )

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


def _room(limit: int) -> int:
    return max(_CLASSES_FOR_EACH * limit, _FEWEST_CLASSES)


def _through_rows(advance: Callable[[Turn, int], int], games: Array, limit: int) -> None:
    """`advance` gives the next row to do. If that is the same one, its ending needs more room."""
    if not len(games):
        return
    turn, row = own_turn(int(games[0]["deal"]["piles"])), 0
    if _room(limit) > len(turn.nodes):
        turn = new_turn(_room(limit), turn.listings)
    while row < len(games):
        before, row = row, advance(turn, row)
        if row == before:
            turn = new_turn(GROWTH * len(turn.nodes), turn.listings)


@inlined
def _is_ending(game: Record, ending_stock: int) -> bool:
    return stock_size(game.deal, position_of(game)) <= ending_stock


@inlined
def _store_child(children: Array, at: int, game: Record, position: Position) -> None:
    children[index(at)] = game.deal
    child = children[index(at)]
    if position != load(game.deal.start):
        child.number = -1
    store(child.start, position)
    if game.allowed:
        child.barred = 0


@kernel
def _list(
    turn: Turn,
    games: Array,
    trails: Array,
    row: int,
    limit: int,
    room: int,
    ending_stock: int,
    children: Array,
    parents: Array,
) -> tuple[int, int]:
    """Go on from `row` while the children fit. Return the next row, and how many they are."""
    size = 0
    while row < len(games) and size + limit <= len(children):
        game, first = games[index(row)], size
        if not game.allowed:
            _store_child(children, size, game, position_of(game))
            size += 1
        elif _is_ending(game, ending_stock):
            end = search_ending(turn, game, trails[index(row)])
            if end == NO_ROOM:
                break
            _store_child(children, size, game, afterstate(turn, end))
            size += 1
        else:
            for node in range(search_afterstates(turn, game, trails[index(row)], room)):
                if not turn.nodes[node].is_dominated and size - first < limit:
                    _store_child(children, size, game, afterstate(turn, node))
                    size += 1
        for child in range(first, size):
            parents[child] = row
        row += 1
    return row, size


@kernel
def _trace(
    turn: Turn,
    games: Array,
    trails: Array,
    first: int,
    room: int,
    ending_stock: int,
    choices: Array,
    lines: Array,
    lengths: Array,
) -> int:
    """Go on from the row `first`, and return the next."""
    end = min(len(games), first + _CHUNK)
    for row in range(first, end):
        game, trail, node = games[row], trails[row], 0
        if not game.allowed:
            continue
        if _is_ending(game, ending_stock):
            node = search_ending(turn, game, trail)
            if node == NO_ROOM:
                return row
        else:
            # The first child is the root, which needs no search.
            size, passed = search_afterstates(turn, game, trail, room if choices[row] else 1), 0
            while node + 1 < size and passed < choices[row]:
                node += 1
                passed += not turn.nodes[index(node)].is_dominated
        lengths[row] = write_line(turn, game, trail, node, lines[row])
    return end


@kernel
def _write_class_keys(listings: Listings, deals: Array, keys: Array) -> None:
    for row in range(len(deals)):
        position = load(deals[row].start)
        position = settled(listings.settling, listings.representatives, deals[row], position)
        keys[row] = position_key(position)
