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

from solitario_env.analysis.turn_ratings import (
    ALL_ENTER,
    JUDGING,
    best_from,
    deals_of_turn,
    line_to,
    rate_against_each_other,
    up_to_an_irreversible_move,
)
from solitario_env.engine.pool import pack
from solitario_env.game.game import Game, Positions
from solitario_env.game.moves import ACTIONS, Line, Move, is_rearrangement, moves_of
from solitario_env.game.rules import STANDARD
from solitario_env.jit import Array, Record
from solitario_env.search.afterstates import LAST_CARD, afterstates_of
from solitario_env.search.exact import ExactSolver
from solitario_env.search.exact_nodes import LARGEST_STOCK
from solitario_env.support.intervals import Interval, clipped

#: A smaller estimated loss is too often the estimate's own error to be called a mistake.
SMALLEST_ESTIMATED_LOSS = 0.05
#: A turn is judged by a long race only if this short one says that it lost at least 2 points.
_SCREENING = ALL_ENTER._replace(depth=4, round_size=16, trace=0.9)
_SUSPECT = 0.02
#: The search's own errors count for more than the luck of its trials. These two were fitted to the
#: true losses on training deals, with six to nine cards in the stock.
_LEAST_ERROR, _ERROR_SHARE = 0.1, 0.3


@dataclass(frozen=True)
class Mistake:
    """A move that lowered the chance of winning, for a player who does not see the stock."""

    #: Which move of the game it was, counted from 1.
    number: int
    #: That move.
    played: Move
    #: The moves to play instead, up to the first one that cannot be taken back.
    line: Line
    #: By how much it lowered the chance, from 0 to 1.
    loss: float
    #: Whether the loss is exact, and not an estimate.
    exact: bool

    @property
    def interval(self) -> Interval:
        """A range that should hold the true loss. It is calibrated against exact losses."""
        margin = margin_of(self)
        return clipped((self.loss - margin, self.loss + margin), 0, 1)

    @property
    def best(self) -> Move:
        """The move to play instead."""
        return self.line[0]


def margin_of(mistake: Mistake) -> float:
    """By how much its loss may be off."""
    return 0 if mistake.exact else _LEAST_ERROR + _ERROR_SHARE * mistake.loss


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
    decisions = decisions_of(game)
    played = (*game.history, None)
    late = (each for each in decisions if len(each.game.table.stock) <= LARGEST_STOCK)
    root = next(late, decisions[-1])
    solver = ExactSolver(root.deal, effort)
    mistakes = list[Mistake]()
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
        is_same = move is not None and is_rearrangement(move)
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
            mistakes.append(Mistake(decision.moves + 1, decision.played, line, loss, True))
    return values, mistakes


def best_line(solver: ExactSolver, deal: Record) -> Line | None:
    """A shortest way to an irreversible move that keeps the value."""
    actions = solver.best_line(deal)
    return up_to_an_irreversible_move(moves_of(actions)) if actions else None


def by_estimates(latest_first: Sequence[Decision]) -> Valued:
    """The values and the mistakes of one turn's positions, by the search."""
    decisions = latest_first[::-1]
    deals = deals_of_turn([decision.game for decision in decisions])
    best = best_from(deals, deals[-1:] if decisions[-1].played else deals[:0], _SCREENING)
    chances = best.chances
    if chances.max() - chances[-1] >= _SUSPECT:
        chances = rate_against_each_other(best.afterstates, JUDGING)
    else:
        chances = np.full_like(chances, chances[-1])
    # A position is worth as much as the best that it or any later one reaches.
    worth = np.maximum.accumulate(chances[::-1])[::-1]
    losses = worth - np.r_[worth[1:], worth[-1]]
    mistakes = []
    losses[losses < SMALLEST_ESTIMATED_LOSS] = 0
    for at, (moves, _, played) in enumerate(decisions):
        if played and (loss := float(losses[at])):
            line = _better_line(deals[at : at + 1], best.indices[at])
            mistakes.append(Mistake(moves + 1, played, line, loss, False))
    still_to_lose = losses[::-1].cumsum()[::-1]
    values = (chances[-1] + still_to_lose)[: len(decisions)]
    return dict(zip((each.moves for each in decisions), values.tolist(), strict=True)), mistakes


def _better_line(deal: Array, index: int) -> Line:
    """Safe cards go home first, which is not yet what makes the line better."""
    nearest = afterstates_of(deal)[0][0]
    safe = int(nearest["start"]["home"] ^ deal["start"]["home"][0]).bit_count()
    return up_to_an_irreversible_move(line_to(deal, index), safe)
