"""Choosing where to draw from, by racing the best few places against the draws to come.

Every candidate meets the same sampled stocks (common random numbers), so luck cancels out of their
differences. One that falls clearly behind the leader is dropped, which leaves the time to the close
calls.
"""

import math
from typing import NamedTuple

import numpy as np

from solitario_env.engine.actions import ALL_ACTIONS, DRAW, FROM_WASTE
from solitario_env.engine.card_sets import CARDS
from solitario_env.engine.position import DEAL, Position, load
from solitario_env.engine.rules import play
from solitario_env.jit.arrays import Array, Record
from solitario_env.jit.bits import has, mix, shift_down
from solitario_env.jit.decorators import called, inlined
from solitario_env.nnue.evaluator import Evaluator, clear_cache
from solitario_env.nnue.network import chance
from solitario_env.search.best_first import Limits, Tree, chance_at, new_tree, search_turn

_ENDING_POSITIONS = 600  # searched for a win, once the last card is known
_CERTAINTY = 2.0  # standard errors behind the leader at which a candidate is dropped
_FEWEST_TRIALS = 12  # before any candidate is dropped
_TIE = 0.002  # a chance of winning too small to go on racing for
_TWINS = 0.05  # log-odds within which two nodes with the same waste count as one choice
_CANDIDATE = np.dtype([("node", "i8"), ("total", "f8"), ("racing", "i8")])


class Race(NamedTuple):
    """How much to search before one draw."""

    candidates: int  # how many places to draw from are tried
    margin: float  # how far their chance of winning may seem to lie below the best
    trials: int  # about how many stocks are sampled at most
    draws: int  # how many draws each trial looks ahead
    positions: int  # searched after each of those


class Races(NamedTuple):
    usual: Race
    #: The network errs most at the end of the stock, where trials can also go on to the game's end.
    late: Race


_LATE_STOCK = 4
EXPERT_RACES = Races(
    usual=Race(candidates=5, margin=0.06, trials=24, draws=2, positions=40),
    late=Race(candidates=10, margin=0.25, trials=24, draws=_LATE_STOCK, positions=150),
)


class Lookahead(NamedTuple):
    """Working memory for one thread."""

    races: Races
    tree: Tree
    sample: Array  # the deal, with its stock in an order made up for a trial
    candidates: Array
    outcomes: Array  # by candidate and trial: the chance of winning
    branches: Array  # by node: the last node on its path that took a card from the waste
    leaders: Array  # by branch: its best node


def new_lookahead(most_nodes: int, races: Races) -> Lookahead:
    candidates = max(race.candidates for race in races)
    return Lookahead(
        races,
        new_tree(_ENDING_POSITIONS),
        np.zeros(1, DEAL),
        np.zeros(candidates, _CANDIDATE),
        np.zeros((candidates, max(race.trials for race in races) + CARDS)),
        np.zeros(most_nodes, np.int64),
        np.zeros(most_nodes, np.int64),
    )


@inlined
def _nominate(ahead: Lookahead, tree: Tree, best: int, race: Race) -> int:
    """List the best nodes that differ in earnest, and return how many there are.

    Any move but one from the waste could as well be made after the draw. So nodes that follow the
    same last move from the waste are one choice, for which their best speaks.
    """
    nodes, size = tree.nodes, tree.state[0].size
    for node in range(size):
        is_branch = node == 0 or has(FROM_WASTE, nodes[node].action)
        branch = node if is_branch else ahead.branches[nodes[node].parent]
        ahead.branches[node], ahead.leaders[node] = branch, -1
        if is_branch or nodes[node].value > nodes[ahead.leaders[branch]].value:
            ahead.leaders[branch] = node

    floor = chance(nodes[best].value) - race.margin
    listed, chosen = 0, best
    while chosen >= 0 and listed < race.candidates and chance(nodes[chosen].value) > floor:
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
def _order_stock(sample: Record, deal: Record, order: int) -> None:
    """Give the stock its `order`-th order. Neighbouring numbers put different cards on top."""
    talon = sample.talon
    for spot in range(deal.start.drawn, deal.spots):
        talon[spot] = deal.talon[spot]
    for spot in range(deal.start.drawn, deal.spots):
        order, choice = divmod(order, deal.spots - spot)
        talon[spot], talon[spot + choice] = talon[spot + choice], talon[spot]


@called
def _trial(tree: Tree, evaluator: Evaluator, deal: Record, position: Position, race: Race) -> float:
    """The chance of winning after some draws, each answered as if the rest were unknown."""
    limits, node, is_ending = Limits(race.positions, _ENDING_POSITIONS, 1, ALL_ACTIONS), 0, False
    for _ in range(race.draws):
        drawn = play(deal, position, DRAW)
        node, is_ending = search_turn(tree, evaluator, deal, drawn, limits, ALL_ACTIONS)
        if is_ending:
            break
        position = load(tree.nodes[node].position)
    return chance_at(tree, node, is_ending)


@inlined
def _drop_stragglers(ahead: Lookahead, listed: int, leader: int, trials: int) -> int:
    """Return how many candidates are still in the race."""
    racing = 0
    for i in range(listed):
        candidate = ahead.candidates[i]
        if candidate.racing and i != leader:
            gap = (ahead.candidates[leader].total - candidate.total) / trials
            spread = 0.0
            for trial in range(trials):
                spread += (ahead.outcomes[leader, trial] - ahead.outcomes[i, trial] - gap) ** 2
            candidate.racing = _CERTAINTY * math.sqrt(spread) / trials > gap + _TIE
        racing += candidate.racing
    return racing


@called
def choose(ahead: Lookahead, tree: Tree, evaluator: Evaluator, deal: Record, best: int) -> int:
    """The node of a finished search to draw from. The stock's real order plays no part."""
    stock = deal.spots - deal.start.drawn
    race = ahead.races.late if stock <= _LATE_STOCK else ahead.races.usual
    racing = listed = _nominate(ahead, tree, best, race)
    orders = 1
    for cards in range(2, min(stock, 12) + 1):
        orders *= cards
    candidates, sample = ahead.candidates, ahead.sample[0]
    ahead.sample[0] = deal
    leader = trials = 0
    while racing > 1 and trials < min(race.trials, orders):
        # In each round, every unseen card comes next once. A small stock takes all its orders.
        for following in range(stock):
            rest = trials // stock if orders <= race.trials else shift_down(mix(trials + 1), 8)
            _order_stock(sample, deal, rest * stock + following)
            clear_cache(evaluator)
            for i in range(listed):
                if candidates[i].racing:
                    position = load(tree.nodes[candidates[i].node].position)
                    outcome = _trial(ahead.tree, evaluator, sample, position, race)
                    ahead.outcomes[i, trials] = outcome
                    candidates[i].total += outcome
            trials += 1
        for i in range(listed):
            if candidates[i].racing and candidates[i].total > candidates[leader].total:
                leader = i
        if trials >= _FEWEST_TRIALS:
            racing = _drop_stragglers(ahead, listed, leader, trials)
    chosen: int = candidates[leader].node
    return chosen
