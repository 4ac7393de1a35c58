"""A position's chance of winning and its best few moves, for a player who sees no stock.

A work-to-work move keeps the value, so all of those would tie for the best. Only the
irreversible moves are rated. One that needs work-to-work moves first is listed if it beats all
those that can be played at once.
"""

from typing import NamedTuple

import numpy as np

from solitario_env.analysis.candidates import (
    best_few,
    deals_of_turn,
    line_to,
    one_draw_ahead,
    up_to_an_irreversible_move,
)
from solitario_env.analysis.detours import Line, after, effect
from solitario_env.analysis.mistakes import best_line
from solitario_env.engine.packing import pack
from solitario_env.engine.position import after_the_draw, joined
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS, DRAW, Move, is_rearrangement
from solitario_env.game.rules import STANDARD
from solitario_env.search.afterstates import class_keys
from solitario_env.search.choosing import best_of_each
from solitario_env.search.exact.nodes import LARGEST_STOCK
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.search.rollouts import play_out

# A person is waiting, so the exact search is short, and the standard game tries it only late.
_EXACT_EFFORT, _EXACT_STOCK = 2_000_000, 8
_CANDIDATES = 3  # afterstates of each move that are looked at one draw ahead
_CLOSE = 0.1  # A move so near to the best in its chance makes a close call.
_RACED, _TRIALS = 3, 128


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
    """Each move stands for its best afterstate. A close call is settled by rollouts."""
    here = deals_of_turn([game])
    lines: list[Line] = [(move,) for move in moves]
    best = best_few(here, 1)
    line = up_to_an_irreversible_move(line_to(here, int(best.places[0])))
    if line[1:] and line[-1] != DRAW:
        lines.insert(-1, line)  # before the draw, which comes last
    moved = deals_of_turn([game, *(after(game, each) for each in lines[:-1])])[1:]
    afterstates = here
    if len(moved):
        few = best_few(moved, _CANDIDATES)
        leaders = best_of_each(one_draw_ahead(few.afterstates), few.parents, 1)
        afterstates = joined([few.afterstates.take(leaders), here])
    chances = one_draw_ahead(afterstates)
    keys = class_keys(after_the_draw(afterstates))
    close = np.flatnonzero(chances > chances.max() - _CLOSE)
    close = close[np.sort(np.unique(keys[close], True)[1])]
    if len(close := close[np.argsort(-chances[close], kind="stable")[:_RACED]]) > 1:
        played = play_out(afterstates.take(close), _TRIALS, 0).mean(axis=1)
        level, shifted = chances[close].mean(), chances.copy()
        for row, chance in zip(close, played - played.mean() + level, strict=True):
            shifted[keys == keys[row]] = chance
        chances = shifted.clip(0, 1)
    options = [Option(each, float(chance)) for each, chance in zip(lines, chances, strict=True)]
    at_hand = max(option.chance for option in options if not option.line[1:])
    return [option for option in options if not option.line[1:] or option.chance > at_hand]
