"""A position's chance of winning and its best few moves, for a player who sees no stock.

A work-to-work move keeps the value, so all of those would tie for the best. Only the
irreversible moves are rated. One that needs work-to-work moves first is listed if it beats all
those that can be played at once.
"""

from typing import NamedTuple

from solitario_env.analysis.detours import Line, after, effect
from solitario_env.analysis.mistakes import best_line, up_to_an_irreversible_move
from solitario_env.engine.packing import pack
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, DRAW, Move, is_rearrangement
from solitario_env.game.rules import STANDARD
from solitario_env.search.exact.nodes import LARGEST_STOCK
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.search.two_ply import two_ply_estimate

# A person is waiting, so the exact search is short, and the standard game tries it only late.
_EXACT_EFFORT, _EXACT_STOCK = 2_000_000, 8


class Option(NamedTuple):
    line: Line  # as far as its first irreversible move
    chance: float


class Advice(NamedTuple):
    options: list[Option]  # the best first
    exact: bool


def advice_for(game: Game) -> Advice | None:
    """For a game that is not over. None if it is too early for exact values, in other rules."""
    stock, is_standard = len(game.table.stock), game.rules == STANDARD
    irreversible = [move for move in game.legal_moves() if not is_rearrangement(move)]
    # Of two moves that do the same the first stays. A draw comes last, to lose any tie.
    distinct = {effect(game, move): move for move in reversed(irreversible)}
    moves = sorted(distinct.values(), key=lambda move: (move == DRAW, ACTIONS.index(move)))
    if stock <= (_EXACT_STOCK if is_standard else LARGEST_STOCK) and (found := _exact(game, moves)):
        return _ranked(found, exact=True)
    return _ranked(_estimated(game, moves), exact=False) if is_standard and stock > 1 else None


def _ranked(options: list[Option], exact: bool) -> Advice:
    return Advice(sorted(options, key=lambda option: -option.chance), exact)


def _exact(game: Game, moves: list[Move]) -> list[Option] | None:
    deal = pack(game.table, game.rules)
    solver = ExactSolver(deal, _EXACT_EFFORT)
    value, values = solver.value(deal), solver.action_values(deal, list(map(ACTIONS.index, moves)))
    if value is None or values is None:
        return None
    options = [Option((move,), float(each)) for move, each in zip(moves, values, strict=True)]
    if value in values:
        return options
    line = best_line(solver, deal)
    return [*options, Option(line, float(value))] if line else None


def _estimated(game: Game, moves: list[Move]) -> list[Option]:
    here = two_ply_estimate(pack(game.table, game.rules))

    def option(line: Line) -> Option:
        if line == (DRAW,):
            return Option(line, here.of_draw)
        return Option(line, two_ply_estimate(pack(after(game, line).table, game.rules)).value)

    options = [option((move,)) for move in moves]
    line = up_to_an_irreversible_move(here.line)
    if line[1:] and line[-1] != DRAW:
        prepared = option(line)
        if all(prepared.chance > other.chance for other in options):
            options.append(prepared)
    return options
