"""`solitario replay`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from solitario_env.cli import options
from solitario_env.cli.showing import check_style, show_game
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
) -> None:
    """Replay a saved game."""
    check_style(card_style)
    with new_output(gif, overwrite):
        if gif:
            check_apart(gif, file)
        show_game(Game.load(file), gif, terminal, speed, card_style)
