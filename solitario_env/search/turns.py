"""One turn: the classes of positions that a player reaches before the next draw.

The search is breadth first over equivalence classes, with the safe cards at home. Its *afterstates*
are the classes that are worth drawing from. A class is not, if another reaches it by taking a work
card to its foundation: that move leaves the waste alone, so it can as well follow the draw.

Once nothing is hidden, the same search looks for the win instead, with the shortest waste first.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.position import (
    CARDS,
    PILES,
    POSITION,
    Position,
    load,
    load_work,
    position_key,
    stock_size,
    store,
    store_work,
    with_work,
)
from solitario_env.engine.rules import DRAW, FROM_WASTE, REARRANGEMENTS, WASTE_TO_FOUNDATION, play
from solitario_env.engine.state_kernels import position_of
from solitario_env.jit import Array, Record, called, inlined, record_type
from solitario_env.jit.bits import as_int, has, index, members, msb, popcount, slot_of
from solitario_env.jit.heap import QUEUED, pop, push
from solitario_env.search.equivalence import (
    NO_WAY,
    Listings,
    list_allowed,
    list_class,
    member_at,
    representative,
    roomiest_member,
    safe_action,
    trace_line,
    with_safe_cards_home,
    write_safe_moves,
    write_way,
)

#: In place of a count or a node: the search for the win needs more room.
NO_ROOM = -1
#: How many afterstates of one turn are listed, unless the caller says otherwise.
DEFAULT_LIMIT = 256
#: Most classes are no afterstates, so the search has room for so many times the limit.
_CLASSES_FOR_EACH, _FEWEST_CLASSES = 4, 256

_NODE = record_type(
    position=POSITION,  # as it was first reached
    settled=POSITION,  # its class's representative
    shown=("i8", PILES),  # the arrangement that stands for it as an afterstate
    parent="i4",
    is_dominated="i4",
)
_SLOT = record_type(search="i8", node="i8")
_STATE = record_type(searches="i8", size="i8", room="i8", slots="i8", is_cut="i8")
_SAME_FOR_ALL = 1 << DRAW | 1 << WASTE_TO_FOUNDATION  # These lead every member to one class.
_LONGEST_CHAIN = 2 * CARDS + 1  # the last draw, and at most two irreversible moves for each card


class TurnSearch(NamedTuple):
    """The memory of one search at a time. Node 0 is the root."""

    state: Array
    nodes: Array
    found: Array  # the nodes that are afterstates, nearest first
    table: Array  # a hash table, emptied by counting searches
    heap: Array
    chain: Array
    listings: Listings


def new_turn(room: int, listings: Listings) -> TurnSearch:
    return TurnSearch(
        np.zeros(1, _STATE),
        np.empty(room, _NODE),
        np.empty(room, np.int64),
        np.zeros(2 << room.bit_length(), _SLOT),
        np.empty(room, QUEUED),
        np.empty(_LONGEST_CHAIN, POSITION),
        listings,
    )


@inlined
def _add(turn: TurnSearch, position: Position, parent: int) -> None:
    node = turn.nodes[index(turn.state[0].size)]
    store(node.position, position)
    node.parent = parent
    node.is_dominated = False
    turn.state[0].size += 1


@inlined
def _visit(turn: TurnSearch, deal: Record, reached: Position, parent: int) -> int:
    """The node of a position's class, new or not; 0 if there is no room for it."""
    state = turn.state[0]
    position = with_safe_cards_home(deal, reached)
    key = with_work(position, representative(turn.listings, deal, position))
    slot = position_key(key)
    while True:
        entry = turn.table[slot_of(slot, state.slots)]
        if entry.search != state.searches:
            break
        if load(turn.nodes[index(entry.node)].settled) == key:
            return as_int(entry.node)
        slot += 1
    if state.size == state.room:
        state.is_cut = True
        return 0
    entry.search, entry.node = state.searches, state.size
    store(turn.nodes[index(state.size)].settled, key)
    _add(turn, position, parent)
    return as_int(entry.node)


@inlined
def _begin(turn: TurnSearch, game: Record, room: int) -> None:
    state = turn.state[0]
    position = position_of(game)
    state.searches += 1
    state.size = 0
    state.room = room
    state.slots = 4 << msb(room)
    state.is_cut = False
    if safe_action(game.deal, position, game.allowed):
        position = with_safe_cards_home(game.deal, position)
    _add(turn, position, 0)


@inlined
def _list_members(turn: TurnSearch, game: Record, trail: Array, node: int) -> int:
    """List a node's class. The repeat rule holds until the first irreversible move.

    Where it leaves no way to one, the env lets the player go back, so there it is ignored.
    """
    listing = turn.listings.expanding
    position = load(turn.nodes[index(node)].position)
    if not node and position.home == game.deal.start.home:
        size = list_allowed(listing, game.deal, position, trail)
        for member in range(size):
            if listing.members[member].legal & ~REARRANGEMENTS:
                return size
    return list_class(listing, game.deal, position)


