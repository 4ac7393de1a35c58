"""`solitario play`, `watch` and `replay`."""

import importlib.util
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitario_env.cli import options
from solitario_env.cli.console import err, out
from solitario_env.game.errors import one_of
from solitario_env.game.files import check_apart, check_new
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.view.styles import CARD_STYLES

Deal = Annotated[str | None, Option(help="A deal's number, or its cards.", show_default="random")]
Cards = Annotated[str, Option("--card-style", help="spanish or french.")]
Terminal = Annotated[bool, Option("--terminal", help="Use the terminal, not a window.")]
Gif = Annotated[Path | None, Option(help="Write a GIF in place of showing the game.")]
Speed = Annotated[float, Option(help="Moves a second.", min=0.1, max=50)]


def play(
    file: Annotated[Path | None, Argument(help="A saved game to go on with.")] = None,
    deal: Deal = None,
    terminal: Terminal = False,
    agent: Annotated[str, Option(help="The agent that gives hints.")] = "expert",
    view: options.View = "recall",
    card_style: Cards = "spanish",
    ranks: options.Ranks = 10,
    work_piles: options.WorkPiles = 4,
) -> None:
    """Play, in a window or in the terminal."""
    from solitario_env.engine.fields import VIEWS
    from solitario_env.interactive.controller import Controller, new_game

    _check_style(card_style)
    one_of("--view", view, VIEWS)
    if file and deal is not None:
        raise ValueError("give a saved game or --deal, not both")
    game = new_game(Game.load(file) if file else deal, Rules(ranks, work_piles))
    options.check_rules(game, Rules(ranks, work_piles), file)
    if agent != "expert":
        from solitario_env.evaluation.policies import load_policy

        load_policy(agent, game.rules, view)  # to refuse a wrong name now, not at the first hint
    controller = Controller(game, agent, view)
    if file:
        controller.load(str(file))
    if _uses_window(terminal):
        from solitario_env.interactive.window import Window

        Window(controller, card_style).run()
    else:
        from solitario_env.interactive.terminal import play_in_terminal

        play_in_terminal(controller, out)


def watch(
    agent: Annotated[str, Argument(help="An agent's name, module:attribute, or a model's path.")],
    deal: Deal = None,
    gif: Gif = None,
    save: Annotated[Path | None, Option(help="Save the game, to replay or review it.")] = None,
    overwrite: options.Overwrite = False,
    terminal: Terminal = False,
    speed: Speed = 4,
    view: options.View = "recall",
    card_style: Cards = "spanish",
    ranks: options.Ranks = 10,
    work_piles: options.WorkPiles = 4,
) -> None:
    """Watch an agent play."""
    from solitario_env.evaluation.playing import record
    from solitario_env.interactive.controller import new_game

    _check_style(card_style)
    for path in filter(None, (gif, save)):
        check_new(path, overwrite)
        check_apart(path, agent, gif if path is save else None)
    start = new_game(deal, Rules(ranks, work_piles)).start
    game = record(agent, start, ranks=ranks, work_piles=work_piles, view=view)
    if save:
        game.save(save)
    _show(game, gif, terminal, speed, card_style)


def replay(
    file: Annotated[Path, Argument(help="A saved game.")],
    gif: Gif = None,
    overwrite: options.Overwrite = False,
    terminal: Terminal = False,
    speed: Speed = 4,
    card_style: Cards = "spanish",
) -> None:
    """Replay a saved game."""
    _check_style(card_style)
    if gif:
        check_new(gif, overwrite)
        check_apart(gif, file)
    _show(Game.load(file), gif, terminal, speed, card_style)


def _check_style(card_style: str) -> None:
    one_of("--card-style", card_style, CARD_STYLES)


def _uses_window(terminal: bool) -> bool:
    from solitario_env.envs.rendering import has_display

    if terminal or not has_display():
        return False
    if importlib.util.find_spec("pygame") is None:
        err.print('Using the terminal. For a window, run: pip install ".[window]"')
        return False
    return True


def _show(game: Game, gif: Path | None, terminal: bool, speed: float, card_style: str) -> None:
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
