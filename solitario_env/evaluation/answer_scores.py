"""`score_answer`: the exact reward for a language model's answer to a late position."""

from __future__ import annotations

from solitario_env.engine.pool import pack
from solitario_env.engine.rules import DRAW
from solitario_env.engine.states import States
from solitario_env.envs.observing import action_mask
from solitario_env.game.answers import Step, is_never_a_move, move_of, steps_in
from solitario_env.game.game import Game, after
from solitario_env.game.moves import ACTIONS, DRAW_MOVE
from solitario_env.game.rules import EXACT_EFFORT
from solitario_env.search.exact import ExactSolver
from solitario_env.search.exact_nodes import LARGEST_STOCK
from solitario_env.support.checks import quoted

_PENALTY = 1.0


def score_answer(position: States | Game, answer: str | None) -> float:
    """Score an answer to the text of `describe` exactly, as a reward to train on.

    The answer is read as `make_text_policy` reads it. Its moves are played up to its draw, or to a
    move that is not allowed. The turn then ends with a draw.

    Args:
        position: one row of `States`, as `positions[i]` of `make_puzzles` is, or a `Game`. Its
            stock must have cards, and few enough for the exact search.
        answer: the model's text. None counts as an empty answer.

    Returns:
        Minus the chance of winning that the turn loses, which is 0 for a best turn. A further 1 is
        taken off if the answer is unread, or if it has a move that is not allowed.
    """
    game = _checked_game(position)
    if not isinstance(answer, str | None):
        raise ValueError(f"answer must be text, not {quoted(answer)}")
    steps = steps_in(answer or "")
    before_the_draw, are_allowed = _played(game, steps)
    start = pack(game.table, game.rules)
    solver = ExactSolver(start, EXACT_EFFORT)
    best = solver.value(start)
    value = solver.value(pack(before_the_draw.table, game.rules), DRAW)
    if best is None or value is None:
        raise ValueError(
            "the exact search cannot finish this position: give one with a smaller stock"
        )
    is_sound = bool(steps) and are_allowed and not any(map(is_never_a_move, steps))
    return float(value - best) - (0 if is_sound else _PENALTY)


def _checked_game(position: States | Game) -> Game:
    game = position.game(0) if isinstance(position, States) and len(position) == 1 else position
    if not isinstance(game, Game):
        raise ValueError(f"position must be one row of States, or a Game, not {quoted(position)}")
    if not 1 <= len(game.table.stock) <= LARGEST_STOCK:
        raise ValueError(
            f"an exact score needs from 1 to {LARGEST_STOCK} cards in the stock, and this position"
            f" has {len(game.table.stock)}"
        )
    return game


def _played(game: Game, steps: list[Step]) -> tuple[Game, bool]:
    """The game after the steps that come before a draw, and whether all of those were allowed."""
    for step in steps:
        move = move_of(step, game.table)
        if move == DRAW_MOVE:
            break
        if move is None or not action_mask(game)[ACTIONS.index(move)]:
            return game, False
        game = after(game, [move])
    return game, True
