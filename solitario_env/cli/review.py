"""`solitario review`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from solitario_env.cli import options
from solitario_env.game.game import Game
from solitario_env.support.console import out
from solitario_env.support.efforts import REVIEW_EFFORT
from solitario_env.support.version import __version__

FORMAT = 1


def review(
    file: Annotated[Path, Argument(help="A saved game.")],
    effort: options.Effort = REVIEW_EFFORT,
    as_json: options.Json = False,
) -> None:
    """Find the mistakes in a saved game, and where it was lost."""
    game = Game.load(file)
    from solitario_env.analysis import review as reviewing

    found = reviewing.review(game, effort)
    if as_json:
        marks = {"last_winnable": found.last_winnable, "first_lost": found.first_lost}
        line = " ".join(map(str, found.line))
        mistakes = [
            {"number": each.number, "played": str(each.played), "best": str(each.best)}
            | {"line": " ".join(map(str, each.line)), "loss": each.loss, "exact": each.exact}
            | ({} if each.exact else {"interval": each.interval})
            for each in found.mistakes
        ]
        judged = {"mistakes": mistakes, "values": found.values, "verdict": found.verdict}
        out.print(
            json.dumps(
                {"format": FORMAT, "version": __version__, **marks, "line": line, **judged},
                indent=2,
            )
        )
    else:
        out.print(str(found))
