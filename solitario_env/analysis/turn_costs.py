"""What each of a policy's turns cost, against a reference player who finishes the same deal.

Let R(t) be whether the reference wins from where the policy's turn t began. The turn's cost is
R(t) - R(t + 1), and after the last turn R is whether the policy won. So a game's costs add up to
the reference's result less the policy's, exactly.

Some of the turns that lost a game become the *examples* of a diagnosis. An example is a game, so
stored pickles name `Example` and `Turn` by this module.
"""

from typing import Any, NamedTuple

import numpy as np

from solitario_env.analysis.example_text import example_html, explanation, summary
from solitario_env.analysis.turn_ratings import JUDGING, deals_of_turn, rate_against_each_other
from solitario_env.engine.position import after_the_draw, joined, stock_sizes
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import States, deals_of, states_at
from solitario_env.game.game import Game, after
from solitario_env.game.moves import DRAW_MOVE, Line, moves_of
from solitario_env.game.rules import Rules
from solitario_env.jit import Array, record_type
from solitario_env.policies.playing import DealBatch
from solitario_env.policies.policy import Value
from solitario_env.policies.searcher import NoChanceError, Searcher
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

TURN = record_type(
    game="i8",  # its row in the batch
    move="i4",  # how many moves came before it
    stock="i1",
    kind="i1",
    loss="i1",
    gap="f4",  # how much better the reference rates its own choice
)

_SMALLEST_LOSS = 0.1  # of an example
_EXACT_STOCK = 7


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


def costs_of(reference: Searcher, rules: Rules, batch: DealBatch, games: Any) -> Costs:
    """The costs in a batch of finished games, which have their `results` and `actions`."""
    results = games.results
    starts = batch.starts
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
        turn = turns[at]
        row = int(turns["game"][at])
        game = first.game(row) if isinstance(starts, States) else Game(starts[row], rules)
        moves = moves_of(actions[actions[:, row] >= 0, row])
        played = moves[turn["move"] : None if is_last[at] else turns["move"][at + 1]]
        (line,), (length,) = reference.lines(begun[at : at + 1])
        game = after(game, moves[: turn["move"]])
        return CostlyTurn(
            float(turn["gap"]), int(turn["kind"]), game, played, moves_of(line[:length])
        )

    lost = np.flatnonzero(turns["loss"] > 0)
    lost = lost[turns["kind"][lost].argsort(kind="stable")]
    widest = lost[best_of_each(turns["gap"][lost], turns["kind"][lost], CANDIDATES)]
    reference_wins = int(wins[np.roll(is_last, 1)].sum())
    return Costs(turns, results, reference_wins, list(map(costly_turn, widest)))


def _replayed(first: States, actions: Array, results: Array) -> tuple[Array, Array, Array]:
    """Each turn, the position where it began, and the one that it drew from or ended in.

    All play with nothing hidden is one turn, a game's last.
    """
    states = states_at(deals_of(first))
    games = np.arange(len(first))
    begins = [(games, np.zeros_like(games), deals_of(states))]
    ends = []
    scores = np.zeros(len(games), int)
    for move, played in enumerate([*actions, np.full(len(games), -1)]):
        before = deals_of(states)
        own = played[games]
        draws = (own == DRAW) & (stock_sizes(before) > LAST_CARD)
        ends.append((games[draws | (own < 0)], before[draws | (own < 0)]))
        scores[games] = states.scores
        live = own >= 0
        states = states[live]
        games = games[live]
        draws = draws[live]
        own = own[live]
        if not states.masks[np.arange(len(own)), own].all():
            break
        states = states.step(own)
        begins.append((games[draws], np.full(draws.sum(), move + 1), deals_of(states[draws])))
    if len(games) or not np.array_equal(scores, results["score"]):
        raise ValueError("the wrapper changes the actions or the game, so it cannot be diagnosed")
    numbers, moves, begun = zip(*begins, strict=True)
    order = np.concatenate(numbers).argsort(kind="stable")
    turns = np.zeros(len(order), TURN)
    starts = joined(begun).take(order)
    turns["game"] = np.concatenate(numbers)[order]
    turns["move"] = np.concatenate(moves)[order]
    turns["stock"] = stock_sizes(starts)
    numbers, ended = zip(*ends, strict=True)
    return turns, starts, joined(ended).take(np.concatenate(numbers).argsort(kind="stable"))


