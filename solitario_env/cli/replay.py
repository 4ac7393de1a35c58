"""`solitario replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.cli.showing import check_style, show_game, uses_window
from solitario_env.game.game import Game
from solitario_env.support.commands import Overwrite
from solitario_env.support.files import check_apart, new_output


def replay(
    file: Annotated[Path, Argument(help="A saved game.")],
    gif: options.Gif = None,
    overwrite: Overwrite = False,
    terminal: options.Terminal = False,
    speed: options.Speed = 4,
    card_style: options.Cards = "spanish",
    review: Annotated[
        bool, Option("--review", help="Step through its mistakes in a window.")
    ] = False,
) -> None:
    """Replay a saved game."""
    check_style(card_style)
    if review:
        if gif or not uses_window(terminal):
            raise ValueError("--review needs a window: solitario review prints the mistakes")
        _review_in_window(Game.load(file), card_style)
        return
    with new_output(gif, overwrite):
        if gif:
            check_apart(gif, file)
        show_game(Game.load(file), gif, terminal, speed, card_style)


def _review_in_window(game: Game, card_style: str) -> None:
    from solitario_env.analysis.review import review
    from solitario_env.interactive.replay_mode import ReplayMode
    from solitario_env.interactive.window import Window

    Window(ReplayMode(game, review(game), card_style)).run()
