"""A position's chance of winning and its best few moves, for a player who sees no stock.

A work-to-work move keeps the value, so all of those would tie for the best. Only the irreversible
moves are rated. One that needs work-to-work moves first is listed if it beats all those that can be
played at once.
"""

from typing import NamedTuple

from solitario_env.analysis.hindsight import effect
from solitario_env.analysis.mistakes import best_line
from solitario_env.analysis.turn_ratings import (
    best_from,
    deals_of_turn,
    line_to,
    up_to_an_irreversible_move,
)
from solitario_env.engine.pool import pack
from solitario_env.game.game import Game, after
from solitario_env.game.moves import ACTIONS, DRAW_MOVE, Line, Move, is_rearrangement
from solitario_env.game.rules import STANDARD
from solitario_env.search.exact import ExactSolver
from solitario_env.search.exact_nodes import LARGEST_STOCK
from solitario_env.search.race import Race

# A person is waiting, so the exact search is short, and the standard game tries it only late.
# Its effort bounds the wait, and not a clock, so that a position always gets the same advice.
_EXACT_STOCK = 8
_EFFORT_BEFORE_A_RACE, _EFFORT_WITH_NO_RACE = 200_000, 700_000
_RACE = Race(8, round_size=48, trials=128, trace=0.9, exact=4, effort=30_000)


class Option(NamedTuple):
    """A way to go on that the coach can advise, and its chance of winning."""

    line: Line  # as far as its first irreversible move
    chance: float


class Advice(NamedTuple):
    """What the coach knows of a position."""

    options: list[Option]  # the best first
    exact: bool


def advice_for(game: Game) -> Advice | None:
    """For a game that is not over. None if it is too early for exact values, in other rules."""
    stock = len(game.table.stock)
    is_standard = game.rules == STANDARD
    irreversible = [move for move in game.legal_moves() if not is_rearrangement(move)]
    # Of two moves that do the same the first stays. A draw comes last, to lose any tie.
    distinct = {effect(game, move): move for move in reversed(irreversible)}
    moves = sorted(distinct.values(), key=lambda move: (move == DRAW_MOVE, ACTIONS.index(move)))
    can_race = is_standard and stock > 1
    if stock <= (_EXACT_STOCK if is_standard else LARGEST_STOCK):
        effort = _EFFORT_BEFORE_A_RACE if can_race else _EFFORT_WITH_NO_RACE
        if found := _exact(game, moves, effort):
            return _ranked(found, exact=True)
    return _ranked(_estimated(game, moves), exact=False) if can_race else None


def _ranked(options: list[Option], exact: bool) -> Advice:
    return Advice(sorted(options, key=lambda option: -option.chance), exact)


def _exact(game: Game, moves: list[Move], effort: int) -> list[Option] | None:
    deal = pack(game.table, game.rules)
    solver = ExactSolver(deal, effort)
    value = solver.value(deal)
    values = solver.action_values(deal, list(map(ACTIONS.index, moves)))
    if value is None or values is None:
        return None
    options = [Option((move,), float(each)) for move, each in zip(moves, values, strict=True)]
    if value in values:
        return options
    if value == 0:  # Every way on begins with work-to-work moves, and all of them lose.
        return [Option(up_to_an_irreversible_move(line_to(deals_of_turn([game]), 0)), 0)]
    line = best_line(solver, deal)
    return [*options, Option(line, float(value))] if line else None


def _estimated(game: Game, moves: list[Move]) -> list[Option]:
    """Each move stands for the best afterstate that can follow it. The last move is the draw."""
    deals = deals_of_turn([game, *(after(game, [move]) for move in moves[:-1])])
    best = best_from(deals, deals[:1], _RACE)
    best_of_all, *chances = best.chances.tolist()
    options = [Option((move,), chance) for move, chance in zip(moves, chances, strict=True)]
    line = up_to_an_irreversible_move(line_to(deals[:1], best.indices[0]))
    if line[1:] and best_of_all > max(chances):
        options.append(Option(line, best_of_all))
    return options
