"""Saying why the mask bars an action."""

from typing import NoReturn

from solitario_env.game.errors import IllegalMoveError
from solitario_env.game.game import Game
from solitario_env.game.moves import ACTIONS


def refuse(game: Game, action: int, where: str = "") -> NoReturn:
    """Raise an `IllegalMoveError` that says why the mask bars `action`. It may change `game`."""
    try:
        game.play(ACTIONS[action])
        reason = f"cannot play {ACTIONS[action]}: it brings back a position of this episode"
    except IllegalMoveError as error:
        reason = str(error)
    raise IllegalMoveError(f"action {action}{where} is masked: {reason}")