@inlined
def _expand(turn: TurnSearch, game: Record, trail: Array, parent: int, may_draw: bool) -> bool:
    """Visit all that a node's class reaches in one irreversible move. Return whether it has any."""
    deal = game.deal
    listing = turn.listings.expanding
    has_way_on = False
    position = load(turn.nodes[index(parent)].position)
    size = _list_members(turn, game, trail, parent)
    shown = roomiest_member(listing, size) if position.drawn < deal.spots else 0
    store_work(turn.nodes[index(parent)].shown, member_at(listing, shown, position).work)
    for member in range(size):
        skipped = REARRANGEMENTS | (_SAME_FOR_ALL if member else (not may_draw) << DRAW)
        for action in members(listing.members[member].legal & ~skipped):
            after = play(deal, member_at(listing, member, position), action)
            child = _visit(turn, deal, after, parent)
            has_way_on = True
            node = turn.nodes[index(child)]
            if child and not has(FROM_WASTE, action) and node.position.waste == position.waste:
                node.is_dominated = True
    return has_way_on


@inlined
def _search_ending(turn: TurnSearch, game: Record, trail: Array) -> int:
    """The won node, or else the stuck one with the most cards at home, or `NO_ROOM`.

    It may draw, which is honest with at most one card in the stock.
    """
    _begin(turn, game, len(turn.nodes))
    state = turn.state[0]
    queued = 0
    listed = 0
    best = NO_ROOM
    best_score = -1
    while not state.is_cut:
        for new in range(listed, state.size):
            position = turn.nodes[new].position
            push(turn.heap, queued, popcount(position.home) - 4 * popcount(position.waste), new)
            queued += 1
        if not queued:
            return best
        listed = state.size
        node = as_int(pop(turn.heap, queued))
        queued -= 1
        home = turn.nodes[index(node)].position.home
        if not _expand(turn, game, trail, node, True):
            if home == game.deal.deck:
                return node
            if popcount(home) > best_score:
                best = node
                best_score = popcount(home)
    return NO_ROOM


def room_for(limit: int) -> int:
    """How many classes a search for so many afterstates lists. The first one is the root."""
    return max(_CLASSES_FOR_EACH * limit, _FEWEST_CLASSES) if limit > 1 else 1


_room_for = inlined(room_for)


@called
def search_turn(turn: TurnSearch, game: Record, trail: Array, limit: int, ending_stock: int) -> int:
    """Find up to `limit` afterstates of a `STATE`, and return how many they are, or `NO_ROOM`.

    With at most `ending_stock` cards in its stock it has just one, which is the end of its game.
    """
    if stock_size(game.deal, position_of(game)) <= ending_stock:
        turn.found[0] = _search_ending(turn, game, trail)
        return NO_ROOM if turn.found[0] == NO_ROOM else 1
    _begin(turn, game, _room_for(limit))
    done = count = 0
    while done < turn.state[0].size:
        _expand(turn, game, trail, done, False)
        done += 1
    for node in range(done):
        turn.found[index(count)] = node
        count += not turn.nodes[node].is_dominated
    return min(count, limit)


@inlined
def afterstate(turn: TurnSearch, choice: int) -> Position:
    """One of those that `search_turn` has found."""
    stored = turn.nodes[index(turn.found[choice])]
    return with_work(load(stored.position), load_work(stored.shown))


@called
def write_line(turn: TurnSearch, game: Record, trail: Array, choice: int, line: Array) -> int:
    """Write the actions to an afterstate and the draw, or to the end; return their number.

    What does not fit is left out, but counted.
    """
    deal = game.deal
    listing = turn.listings.expanding
    first = len(turn.chain)
    node = turn.found[choice]
    goal = load(turn.nodes[index(node)].position)
    while node:
        first -= 1
        store(turn.chain[index(first)], load(turn.nodes[index(node)].settled))
        node = as_int(turn.nodes[index(node)].parent)
    position = position_of(game)
    length = 0
    if position.home != turn.nodes[0].position.home:
        position, length = write_safe_moves(deal, position, line, length)
    size = _list_members(turn, game, trail, 0)
    if first < len(turn.chain):
        length = trace_line(turn.listings, size, deal, position, turn.chain[first:], line, length)
        size = list_class(listing, deal, goal)
    if length == NO_WAY or goal.drawn == deal.spots:
        return max(length, 0)
    return write_way(listing, roomiest_member(listing, size), DRAW, line, length)
