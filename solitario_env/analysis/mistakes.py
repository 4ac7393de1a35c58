"""A game's chance of winning move by move, and the moves that lowered it.

Only irreversible moves change the value, so only the positions before those and the
last one are valued. Those with the same stock are all exact or all estimated, since only figures
of one kind can be compared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from solitario_env.analysis.detours import Line, after, effect
from solitario_env.engine.actions import DRAW
from solitario_env.engine.packing import pack
from solitario_env.game.game import Game, Positions
from solitario_env.game.moves import ACTIONS, Move, is_rearrangement
from solitario_env.game.rules import STANDARD
from solitario_env.jit.arrays import Record
from solitario_env.search.exact.nodes import LARGEST_STOCK
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.search.two_ply import two_ply_estimate

#: A smaller estimated loss is too often the estimate's own error to be called a mistake.
SMALLEST_ESTIMATED_LOSS = 0.05


@dataclass(frozen=True)
class Mistake:
    """Move `number`, counted from 1, lowered the chance of winning by `loss`."""

    number: int
    played: Move
    #: The better play, as far as its first irreversible move.
    line: Line
    loss: float
    exact: bool

    @property
    def best(self) -> Move:
        """The move to play instead."""
        return self.line[0]


class Turn(NamedTuple):
    """A position, and the move played from it. After the game's last move there is none."""

    moves: int  # played so far
    game: Game
    played: Move | None

    @property
    def deal(self) -> Record:
        return pack(self.game.table, self.game.rules)


Valued = tuple[dict[int, float], list[Mistake]]


def turns_of(game: Game) -> list[Turn]:
    stages = Positions(game)
    return [
        Turn(moves, stages[moves], move)
        for moves, move in enumerate((*game.history, None))
        if move is None or not is_rearrangement(move)
    ]


def values_and_mistakes(game: Game, effort: int) -> tuple[list[float | None], list[Mistake]]:
    """The value after 0, 1, 2... moves, and the mistakes, worst first.

    The exact search works back from the end for as long as `effort` lasts. The estimates need the
    standard rules, so with others the earlier values are None.
    """
    turns, played = turns_of(game), (*game.history, None)
    root = next((turn for turn in turns if len(turn.game.table.stock) <= LARGEST_STOCK), turns[-1])
    solver, known, mistakes = ExactSolver(root.deal, effort), dict[int, float](), list[Mistake]()
    for stock, same_stock in groupby(reversed(turns), lambda turn: len(turn.game.table.stock)):
        latest_first = list(same_stock)
        found = _exactly(solver, latest_first) if stock <= LARGEST_STOCK else None
        if found is None and game.rules == STANDARD and stock > 1:
            found = by_estimates(latest_first)
        if found:
            known |= found[0]
            mistakes += found[1]
    values: list[float | None] = []
    for moves, move in reversed(list(enumerate(played))):
        values.append(values[-1] if move and is_rearrangement(move) else known.get(moves))
    return values[::-1], sorted(mistakes, key=lambda mistake: (-mistake.loss, mistake.number))


def _exactly(solver: ExactSolver, latest_first: Sequence[Turn]) -> Valued | None:
    values, mistakes = {}, []
    for turn in latest_first:
        deal = turn.deal
        before = solver.value(deal)
        left = solver.value(deal, ACTIONS.index(turn.played)) if turn.played else before
        if before is None or left is None:
            return None
        values[turn.moves] = float(before)
        if turn.played and left < before:
            if (line := best_line(solver, deal)) is None:
                return None
            mistakes.append(Mistake(turn.moves + 1, turn.played, line, float(before - left), True))
    return values, mistakes


def best_line(solver: ExactSolver, deal: Record) -> Line | None:
    """A shortest way to an irreversible move that keeps the value."""
    actions = solver.best_line(deal)
    return up_to_an_irreversible_move(actions) if actions else None


def by_estimates(latest_first: Sequence[Turn]) -> Valued:
    values, mistakes, later = {}, [], 0.0
    for turn in latest_first:
        estimate = two_ply_estimate(turn.deal)
        left = estimate.of_draw if turn.played == ACTIONS[DRAW] else later
        values[turn.moves] = later = max(estimate.value, left)
        line = up_to_an_irreversible_move(estimate.line)
        if (
            turn.played
            and later - left >= SMALLEST_ESTIMATED_LOSS
            # Or else the move was right, and only the later search missed its sequel.
            and effect(after(turn.game, line[:-1]), line[-1]) != effect(turn.game, turn.played)
        ):
            mistakes.append(Mistake(turn.moves + 1, turn.played, line, later - left, False))
    return values, mistakes


def up_to_an_irreversible_move(actions: Sequence[int]) -> Line:
    line = [ACTIONS[action] for action in actions]
    return tuple(line[: [*map(is_rearrangement, line)].index(False) + 1])
