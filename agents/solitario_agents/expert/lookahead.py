"""Choosing where to draw from, by trying the best few places against the draws to come."""

import math
from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import index, remainder
from solitario_env.engine.compiling import called, inlined
from solitario_env.engine.dealing import splitmix
from solitario_env.engine.layout import DEAL, DRAW, FROM_WASTE, Array, Position, Record
from solitario_env.engine.rules import load, play
from solitario_env.engine.value.judge import Judge, forget
from solitario_env.engine.value.tree import ALL_ACTIONS, WON, Tree, new_tree, search

_ENDING_POSITIONS = 1000
_CANDIDATE = np.dtype(
    [("node", "i8"), ("total", "f8"), ("lead", "f8"), ("lead_squared", "f8"), ("last", "f8")]
)


class Effort(NamedTuple):
    """How hard to think about one draw."""

    positions: int = 3000  # searched before the draw
    candidates: int = 6  # of those, how many are tried against the draws to come
    margin: float = 0.08  # and how far their chance of winning may lie below the best
    passes: int = 1  # how many times each unseen card is tried as the next
    draws: int = 1  # how many draws each trial looks ahead
    later_positions: int = 100  # searched after each of those


class Lookahead(NamedTuple):
    """Working memory for one thread."""

    tree: Tree
    imagined: Array  # the deal, with its stock in an order made up for a trial
    candidates: Array
    branches: Array  # by node: the last node on its path that took a card from the waste
    leaders: Array  # by branch: its best node


def new_lookahead(effort: Effort, most_nodes: int) -> Lookahead:
    return Lookahead(
        new_tree(max(effort.later_positions, _ENDING_POSITIONS)),
        np.zeros(1, DEAL),
        np.zeros(effort.candidates, _CANDIDATE),
        np.zeros(most_nodes, np.int64),
        np.zeros(most_nodes, np.int64),
    )


@inlined
def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50.0)))


@inlined
def _nominate(ahead: Lookahead, tree: Tree, best: int, effort: Effort) -> int:
    """List the best nodes that differ in earnest, and return how many there are.

    Any move but one from the waste could as well be made after the draw. So nodes that follow the
    same last move from the waste are one choice, for which their best speaks.
    """
    nodes, size = tree.nodes, tree.state[0].size
    for node in range(size):
        is_branch = node == 0 or FROM_WASTE >> nodes[node].action & 1
        branch = node if is_branch else ahead.branches[nodes[node].parent]
        ahead.branches[node], ahead.leaders[node] = branch, -1
        if is_branch or nodes[node].value > nodes[ahead.leaders[branch]].value:
            ahead.leaders[branch] = node

    floor = _chance(nodes[best].value) - effort.margin
    count, chosen = 0, best
    while chosen >= 0 and count < effort.candidates and _chance(nodes[chosen].value) > floor:
        ahead.candidates[count].node = chosen
        count += 1
        taken, chosen = nodes[chosen], -1
        for branch in range(size):
            leader = ahead.leaders[branch]
            if leader < 0:
                continue
            same_waste = nodes[leader].position.waste == taken.position.waste
            if same_waste and nodes[leader].value > taken.value - SAME:
                ahead.leaders[branch] = -1
            elif chosen < 0 or nodes[leader].value > nodes[chosen].value:
                chosen = leader
    return count


import os

SAME = float(os.environ.get("SAME", 0.05))


@inlined
def _imagine(deal: Record, drawn: int, next_spot: int, state: int) -> int:
    """Put the card of `next_spot` on top of the stock, and shuffle the rest."""
    talon = deal.talon
    talon[drawn], talon[next_spot] = talon[next_spot], talon[drawn]
    for spot in range(deal.spots - 1, drawn + 1, -1):
        state, bits = splitmix(state)
        other = drawn + 1 + remainder(bits, spot - drawn)
        talon[spot], talon[other] = talon[other], talon[spot]
    return state


@called
def _trial(tree: Tree, judge: Judge, deal: Record, position: Position, effort: Effort) -> float:
    """The chance of winning after some draws, each answered as if the rest were unknown."""
    value = 0.0
    for _ in range(effort.draws):
        position = play(deal, position, DRAW)
        ending = position.drawn == deal.spots
        limit = _ENDING_POSITIONS if ending else effort.later_positions
        node = tree.nodes[index(search(tree, judge, deal, position, limit, ALL_ACTIONS))]
        if ending:
            return 1.0 if node.value == WON else 0.0
        position, value = load(node.position), node.value
    return _chance(value)


@called
def choose(
    ahead: Lookahead, tree: Tree, judge: Judge, deal: Record, best: int, effort: Effort
) -> int:
    """The node of a finished search to draw from. The stock's real order plays no part."""
    count = _nominate(ahead, tree, best, effort)
    candidates, drawn = ahead.candidates, deal.start.drawn
    for i in range(count):
        candidates[i].total = 0.0
    state = 0
    for _ in range(effort.passes):
        if count < 2:
            break
        for spot in range(drawn, deal.spots):
            ahead.imagined[0] = deal
            state = _imagine(ahead.imagined[0], drawn, spot, state)
            forget(judge)
            for i in range(count):
                position = load(tree.nodes[candidates[i].node].position)
                candidates[i].total += _trial(
                    ahead.tree, judge, ahead.imagined[0], position, effort
                )
    winner = 0
    for i in range(count):
        if candidates[i].total > candidates[winner].total:
            winner = i
    return candidates[winner].node if count else best
