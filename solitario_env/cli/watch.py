"""`solitario watch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.cli.showing import check_style, show_game
from solitario_env.game.rules import Rules
from solitario_env.support.commands import Overwrite
from solitario_env.support.files import check_apart, new_output


def watch(
    agent: Annotated[str, Argument(help="An agent's name, module:attribute, or a model's path.")],
    deal: options.Deal = None,
    gif: options.Gif = None,
    save: Annotated[Path | None, Option(help="Save the game, to replay or review it.")] = None,
    overwrite: Overwrite = False,
    terminal: options.Terminal = False,
    speed: options.Speed = 4,
    view: options.View = "recall",
    card_style: options.Cards = "spanish",
    ranks: options.Ranks = 10,
    work_piles: options.WorkPiles = 4,
) -> None:
    """Watch an agent play."""
    from solitario_env.evaluation.playing import record
    from solitario_env.interactive.controller import new_game

    check_style(card_style)
    for path in filter(None, (gif, save)):
        check_apart(path, agent, gif if path is save else None)
    with new_output(gif, overwrite):
        with new_output(save, overwrite):
            start = new_game(deal, Rules(ranks, work_piles)).start
            game = record(agent, start, ranks=ranks, work_piles=work_piles, view=view)
            if save:
                game.save(save)
        show_game(game, gif, terminal, speed, card_style)
