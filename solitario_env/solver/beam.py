"""One pass of the solver: a beam search with a layer for each draw.

A node is a class of positions (see `equivalence`). In each layer the most promising nodes are
expanded first, up to a limit, and the `width` best go on to the next draw. A pass that never had
to leave anything out has tried everything, so if it finds no win, there is none.

Three rules prune without loss:
- A safe card goes to its foundation at once (the argument is at `safe_cards`).
- Nothing is drawn from a node that another of the layer, its *dominator*, reaches by moving a work
  card to its foundation. That move does not touch the waste, so it can as well follow the draw. A
  dominator has fewer cards at home, so a chain of them ends in one that does draw.
- A position that is lost even in an easier game is given up (the argument is in `relaxation`).
"""

from typing import NamedTuple

from solitario_env.engine.position import (
    POSITION,
    Position,
    load,
    load_work,
    position_key,
    store,
)
from solitario_env.engine.rules import DRAW, FROM_WASTE, REARRANGEMENTS, play
from solitario_env.jit import Array, Record, called, inlined, kernel, record_type
from solitario_env.jit.bits import as_int, has, index, members, popcount, slot_of
from solitario_env.jit.heap import pop, push
from solitario_env.nnue.network import Evaluator, log_odds
from solitario_env.search.equivalence import Listings, list_class, member_at, settled
from solitario_env.solver.relaxation import CHEAPER, Relaxation, is_hopeless

NODE = record_type(position=POSITION, value="f4", parent="i4", dominator="i4", align=True)
PASS = record_type(
    width="i8",
    room="i8",  # the most nodes in one layer
    node_budget="i8",  # the most positions of the relaxation to try for one node
    visits="i8",  # positions reached, new or not
    size="i8",  # the nodes of all layers so far
    layer="i8",  # the first node of this layer
    queued="i8",
    source="i8",  # the next node of the layer before that may be drawn from
    bar="i8",  # the grade that it needs
    at_bar="i8",  # how many with just that grade may still go on
    winner="i8",  # the node that is won, or -1
    is_over="i8",
    left_out="i8",  # whether the pass has skipped anything
)
GRADES = 1024
_UNDOMINATED = -1


class Search(NamedTuple):
    """The memory of one pass."""

    state: Array
    nodes: Array
    heap: Array
    table: Array  # a hash table of node numbers; those of earlier layers count as empty
    histogram: Array  # how many nodes have each grade
    listings: Listings
    relaxation: Relaxation
    evaluator: Evaluator
    noise: Array  # by spot: what this pass adds to a node's value while that card is in the waste


@called
def _visit(search: Search, deal: Record, reached: Position, parent: int) -> int:
    """The layer's node for a position, new or not; -1 if it is lost or the layer is full."""
    search.state[0].visits += 1
    if is_hopeless(search.relaxation, deal, reached, search.state[0].node_budget):
        return -1
    state = search.state[0]
    position = settled(search.listings, deal, reached)
    slot = position_key(position)
    slots = len(search.table)
    while search.table[slot_of(slot, slots)] >= state.layer:
        twin = as_int(search.table[slot_of(slot, slots)])
        known = search.nodes[index(twin)].position
        if known.waste == position.waste and load_work(known.work) == position.work:
            return twin
        slot += 1
    if state.size - state.layer == state.room or state.size == len(search.nodes):
        state.left_out = True
        return -1

    new = as_int(state.size)
    search.table[slot_of(slot, slots)] = new
    node = search.nodes[index(new)]
    store(node.position, position)
    node.parent, node.dominator = parent, _UNDOMINATED
    if position.drawn < deal.spots:
        node.value = log_odds(search.evaluator, deal, position)
        for spot in members(position.waste):
            node.value += search.noise[index(spot)]
    else:
        node.value = -popcount(position.waste)
        state.winner = new if position.home == deal.deck else state.winner
    push(search.heap, state.queued, node.value, new)
    state.size += 1
    state.queued += 1
    return new


@inlined
def _expand(search: Search, deal: Record, parent: int) -> None:
    """Visit all that a node's class reaches in one move, without a draw."""
    position = load(search.nodes[index(parent)].position)
    listing = search.listings.expanding
    for i in range(list_class(listing, deal, position)):
        for action in members(listing.members[i].legal & ~REARRANGEMENTS & ~(1 << DRAW)):
            after = play(deal, member_at(listing, i, position), action)
            child = _visit(search, deal, after, parent)
            if child >= 0 and not has(FROM_WASTE, action):
                node = search.nodes[index(child)]
                if node.position.waste == position.waste and node.dominator == _UNDOMINATED:
                    node.dominator = parent


@inlined
def _grade(node: Record) -> int:
    return min(max(int(node.value * 32) + GRADES // 2, 0), GRADES - 1)


@inlined
def _close_layer(search: Search, deal: Record) -> None:
    """Set the bar that the `width` best nodes to draw from will pass."""
    state = search.state[0]
    nodes = search.nodes
    histogram = search.histogram
    for i in range(state.layer, state.size):
        root = i
        while nodes[index(root)].dominator >= 0:
            root = nodes[index(root)].dominator
        nodes[index(root)].value = max(nodes[index(root)].value, nodes[i].value)
    for grade in range(GRADES):
        histogram[grade] = 0
    for i in range(state.layer, state.size):
        histogram[_grade(nodes[i])] += nodes[i].dominator == _UNDOMINATED
    state.bar = GRADES - 1
    state.at_bar = state.width
    while state.bar and histogram[state.bar] <= state.at_bar:
        state.at_bar -= histogram[state.bar]
        state.bar -= 1
    state.left_out |= histogram[state.bar] > state.at_bar
    state.source = state.layer
    state.layer = state.size
    state.queued = 0


@inlined
def _spent(search: Search) -> int:
    _, expanding, settling = search.listings
    listed = expanding.state[0].visited + settling.state[0].visited
    spent: int = search.state[0].visits + (search.relaxation.visited[0] + listed) // CHEAPER
    return spent


@kernel
def advance(search: Search, deals: Array, effort: int) -> int:
    """Go on with a pass for about `effort` positions, and return how many it took."""
    state = search.state[0]
    deal = deals[0]
    before = _spent(search)
    if not state.visits:
        _visit(search, deal, load(deal.start), -1)
    while not state.is_over and _spent(search) - before < effort:
        if state.winner >= 0:
            state.is_over = True
        elif state.source < state.layer:
            node = search.nodes[index(state.source)]
            grade = _grade(node) if node.dominator == _UNDOMINATED else -1
            if grade > state.bar or (grade == state.bar and state.at_bar):
                state.at_bar -= grade == state.bar
                _visit(search, deal, play(deal, load(node.position), DRAW), state.source)
            state.source += 1
        elif (
            state.queued
            and state.size - state.layer < state.room
            and state.size < len(search.nodes)
        ):
            parent = pop(search.heap, state.queued)
            state.queued -= 1
            _expand(search, deal, as_int(parent))
        else:
            state.left_out |= state.queued > 0
            state.is_over = (
                state.size == state.layer or search.nodes[state.layer].position.drawn == deal.spots
            )
            if not state.is_over:
                _close_layer(search, deal)
    return _spent(search) - before
