"""What the one turn that an agent played of each puzzle cost, exactly."""

from itertools import takewhile
from typing import Any

import numpy as np

from solitario_env.engine.packing import pack
from solitario_env.envs.endgame_sets import PUZZLES, load_endgames
from solitario_env.evaluation.lockstep import RESULT
from solitario_env.game.game import after
from solitario_env.game.moves import ACTIONS, DRAW
from solitario_env.jit.arrays import Array
from solitario_env.search.exact.solver import ExactSolver
from solitario_env.support.efforts import EXACT_EFFORT

#: For a puzzle, `won` tells whether the turn was a best one, and `loss` is what it cost.
PUZZLE_RESULT = np.dtype([*RESULT.descr, ("loss", "f8")])


def puzzle_results(batch: Any, games: Any) -> Array:
    """A turn that the step limit cut off before its draw loses the whole of the puzzle's value."""
    puzzles, results = load_endgames(PUZZLES), np.zeros(len(batch.numbers), PUZZLE_RESULT)
    for row, best in enumerate(puzzles.values[batch.numbers]):
        moves = games.moves(row)
        game = after(batch.starts.game(row), takewhile(lambda move: move != DRAW, moves))
        deal, drew = pack(game.table, game.rules), DRAW in moves
        value = ExactSolver(deal, EXACT_EFFORT).value(deal, ACTIONS.index(DRAW)) if drew else 0
        if value is None:
            raise RuntimeError(f"the exact search ran out of effort on {batch.game(row)}")
        loss, steps = best - float(value), len(game.history) + drew
        results[row] = batch.numbers[row], loss == 0, game.score, steps, not drew, False, loss
    return results
