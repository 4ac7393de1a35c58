"""`solitario play`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.cli.showing import check_style, uses_window
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.support.checks import one_of
from solitario_env.support.commands import Trust
from solitario_env.support.console import out


def play(
    file: Annotated[Path | None, Argument(help="A saved game to go on with.")] = None,
    deal: options.Deal = None,
    terminal: options.Terminal = False,
    agent: Annotated[str | None, Option(help="An agent whose move leads each hint.")] = None,
    view: options.View = "recall",
    card_style: options.Cards = "spanish",
    ranks: options.Ranks = 10,
    work_piles: options.WorkPiles = 4,
    trust: Trust = False,
) -> None:
    """Play, in a window or in the terminal."""
    from solitario_env.game.variant import VIEWS
    from solitario_env.interactive.controller import Controller, new_game

    check_style(card_style)
    one_of("--view", view, VIEWS)
    if file and deal is not None:
        raise ValueError("give a saved game or --deal, not both")
    rules = Rules(ranks, work_piles)
    game = new_game(Game.load(file) if file else deal, rules)
    options.check_rules(game, rules, file)
    if agent is not None:
        from solitario_env.policies.loading import load_policy

        # A wrong name is refused now, and not at the first hint.
        load_policy(agent, game.rules, view, trust=trust)
    if uses_window(terminal):
        from solitario_env.interactive.play_mode import PlayMode
        from solitario_env.interactive.window import Window

        Window(PlayMode(Controller(game, agent, view, card_style, file, trust))).run()
    else:
        from solitario_env.interactive.terminal import play_in_terminal

        play_in_terminal(Controller(game, agent, view, file=file, trust=trust), out)
