"""What each of a policy's turns cost, against a reference player who finishes the same deal.

Let R(t) be whether the reference wins from where the policy's turn t began. The turn's cost is
R(t) - R(t + 1), and after the last turn R is whether the policy won. So a game's costs add up to
the reference's result less the policy's, exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from solitario_env.analysis.detours import Line
from solitario_env.engine.actions import DRAW
from solitario_env.engine.position import after_the_draw, joined, stock_sizes
from solitario_env.engine.states import States, deals_of, states_at
from solitario_env.evaluation.playing import Batch
from solitario_env.game.game import Game, after
from solitario_env.game.moves import ACTIONS
from solitario_env.game.rules import Rules
from solitario_env.jit.arrays import Array
from solitario_env.policies.searcher import Searcher
from solitario_env.search.afterstates import LAST_CARD, can_be_won, class_keys, distinct_classes
from solitario_env.search.race import best_of_each

#: How a turn compares with the reference's from the same position.
KINDS = (
    "drew too soon",
    "took too much from the waste",
    "placed the same cards otherwise",
    "played to a foundation too early",
    "missed a win with nothing hidden",
    "ran into the step limit",
    "played as the reference does",
)
TOO_SOON, TOO_MUCH, PLACED, TOO_EARLY, MISSED, CUT_OFF, SAME = range(len(KINDS))

#: How many turns of each kind are kept, for a longer search to choose the examples from.
CANDIDATES = 8

TURN = np.dtype(
    [
        ("game", "i8"),  # its row in the batch
        ("move", "i4"),  # how many moves came before it
        ("stock", "i1"),
        ("kind", "i1"),
        ("loss", "i1"),
        ("gap", "f4"),  # how much better the reference rates its own choice
    ]
)


class CostlyTurn(NamedTuple):
    """A turn that lost its game, and may become an example."""

    gap: float
    kind: int
    game: Game  # up to the start of the turn
    played: Line
    better: Line  # the reference's turn


class Costs(NamedTuple):
    """Of one batch of games."""

    turns: Array  # of TURN, by game and then in order
    results: Array  # the policy's
    reference_wins: int
    costly: list[CostlyTurn]  # of each kind, those with the widest gaps


def costs_of(reference: Searcher, rules: Rules, batch: Batch, games: Any) -> Costs:
    """The costs in a batch of finished games, which have their `results` and `actions`."""
    results, starts = games.results, batch.starts
    first = starts if isinstance(starts, States) else States(starts, rules)
    actions = np.array(games.actions)
    turns, begun, drawn_from = _replayed(first, actions, results)
    wins, theirs = _finished(reference, begun, turns["game"])
    is_last = np.r_[np.diff(turns["game"]) > 0, True]
    turns["loss"] = wins.astype(int) - np.where(
        is_last, results["won"][turns["game"]], np.roll(wins, -1)
    )
    _classify(reference, turns, drawn_from, theirs, is_last, results["cut_off"][turns["game"]])

    def costly_turn(at: int) -> CostlyTurn:
        turn, row = turns[at], int(turns["game"][at])
        game = first.game(row) if isinstance(starts, States) else Game(starts[row], rules)
        moves = [ACTIONS[action] for action in actions[:, row] if action >= 0]
        played = moves[turn["move"] : None if is_last[at] else turns["move"][at + 1]]
        (line,), (length,) = reference.lines(begun[at : at + 1])
        better = tuple(ACTIONS[action] for action in line[:length])
        game = after(game, moves[: turn["move"]])
        return CostlyTurn(float(turn["gap"]), int(turn["kind"]), game, tuple(played), better)

    lost = np.flatnonzero(turns["loss"] > 0)
    lost = lost[turns["kind"][lost].argsort(kind="stable")]
    widest = lost[best_of_each(turns["gap"][lost], turns["kind"][lost], CANDIDATES)]
    reference_wins = int(wins[np.roll(is_last, 1)].sum())
    return Costs(turns, results, reference_wins, list(map(costly_turn, widest)))


def _replayed(first: States, actions: Array, results: Array) -> tuple[Array, Array, Array]:
    """Each turn, the position where it began, and the one that it drew from or ended in.

    All play with nothing hidden is one turn, a game's last.
    """
    states, games = states_at(deals_of(first)), np.arange(len(first))
    begins, ends = [(games, np.zeros_like(games), deals_of(states))], []
    scores = np.zeros(len(games), int)
    for move, played in enumerate([*actions, np.full(len(games), -1)]):
        before, own = deals_of(states), played[games]
        draws = (own == DRAW) & (stock_sizes(before) > LAST_CARD)
        ends.append((games[draws | (own < 0)], before[draws | (own < 0)]))
        scores[games] = states.scores
        live = own >= 0
        states, games, draws, own = states[live], games[live], draws[live], own[live]
        if not states.masks[np.arange(len(own)), own].all():
            break
        states = states.step(own)
        begins.append((games[draws], np.full(draws.sum(), move + 1), deals_of(states[draws])))
    if len(games) or not np.array_equal(scores, results["score"]):
        raise ValueError("the wrapper changes the actions or the game, so it cannot be diagnosed")
    numbers, moves, begun = zip(*begins, strict=True)
    order = np.concatenate(numbers).argsort(kind="stable")
    turns, starts = np.zeros(len(order), TURN), joined(begun).take(order)
    turns["game"], turns["move"] = np.concatenate(numbers)[order], np.concatenate(moves)[order]
    turns["stock"] = stock_sizes(starts)
    numbers, ended = zip(*ends, strict=True)
    return turns, starts, joined(ended).take(np.concatenate(numbers).argsort(kind="stable"))


def _finished(reference: Searcher, starts: Array, games: Array) -> tuple[Array, Array]:
    """Whether the reference wins from each start, and the afterstate that it chooses there.

    It plays from the largest stock down. Two lines of one game that reach the same class go on as
    the older one does. So a turn like the reference's costs nothing, and takes no time either.
    """
    stocks, afterstates = stock_sizes(starts), starts.copy()
    deals, owners, lines = starts[:0], games[:0], np.full(len(starts), -1)
    for stock in range(max(stocks.max(), LAST_CARD), LAST_CARD - 1, -1):
        new = np.flatnonzero(np.maximum(stocks, LAST_CARD) == stock)
        lines[new] = len(deals) + np.arange(len(new))
        deals, owners = joined([deals, starts.take(new)]), np.r_[owners, games[new]]
        firsts, merged = distinct_classes(deals, owners)
        deals, owners = deals.take(firsts), owners[firsts]
        lines[lines >= 0] = merged[lines[lines >= 0]]
        if stock > LAST_CARD:
            chosen = reference.choose(deals)[0]
            afterstates[new], deals = chosen.take(lines[new]), after_the_draw(chosen)
    return can_be_won(deals)[lines], afterstates


def _classify(
    reference: Searcher, turns: Array, ours: Array, theirs: Array, is_last: Array, is_cut_off: Array
) -> None:
    """Fill in each turn's `kind` and `gap`, from the two players' afterstates."""
    turns["kind"] = np.where(is_cut_off, CUT_OFF, np.where(turns["loss"], MISSED, SAME))
    turns["gap"] = turns["loss"]
    rows = np.flatnonzero(~is_last)
    ours, theirs = ours.take(rows), theirs.take(rows)
    is_same = class_keys(after_the_draw(ours)) == class_keys(after_the_draw(theirs))
    left = ours["start"]["waste"] - theirs["start"]["waste"]  # One waste holds the other.
    is_early = ours["start"]["home"] & ~theirs["start"]["home"] != 0
    tests = [is_same, left > 0, left < 0, is_early]
    turns["kind"][rows] = np.select(tests, [SAME, TOO_SOON, TOO_MUCH, TOO_EARLY], PLACED)
    if (costly := turns["loss"][rows] > 0).any():
        each = np.arange(costly.sum())
        better, worse = (reference.rate_deals(one[costly], each) for one in (theirs, ours))
        turns["gap"][rows[costly]] = better - worse
