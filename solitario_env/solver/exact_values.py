"""`exact_action_values`: the truth for a player who does not see the stock."""

from fractions import Fraction

from solitario_env.engine.packing import pack
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import ACTIONS, Move
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.support.checks import whole_number
from solitario_env.support.efforts import EXACT_EFFORT


def exact_action_values(game: Game, effort: int = EXACT_EFFORT) -> dict[Move, Fraction] | None:
    """For each legal move, the chance of winning after it with the best play on the bare rules.

    The player remembers the waste, and knows the stock only as a set. The result is None if
    `effort` positions or 1 GB of memory are not enough, and always with over 15 cards in the stock.
    """
    deal, moves = pack(checked_game(game).table, game.rules), game.legal_moves()
    solver = ExactSolver(deal, whole_number("effort", effort, 1))
    found = solver.action_values(deal, list(map(ACTIONS.index, moves)))
    return None if found is None else dict(zip(moves, found, strict=True))
