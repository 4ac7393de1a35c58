"""A game's chance of winning move by move, and the moves that lowered it.

Only irreversible moves change the value, so only the positions before those and the
last one are valued. Those with the same stock are all exact or all estimated, since only figures
of one kind can be compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from solitario_env.analysis.candidates import (
    best_few,
    deals_of_turn,
    line_to,
    one_draw_ahead,
    up_to_an_irreversible_move,
)
from solitario_env.analysis.detours import Line
from solitario_env.engine.packing import pack
from solitario_env.engine.position import after_the_draw, joined
from solitario_env.game.game import Game, Positions
from solitario_env.game.moves import ACTIONS, Move, is_rearrangement
from solitario_env.game.rules import STANDARD
from solitario_env.jit.arrays import Array, Record
from solitario_env.search.afterstates import LAST_CARD, afterstates_of, class_keys, distinct_classes
from solitario_env.search.exact.nodes import LARGEST_STOCK
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.search.rollouts import play_out
from solitario_env.support.intervals import Interval, of_mean

#: A smaller estimated loss is too often the estimate's own error to be called a mistake.
SMALLEST_ESTIMATED_LOSS = 0.05
_CANDIDATES = 3  # afterstates of each position, beside the one that was played
_FEW_TRIALS, _MANY_TRIALS = 24, 256
_NOMINATED = 0.02  # a loss in the few trials that earns the many
_SETTLED = 0.01  # A chance so near to 0 or 1 is not worth a rollout.


@dataclass(frozen=True)
class Mistake:
    """Move `number`, counted from 1, lowered the chance of winning by `loss`."""

    number: int
    played: Move
    #: The better play, as far as its first irreversible move.
    line: Line
    loss: float
    exact: bool
    #: The 95% interval of the loss.
    interval: Interval | None = None

    @property
    def best(self) -> Move:
        """The move to play instead."""
        return self.line[0]


class Decision(NamedTuple):
    """A position, and the move played from it. After the game's last move there is none."""

    moves: int  # played so far
    game: Game
    played: Move | None

    @property
    def deal(self) -> Record:
        return pack(self.game.table, self.game.rules)


Valued = tuple[dict[int, float], list[Mistake]]


def decisions_of(game: Game) -> list[Decision]:
    stages = Positions(game)
    return [
        Decision(moves, stages[moves], move)
        for moves, move in enumerate((*game.history, None))
        if move is None or not is_rearrangement(move)
    ]


def values_and_mistakes(
    game: Game, effort: int
) -> tuple[tuple[float | None, ...], tuple[Mistake, ...], tuple[bool, ...]]:
    """The value after 0, 1, 2... moves, the mistakes, worst first, and which values are exact.

    The exact search works back from the end for as long as `effort` lasts. The estimates need the
    standard rules, so with others the earlier values are None.
    """
    decisions, played = decisions_of(game), (*game.history, None)
    late = (each for each in decisions if len(each.game.table.stock) <= LARGEST_STOCK)
    root = next(late, decisions[-1])
    solver, mistakes = ExactSolver(root.deal, effort), list[Mistake]()
    known: dict[int, tuple[float | None, bool]] = {}
    for stock, same_stock in groupby(reversed(decisions), lambda each: len(each.game.table.stock)):
        latest_first = list(same_stock)
        found = exactly(solver, latest_first) if stock <= LARGEST_STOCK else None
        is_exact = found is not None
        if found is None and game.rules == STANDARD and stock > LAST_CARD:
            found = by_estimates(latest_first)
        if found:
            known |= {moves: (value, is_exact) for moves, value in found[0].items()}
            mistakes += found[1]
    valued: list[tuple[float | None, bool]] = []
    for moves, move in reversed(list(enumerate(played))):
        is_same = move and is_rearrangement(move)
        valued.append(valued[-1] if is_same else known.get(moves, (None, False)))
    values, exact = zip(*reversed(valued), strict=True)
    return values, tuple(sorted(mistakes, key=lambda each: (-each.loss, each.number))), exact


