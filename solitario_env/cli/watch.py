"""`solitario watch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.cli.showing import check_style, show_game
from solitario_env.support.commands import Overwrite, Trust, given
from solitario_env.support.files import check_apart, new_output


def watch(
    agent: Annotated[str, Argument(help="An agent's name, module:attribute, or a model's path.")],
    deal: options.Deal = None,
    gif: options.Gif = None,
    save: Annotated[Path | None, Option(help="Save the game, to replay or review it.")] = None,
    overwrite: Overwrite = False,
    terminal: options.Terminal = False,
    speed: options.Speed = 4,
    view: options.AgentView = None,
    card_style: options.Cards = "spanish",
    ranks: options.AgentRanks = None,
    work_piles: options.AgentWorkPiles = None,
    trust: Trust = False,
) -> None:
    """Watch an agent play."""
    from solitario_env.evaluation.record import record
    from solitario_env.interactive.controller import random_deal

    check_style(card_style)
    for path in filter(None, (gif, save)):
        check_apart(path, agent, gif if path is save else None)
    with new_output(gif, overwrite):
        with new_output(save, overwrite):
            named = given(ranks=ranks, work_piles=work_piles, view=view)
            game = record(agent, random_deal() if deal is None else deal, trust=trust, **named)
            if save:
                game.save(save)
        show_game(game, gif, terminal, speed, card_style)
