"""Choosing where to draw from, by racing the best few places against the draws to come.

Every candidate meets the same imagined stocks, so luck cancels out of their differences. One that
falls clearly behind the leader is dropped, which leaves the time to the close calls.
"""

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

_ENDING_POSITIONS = 300
_TWINS = 0.05  # log-odds within which two nodes with the same waste count as one choice
_CANDIDATE = np.dtype([("node", "i8"), ("total", "f8"), ("racing", "i8"), ("key", "i8")])


class Effort(NamedTuple):
    """How hard to think about one draw."""

    positions: int = 3000  # searched before the draw
    candidates: int = 6  # of those, how many are tried against the draws to come
    margin: float = 0.08  # and how far their chance of winning may lie below the best
    trials: int = 64  # about how many stocks are imagined at most
    draws: int = 2  # how many draws each trial looks ahead
    later_positions: int = 40  # searched after each of those
    ending: int = 0  # with so few cards in the stock, trials go on to the end of the game
    certainty: float = 2.0  # standard errors behind the leader at which a candidate is dropped
    trust: float = 0.0


class Lookahead(NamedTuple):
    """Working memory for one thread."""

    tree: Tree
    imagined: Array  # the deal, with its stock in an order made up for a trial
    candidates: Array
    outcomes: Array  # by candidate and trial: the chance of winning
    branches: Array  # by node: the last node on its path that took a card from the waste
    leaders: Array  # by branch: its best node


def new_lookahead(effort: Effort, most_nodes: int) -> Lookahead:
    return Lookahead(
        new_tree(max(effort.later_positions, _ENDING_POSITIONS)),
        np.zeros(1, DEAL),
        np.zeros(effort.candidates, _CANDIDATE),
        np.zeros((effort.candidates, effort.trials + 40)),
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
    listed, chosen = 0, best
    while chosen >= 0 and listed < effort.candidates and _chance(nodes[chosen].value) > floor:
        candidate = ahead.candidates[listed]
        candidate.node, candidate.total, candidate.racing = chosen, 0.0, True
        listed += 1
        taken, chosen = nodes[chosen], -1
        for branch in range(size):
            leader = ahead.leaders[branch]
            if leader < 0:
                continue
            same_waste = nodes[leader].position.waste == taken.position.waste
            if same_waste and nodes[leader].value > taken.value - _TWINS:
                ahead.leaders[branch] = -1
            elif chosen < 0 or nodes[leader].value > nodes[chosen].value:
                chosen = leader
    return listed


@inlined
def _imagine(imagined: Record, deal: Record, next_spot: int, state: int) -> int:
    """Put the card of `next_spot` on top of the stock, and shuffle the rest."""
    talon, drawn = imagined.talon, deal.start.drawn
    for spot in range(drawn, deal.spots):
        talon[spot] = deal.talon[spot]
    talon[drawn], talon[next_spot] = talon[next_spot], talon[drawn]
    for spot in range(deal.spots - 1, drawn + 1, -1):
        state, bits = splitmix(state)
        other = drawn + 1 + remainder(bits, spot - drawn)
        talon[spot], talon[other] = talon[other], talon[spot]
    return state


@called
def _trial(tree: Tree, judge: Judge, deal: Record, position: Position, effort: Effort) -> float:
    """The chance of winning after some draws, each answered as if the rest were unknown."""
    value, stock = 0.0, deal.spots - position.drawn
    for _ in range(stock if stock <= effort.ending else effort.draws):
        position = play(deal, position, DRAW)
        ending = position.drawn == deal.spots
        limit = _ENDING_POSITIONS if ending else effort.later_positions
        node = tree.nodes[index(search(tree, judge, deal, position, limit, ALL_ACTIONS))]
        if ending:
            return 1.0 if node.value == WON else 0.0
        position, value = load(node.position), node.value
    return _chance(value)


@inlined
def _drop_stragglers(
    ahead: Lookahead, listed: int, leader: int, trials: int, effort: Effort
) -> int:
    """Return how many candidates are still in the race."""
    racing = 0
    for i in range(listed):
        candidate = ahead.candidates[i]
        if candidate.racing and i != leader:
            gap = (ahead.candidates[leader].total - candidate.total) / trials
            spread = 0.0
            for trial in range(trials):
                spread += (ahead.outcomes[leader, trial] - ahead.outcomes[i, trial] - gap) ** 2
            candidate.racing = effort.certainty * math.sqrt(spread) / trials > gap + 0.002
        racing += candidate.racing
    return racing


@called
def choose(
    ahead: Lookahead, tree: Tree, judge: Judge, deal: Record, best: int, effort: Effort
) -> int:
    """The node of a finished search to draw from. The stock's real order plays no part."""
    racing = listed = _nominate(ahead, tree, best, effort)
    candidates, imagined = ahead.candidates, ahead.imagined[0]
    ahead.imagined[0] = deal
    leader = trials = state = 0
    while racing > 1 and trials < effort.trials:
        # In each round, every unseen card comes next once.
        for spot in range(deal.start.drawn, deal.spots):
            state = _imagine(imagined, deal, spot, state)
            forget(judge)
            for i in range(listed):
                if candidates[i].racing:
                    node = tree.nodes[candidates[i].node]
                    outcome = _trial(ahead.tree, judge, imagined, load(node.position), effort)
                    outcome += effort.trust * _chance(node.value)
                    ahead.outcomes[i, trials] = outcome
                    candidates[i].total += outcome
            trials += 1
        for i in range(listed):
            if candidates[i].racing and candidates[i].total > candidates[leader].total:
                leader = i
        if trials >= 12:
            racing = _drop_stragglers(ahead, listed, leader, trials, effort)
    chosen: int = candidates[leader].node if listed else best
    return chosen
