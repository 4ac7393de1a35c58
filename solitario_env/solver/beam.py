"""One pass of the solver: a beam search with a layer for each draw.

A node is a family of positions (see `families`). In each layer the most promising nodes are
expanded first, up to a limit, and the `width` best go on to the next draw. A pass that never had
to leave anything out has tried everything, so if it finds no win, there is none.

Three rules prune without loss:
- A safe card goes to its foundation at once (the argument is at `rules.safe_cards`).
- Nothing is drawn from a node that another of the layer reaches by moving a work card to its
  foundation. That move does not touch the waste, so it can as well follow the draw. The other node
  has fewer cards at home, so a chain of such nodes ends in one that does draw.
- A position that is lost even in an easier game is given up (the argument is in `relaxation`).
"""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import count, index, lowest
from solitario_env.engine.compiling import called, inlined, kernel
from solitario_env.engine.heap import pop, push
from solitario_env.engine.layout import (
    DRAW,
    FROM_WASTE,
    POSITION,
    REARRANGEMENTS,
    Array,
    Position,
    Record,
)
from solitario_env.engine.rules import (
    load,
    load_work,
    play,
    position_key,
    safe_action,
    store,
    with_work,
)
from solitario_env.engine.value.judge import Judge, log_odds
from solitario_env.solver.families import Family, head_of, list_family
from solitario_env.solver.relaxation import CHEAPER, Relaxation, is_hopeless

NODE = np.dtype(
    [("position", POSITION), ("value", "f4"), ("parent", "i4"), ("elder", "i4")], align=True
)
PASS = np.dtype(
    [
        ("width", "i8"),
        ("room", "i8"),  # the most nodes in one layer
        ("patience", "i8"),  # the most positions of the easier game to try for one node
        ("visits", "i8"),  # positions reached, new or not
        ("size", "i8"),  # the nodes of all layers so far
        ("layer", "i8"),  # the first node of this layer
        ("queued", "i8"),
        ("source", "i8"),  # the next node of the layer before that may be drawn from
        ("bar", "i8"),  # the grade that it needs
        ("at_bar", "i8"),  # how many with just that grade may still go on
        ("winner", "i8"),  # the node that is won, or -1
        ("is_over", "i8"),
        ("left_out", "i8"),  # whether the pass has skipped anything
    ]
)
GRADES = 1024
_NO_ELDER = -1


class Search(NamedTuple):
    """The memory of one pass."""

    state: Array
    nodes: Array  # `elder` is a node that reaches this one by a move to a foundation
    heap: Array
    table: Array  # a hash table of node numbers; those of earlier layers count as empty
    tally: Array  # how many nodes have each grade
    heads: Array
    expanding: Family
    settling: Family
    relaxation: Relaxation
    judge: Judge
    whims: Array  # by spot: what this pass adds to a node's value while that card is in the waste


@called
def settled(search: Search, deal: Record, position: Position) -> Position:
    """The head of the family that a position is in once its safe cards have gone home."""
    while True:
        safe = safe_action(deal, position, -1)
        if not safe:
            return with_work(position, head_of(search.settling, search.heads, deal, position))
        position = play(deal, position, lowest(safe))


@called
def _visit(search: Search, deal: Record, reached: Position, parent: int) -> int:
    """The layer's node for a position, new or not; -1 if it is lost or the layer is full."""
    search.state[0].visits += 1
    if is_hopeless(search.relaxation, deal, reached, search.state[0].patience):
        return -1
    state, position = search.state[0], settled(search, deal, reached)
    slot, last = position_key(position), len(search.table) - 1
    while search.table[index(slot & last)] >= state.layer:
        twin: int = search.table[index(slot & last)] + 0
        known = search.nodes[index(twin)].position
        if known.waste == position.waste and load_work(known.work) == position.work:
            return twin
        slot += 1
    if state.size - state.layer == state.room or state.size == len(search.nodes):
        state.left_out = True
        return -1

    new: int = state.size + 0
    search.table[index(slot & last)] = new
    node = search.nodes[index(new)]
    store(node.position, position)
    node.parent, node.elder = parent, _NO_ELDER
    if position.drawn < deal.spots:
        node.value, spots = log_odds(search.judge, deal, position), position.waste
        while spots:
            node.value += search.whims[index(lowest(spots))]
            spots &= spots - 1
    else:
        node.value = -count(position.waste)
        state.winner = new if position.home == deal.deck else state.winner
    push(search.heap, state.queued, node.value, new)
    state.size += 1
    state.queued += 1
    return new


@inlined
def _expand(search: Search, deal: Record, parent: int) -> None:
    """Visit all that a node's family reaches in one move, without a draw."""
    position = load(search.nodes[index(parent)].position)
    members, size = search.expanding.members, list_family(search.expanding, deal, position)
    for i in range(size):
        member = with_work(position, load_work(members[i].work))
        actions = members[i].legal & ~REARRANGEMENTS & ~(1 << DRAW)
        while actions:
            action = lowest(actions)
            actions &= actions - 1
            after = play(deal, member, action)
            child = _visit(search, deal, after, parent)
            if child >= 0 and not FROM_WASTE >> action & 1:
                node = search.nodes[index(child)]
                if node.position.waste == position.waste and node.elder == _NO_ELDER:
                    node.elder = parent


@inlined
def _grade(node: Record) -> int:
    return min(max(int(node.value * 32) + GRADES // 2, 0), GRADES - 1)


@inlined
def _close_layer(search: Search, deal: Record) -> None:
    """Set the bar that the `width` best nodes to draw from will pass."""
    state, nodes, tally = search.state[0], search.nodes, search.tally
    for i in range(state.layer, state.size):
        eldest = i
        while nodes[index(eldest)].elder >= 0:
            eldest = nodes[index(eldest)].elder
        nodes[index(eldest)].value = max(nodes[index(eldest)].value, nodes[i].value)
    for grade in range(GRADES):
        tally[grade] = 0
    for i in range(state.layer, state.size):
        tally[_grade(nodes[i])] += nodes[i].elder == _NO_ELDER
    state.bar, state.at_bar = GRADES - 1, state.width
    while state.bar and tally[state.bar] <= state.at_bar:
        state.at_bar -= tally[state.bar]
        state.bar -= 1
    state.left_out |= tally[state.bar] > state.at_bar
    state.source, state.layer, state.queued = state.layer, state.size, 0


@inlined
def _spent(search: Search) -> int:
    listed = search.expanding.state[0].visited + search.settling.state[0].visited
    spent: int = search.state[0].visits + (search.relaxation.visited[0] + listed) // CHEAPER
    return spent


@kernel
def advance(search: Search, deals: Array, effort: int) -> int:
    """Go on with a pass for about `effort` positions, and return how many it took."""
    state, deal, before = search.state[0], deals[0], _spent(search)
    if not state.visits:
        _visit(search, deal, load(deal.start), -1)
    while not state.is_over and _spent(search) - before < effort:
        if state.winner >= 0:
            state.is_over = True
        elif state.source < state.layer:
            node = search.nodes[index(state.source)]
            grade = _grade(node) if node.elder == _NO_ELDER else -1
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
            _expand(search, deal, parent)
        else:
            state.left_out |= state.queued > 0
            state.is_over = (
                state.size == state.layer or search.nodes[state.layer].position.drawn == deal.spots
            )
            if not state.is_over:
                _close_layer(search, deal)
    return _spent(search) - before