def _finished(reference: Searcher, starts: Array, games: Array) -> tuple[Array, Array]:
    """Whether the reference wins from each start, and the afterstate that it chooses there.

    It plays from the largest stock down. Two lines of one game that reach the same class go on as
    the older one does. So a turn like the reference's costs nothing, and takes no time either.
    """
    stocks = stock_sizes(starts)
    afterstates = starts.copy()
    deals = starts[:0]
    owners = games[:0]
    lines = np.full(len(starts), -1)
    for stock in range(max(stocks.max(), LAST_CARD), LAST_CARD - 1, -1):
        new = np.flatnonzero(np.maximum(stocks, LAST_CARD) == stock)
        lines[new] = len(deals) + np.arange(len(new))
        deals = joined([deals, starts.take(new)])
        owners = np.r_[owners, games[new]]
        firsts, merged = distinct_classes(deals, owners)
        deals = deals.take(firsts)
        owners = owners[firsts]
        lines[lines >= 0] = merged[lines[lines >= 0]]
        if stock > LAST_CARD:
            chosen = reference.choose(deals)[0]
            afterstates[new] = chosen.take(lines[new])
            deals = after_the_draw(chosen)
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


class Turn(NamedTuple):
    """The moves up to and including a draw, and the chance of winning before its card is seen."""

    moves: Line
    chance: float


class Example(Game):
    """A game up to a turn that lost it. It prints and replays with that turn and the reference's.

    Attributes:
        kind: the kind of turn, which is a label of `Diagnosis.by_kind`.
        played: the agent's turn, with its `moves` and the `chance` of winning after them.
        better: the reference's turn, with its `moves` and its `chance` too.
        before: the game before the turn, whatever is played on this one.
    """

    def __init__(self, game: Game, kind: str, played: Turn, better: Turn) -> None:
        super().__init__(game)
        self.before = game
        self.kind = kind
        self.played = played
        self.better = better

    def copy(self) -> Game:
        """A plain game with the same position and history, which no longer shows the turn."""
        return after(Game(self.start, self.rules), self.history)

    __copy__ = copy

    @property
    def is_exact(self) -> bool:
        """Whether the chances of its two turns are exact, and not estimates."""
        return len(self.before.table.stock) <= _EXACT_STOCK

    def summary(self) -> str:
        """Where the turn was played, and what it cost."""
        return summary(self)

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{explanation(self)}"

    def _repr_html_(self) -> str:
        return example_html(self)


def confirmed_example(value: Value, turn: CostlyTurn) -> Example | None:
    """The turn as an example, if a far longer search than the reference's confirms its loss."""
    game = turn.game
    lines = (turn.played, turn.better)
    chances = [float(after(game, line).is_won) for line in lines]
    # With a card still hidden, a turn ends in a draw, unless the step limit cut it off.
    if len(game.table.stock) > LAST_CARD:
        drawing = [line[:-1] for line in lines if DRAW_MOVE in line]
        afterstates = deals_of_turn([game, *(after(game, line) for line in drawing)])[1:]
        try:
            rated = rate_against_each_other(afterstates, JUDGING, value, _EXACT_STOCK)
        except NoChanceError:  # The reference can play with it, but an example shows chances.
            return None
        chances[-len(rated) :] = rated.tolist()
    if chances[1] - chances[0] < _SMALLEST_LOSS:
        return None
    return Example(game, KINDS[turn.kind], *map(Turn, lines, chances))
