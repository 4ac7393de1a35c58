"""`solitario play`, `watch` and `replay`: the commands that show a table."""

import importlib.util
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.game.game import Game
from solitario_env.game.rules import VIEWS, Rules
from solitario_env.support.checks import given, one_of
from solitario_env.support.commands import Overwrite, Trust
from solitario_env.support.console import err, out
from solitario_env.support.files import new_output
from solitario_env.view.layout import CARD_STYLES, has_display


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
    from solitario_env.interactive.controller import Controller, new_game

    _check_style(card_style)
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
    if _uses_window(terminal):
        from solitario_env.interactive.play_mode import PlayMode
        from solitario_env.interactive.window import Window

        Window(PlayMode(Controller(game, agent, view, card_style, file, trust))).run()
    else:
        from solitario_env.interactive.terminal import play_in_terminal

        play_in_terminal(Controller(game, agent, view, file=file, trust=trust), out)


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
    from solitario_env.evaluation.evaluate import record
    from solitario_env.interactive.controller import random_deal

    _check_style(card_style)
    with new_output(gif, overwrite, agent, save):
        with new_output(save, overwrite, agent):
            named = given(ranks=ranks, work_piles=work_piles, view=view)
            game = record(agent, random_deal() if deal is None else deal, trust=trust, **named)
            if save:
                game.save(save)
        _show_game(game, gif, terminal, speed, card_style)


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
    _check_style(card_style)
    if not review:
        with new_output(gif, overwrite, file):
            _show_game(Game.load(file), gif, terminal, speed, card_style)
    elif gif or not _uses_window(terminal):
        raise ValueError("--review needs a window: solitario review prints the mistakes")
    else:
        _review_in_window(Game.load(file), card_style)


def _review_in_window(game: Game, card_style: str) -> None:
    from solitario_env.analysis.review import review
    from solitario_env.interactive.replay_mode import ReplayMode
    from solitario_env.interactive.window import Window

    Window(ReplayMode(game, review(game), card_style)).run()


def _check_style(card_style: str) -> None:
    one_of("--card-style", card_style, CARD_STYLES)


def _uses_window(terminal: bool) -> bool:
    if terminal or not has_display():
        return False
    if importlib.util.find_spec("pygame") is None:
        err.print('Using the terminal. For a window, run: pip install ".[window]"')
        return False
    return True


def _show_game(game: Game, gif: Path | None, terminal: bool, speed: float, card_style: str) -> None:
    from solitario_env.view.animation import checked_speed, frames, save_gif
    from solitario_env.view.text import outcome

    checked_speed(speed)
    deal = f"Deal {game.start}" if isinstance(game.start, int) else "The game"
    if gif:
        save_gif(game, gif, card_style=card_style, speed=speed)
        out.print(f"Wrote {gif}.")
    elif _uses_window(terminal):
        from solitario_env.interactive.window import show_frames

        show_frames(frames(game, card_style, 1, speed), f"Solitario: {deal}")
    else:
        from solitario_env.interactive.terminal import replay_in_terminal

        replay_in_terminal(game, speed, out)
    ending = outcome(game) or "unfinished"
    out.print(f"{deal}: {ending} after {len(game.history)} moves, score {game.score}.")