def exactly(solver: ExactSolver, latest_first: Sequence[Decision]) -> Valued | None:
    values, mistakes = {}, []
    for decision in latest_first:
        deal = decision.deal
        before = solver.value(deal)
        left = solver.value(deal, ACTIONS.index(decision.played)) if decision.played else before
        if before is None or left is None:
            return None
        values[decision.moves] = float(before)
        if decision.played and left < before:
            if (line := best_line(solver, deal)) is None:
                return None
            loss = float(before - left)
            mistakes.append(
                Mistake(decision.moves + 1, decision.played, line, loss, True, (loss, loss))
            )
    return values, mistakes


def best_line(solver: ExactSolver, deal: Record) -> Line | None:
    """A shortest way to an irreversible move that keeps the value."""
    actions = solver.best_line(deal)
    return up_to_an_irreversible_move(actions) if actions else None


def by_estimates(latest_first: Sequence[Decision]) -> Valued:
    """For one turn's positions. A few rollouts nominate mistakes, and fresh ones judge them."""
    decisions = latest_first[::-1]
    deals = deals_of_turn([decision.game for decision in decisions])
    candidates, latest = _candidates(deals, drew=decisions[-1].played is not None)
    estimates = one_draw_ahead(candidates)
    screened = estimates
    if np.ptp(latest) and estimates.max() > _SETTLED and estimates.min() < 1 - _SETTLED:
        screened = (estimates + play_out(candidates, _FEW_TRIALS, 0).mean(axis=1)) / 2
    # Going back through the turn, `kept` is the best that the player could still have had.
    kept = int(np.where(latest == latest.max(), screened, -1).argmax())
    losses, mistakes, base = np.zeros(len(decisions)), [], estimates[kept]
    for at in reversed(range(latest.max())):
        best = int(np.where(latest == at, screened, -1).argmax())
        if latest[best] != at or screened[best] - screened[kept] < _NOMINATED:
            continue
        better, worse = play_out(candidates[[best, kept]], _MANY_TRIALS, 1)
        loss, interval = float((better - worse).mean()), of_mean((better - worse).tolist())
        if loss >= SMALLEST_ESTIMATED_LOSS and interval[0] > 0 and (played := decisions[at].played):
            line = _better_line(deals[at : at + 1], candidates[best : best + 1])
            mistakes.append(Mistake(decisions[at].moves + 1, played, line, loss, False, interval))
            losses[at], kept = loss, best
    still_to_lose = losses[::-1].cumsum()[::-1]
    values = (min(base, 1 - still_to_lose[0]) + still_to_lose).clip(0, 1)
    return dict(zip((each.moves for each in decisions), values.tolist(), strict=True)), mistakes


def _candidates(deals: Array, drew: bool) -> tuple[Array, Array]:
    """The best few afterstates of a turn's positions, and the last position that reaches each.

    The one that the player drew from counts as reached from beyond the last position.
    """
    every, parents = afterstates_of(deals)
    candidates = best_few(deals, _CANDIDATES).afterstates
    if drew:
        every, parents = joined([every, deals[-1:]]), np.r_[parents, len(deals)]
        candidates = joined([deals[-1:], candidates])
    candidates = candidates.take(distinct_classes(after_the_draw(candidates))[0])
    reached = class_keys(after_the_draw(every)) == class_keys(after_the_draw(candidates))[:, None]
    return candidates, (reached * parents).max(axis=1)


def _better_line(deal: Array, afterstate: Array) -> Line:
    """Safe cards go home first, which is not yet what makes the line better."""
    children = afterstates_of(deal)[0]
    place = (
        class_keys(after_the_draw(children)) == class_keys(after_the_draw(afterstate))
    ).argmax()
    safe = int(children["start"]["home"][0] ^ deal["start"]["home"][0]).bit_count()
    return up_to_an_irreversible_move(line_to(deal, int(place)), safe)
