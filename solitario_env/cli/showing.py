"""Where the commands show a game: in a window, in the terminal or in a GIF."""

import importlib.util
from pathlib import Path

from solitario_env.game.game import Game
from solitario_env.support.checks import one_of
from solitario_env.support.console import err, out
from solitario_env.view.options import CARD_STYLES, has_display


def check_style(card_style: str) -> None:
    one_of("--card-style", card_style, CARD_STYLES)


def uses_window(terminal: bool) -> bool:
    if terminal or not has_display():
        return False
    if importlib.util.find_spec("pygame") is None:
        err.print('Using the terminal. For a window, run: pip install ".[window]"')
        return False
    return True


def show_game(game: Game, gif: Path | None, terminal: bool, speed: float, card_style: str) -> None:
    from solitario_env.view.animation import checked_speed, frames, save_gif
    from solitario_env.view.text import outcome

    checked_speed(speed)
    deal = f"Deal {game.start}" if isinstance(game.start, int) else "The game"
    if gif:
        save_gif(game, gif, card_style=card_style, speed=speed)
        out.print(f"Wrote {gif}.")
    elif uses_window(terminal):
        from solitario_env.interactive.window import show_frames

        show_frames(frames(game, card_style, 1, speed), f"Solitario: {deal}")
    else:
        from solitario_env.interactive.terminal import replay_in_terminal

        replay_in_terminal(game, speed, out)
    ending = outcome(game) or "unfinished"
    out.print(f"{deal}: {ending} after {len(game.history)} moves, score {game.score}.")
