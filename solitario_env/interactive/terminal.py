"""The game in a terminal, with typed moves."""

import io
import sys
import time
from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from solitario_env.game.game import Game, Positions
from solitario_env.interactive.controller import Controller, title_of

_HELP = """\
Type a move as its source and its destination: w3 (waste to pile 3), 12, 4f (to the foundation).
Enter or d draws. Also: undo, hint, chance, restart, new [DEAL], save FILE, load FILE, quit."""
_SUIT_COLOURS = {"C": "green", "D": "yellow", "H": "red", "S": "cyan"}


def _coloured(game: Game) -> Text:
    text = Text(f"\n{game}")
    for suit, colour in _SUIT_COLOURS.items():
        text.highlight_regex(rf"\b[A2-7JQK]{suit}\b", f"bold {colour}")
    return text


def play_in_terminal(controller: Controller, console: Console) -> None:
    """Read commands until `quit` or the end of the input."""
    plain: dict[str, Callable[[], object]] = {
        "undo": controller.undo,
        "u": controller.undo,
        "hint": controller.hint,
        "h": controller.hint,
        "chance": controller.switch_chance,
        "restart": controller.restart,
        "new": controller.new_deal,
        "replace": controller.replace_file,
        "": lambda: controller.play("draw"),
    }
    with_argument: dict[str, Callable[[str], object]] = {
        "new": controller.new_deal,
        "save": controller.save,
        "load": controller.load,
    }
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # A stray byte must not end the game.
    controller.coach.on_wait = console.print
    console.print(f"{_HELP}\n{title_of(controller.game)}.")
    shown = ""
    while True:
        if shown != str(controller.game):
            shown = str(controller.game)
            console.print(_coloured(controller.game))
        for line in filter(None, (controller.message, controller.chance)):
            console.print(line)
        console.print("> ", end="")
        line = sys.stdin.readline()
        word, _, rest = line.strip().partition(" ")
        word = word.lower()
        rest = rest.strip().strip("\"'")
        if not line or word in ("quit", "q", "exit"):
            console.print()
            return
        if word in with_argument and rest:
            with_argument[word](rest)
        elif word in plain and not rest:
            plain[word]()
        elif word in ("help", "?", *with_argument):
            controller.message = _HELP
        else:
            controller.play(line.strip())


def replay_in_terminal(game: Game, speed: float, console: Console) -> None:
    """Print each position in turn; on a live terminal at `speed` moves a second."""
    for position in Positions(game):
        if console.is_terminal:
            time.sleep(1 / speed)
            console.clear()
        console.print(_coloured(position))
