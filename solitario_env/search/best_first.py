"""Best-first search through the positions that can be reached without a draw."""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.actions import ACTION_COUNT, ALL_ACTIONS, DRAW, FROM_WASTE, ActionSet
from solitario_env.engine.position import POSITION, Position, load, position_key, stock_size, store
from solitario_env.engine.rules import legal_actions, play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import as_int, has, index, members, msb, popcount, slot_of
from solitario_env.jit.decorators import called, inlined
from solitario_env.jit.heap import QUEUED, pop, push
from solitario_env.nnue.evaluator import Evaluator, log_odds
from solitario_env.nnue.network import chance
from solitario_env.search.safe_moves import safe_action

#: The value of a position with no waste and no stock, from which the game cannot be lost.
WON = 1000.0
_AGE_BONUS = 1e-5  # among equals the older node goes first, which keeps lines short

_NODE = np.dtype(
    [("position", POSITION), ("value", "f4"), ("parent", "i4"), ("action", "i4"), ("depth", "i4")]
)
_STATE = np.dtype([("size", "i8"), ("searches", "i8")])
_SEEN = np.dtype([("key", "i8"), ("search", "i8")])


class Tree(NamedTuple):
    """The nodes of one search at a time. Node 0 is the root."""

    nodes: Array
    state: Array
    heap: Array  # the nodes not yet expanded, best first
    seen: Array  # a hash table, emptied by counting searches


class Limits(NamedTuple):
    """How many positions to search before a draw, and how many for the win at the end."""

    usual: int
    ending: int
    #: The largest stock at which the end begins. A single card is no longer hidden.
    ending_stock: int = 1
    #: The actions that are tried before a draw.
    usual_actions: ActionSet = ALL_ACTIONS


def new_tree(most_nodes: int) -> Tree:
    room = most_nodes + ACTION_COUNT
    table = 1 << (2 * room).bit_length()
    return Tree(
        np.zeros(room, _NODE), np.zeros(1, _STATE), np.zeros(room, QUEUED), np.zeros(table, _SEEN)
    )


@inlined
def _is_new(tree: Tree, key: int, slots: int) -> bool:
    search, slot = tree.state[0].searches, key
    while True:
        entry = tree.seen[slot_of(slot, slots)]
        if entry.search != search:
            entry.key, entry.search = key, search
            return True
        if entry.key == key:
            return False
        slot += 1


@inlined
def _value(evaluator: Evaluator, deal: Record, position: Position, is_ending: bool) -> float:
    if not is_ending:
        return log_odds(evaluator, deal, position)
    if not position.waste and position.drawn == deal.spots:
        return WON
    return popcount(position.home) - popcount(position.waste)


@called
def _search(
    tree: Tree,
    evaluator: Evaluator,
    deal: Record,
    root: Position,
    limit: int,
    first_actions: ActionSet,
    tried: ActionSet,
    is_ending: bool,
) -> int:
    """Visit up to about `limit` positions, and return the node that is best to draw from.

    Actions are kept to `tried`, and the root's also to `first_actions`. If `is_ending`, the search
    looks for a win instead. `limit` may not exceed the size that the tree was made for.
    """
    nodes, heap = tree.nodes, tree.heap
    slots = 1 << 1 + msb(2 * (limit + ACTION_COUNT))
    tree.state[0].searches += 1
    store(nodes[0].position, root)
    nodes[0].value, nodes[0].depth = _value(evaluator, deal, root, is_ending), 0
    _is_new(tree, position_key(root), slots)
    push(heap, 0, nodes[0].value, 0)
    size, queued, best = 1, 1, 0
    while queued and size < limit and nodes[index(best)].value < WON:
        parent = pop(heap, queued)
        queued -= 1
        position = load(nodes[index(parent)].position)
        actions = legal_actions(deal, position) & tried
        actions &= ALL_ACTIONS if parent else first_actions
        forced = safe_action(deal, position, actions)
        for action in members(forced or actions):
            after = play(deal, position, action)
            if not _is_new(tree, position_key(after), slots):
                continue
            node = nodes[index(size)]
            store(node.position, after)
            node.value = _value(evaluator, deal, after, is_ending)
            node.parent, node.action = parent, action
            node.depth = nodes[index(parent)].depth + 1
            if node.value > nodes[index(best)].value or (forced and parent == best):
                best = size
            push(heap, queued, node.value - size * _AGE_BONUS, size)
            size += 1
            queued += 1
    tree.state[0].size = size
    return best


@inlined
def search_turn(
    tree: Tree,
    evaluator: Evaluator,
    deal: Record,
    root: Position,
    limits: Limits,
    first_actions: ActionSet,
) -> tuple[int, bool]:
    """The best node, and whether it came from a search for the win in place of the network's."""
    is_ending = stock_size(deal, root) <= limits.ending_stock
    limit = limits.ending if is_ending else limits.usual
    tried = ALL_ACTIONS if is_ending else limits.usual_actions & ~(1 << DRAW)
    node = _search(tree, evaluator, deal, root, limit, first_actions, tried, is_ending)
    return index(node), is_ending


@inlined
def chance_at(tree: Tree, node: int, is_ending: bool) -> float:
    """The chance of winning that `search_turn` found."""
    value = tree.nodes[node].value
    return (1.0 if value == WON else 0.0) if is_ending else chance(value)


@inlined
def path_to(tree: Tree, node: int, actions: Array) -> int:
    """Write the actions that lead from the root to a node, and return how many they are."""
    length: int = tree.nodes[node].depth
    for i in range(length - 1, -1, -1):
        actions[index(i)], node = tree.nodes[index(node)].action, tree.nodes[index(node)].parent
    return length


@inlined
def without_deferrable_moves(tree: Tree, deal: Record, node: int) -> int:
    """The ancestor that lacks a node's moves since its last from the waste, but for safe ones.

    It is at least as good to draw from: those moves can follow the draw, when more is known.
    """
    ancestor = node
    while node and not has(FROM_WASTE, tree.nodes[node].action):
        action, node = tree.nodes[node].action, as_int(tree.nodes[node].parent)
        if not safe_action(deal, load(tree.nodes[node].position), 1 << action):
            ancestor = node
    return ancestor
