"""`play` and `replay`, for Jupyter."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from solitario_env.game.game import Game, checked_game
from solitario_env.game.rules import STANDARD, VIEWS, Rules
from solitario_env.game.starts import Start, is_numeric
from solitario_env.interactive.controller import Controller, is_same_game, new_game
from solitario_env.interactive.play_mode import PlayMode
from solitario_env.interactive.replay_mode import ExampleMode, ReplayMode
from solitario_env.support.checks import needs_extra, one_of, quoted
from solitario_env.support.files import FilePath
from solitario_env.view.layout import CARD_STYLES

if TYPE_CHECKING:
    from solitario_env.analysis.review import Review
    from solitario_env.interactive.widgets import PlayWidget, ReplayWidget


def play(
    start: Start | Game | FilePath | None = None,
    rules: Rules = STANDARD,
    *,
    agent: Any = None,
    view: str = "recall",
    card_style: str = "spanish",
    trust: bool = False,
) -> PlayWidget:
    """Show a table to play on in a notebook. Make this the last line of its cell.

    Args:
        start: a deal's number or any other start, a `Game` to go on with, or a saved game's path.
            The default is a random deal.
        rules: the size of the game.
        agent: a policy or its name. Each hint then leads with that agent's move.
        view: what that agent sees: "recall", "table" or "open".
        card_style: "spanish" or "french".
        trust: whether a model's file may run the code that it holds. A network of your own needs
            that.

    Returns:
        A widget. Its `game` is a copy of the game so far.
    """
    one_of("card_style", card_style, CARD_STYLES)
    one_of("view", view, VIEWS)
    with needs_extra("notebook", "play()"):
        from solitario_env.interactive.widgets import PlayWidget

    begun, file = _opened(start)
    controller = Controller(new_game(begun, rules), agent, view, card_style, file, trust)
    return PlayWidget(PlayMode(controller))


def replay(
    game: Game | FilePath, review: Review | None = None, *, card_style: str = "spanish"
) -> ReplayWidget:
    """Show a game to step through in a notebook. Make this the last line of its cell.

    Args:
        game: a `Game`, or a saved game's path. An example of a diagnosis opens before the agent's
            turn, and can show the reference's turn too.
        review: the result of `review(game)`. The replay then shows the chance of winning, the
            mistakes, and the line that would have won.
        card_style: "spanish" or "french".

    Returns:
        A widget. Its `position` is the number of moves that are shown, and you may set it.
    """
    from solitario_env.analysis.turn_costs import Example

    game = checked_game(_opened(game)[0])
    one_of("card_style", card_style, CARD_STYLES)
    if review is not None:
        from solitario_env.analysis.review import Review

        if not isinstance(review, Review):
            raise ValueError(f"review must be the result of review(game), not {quoted(review)}")
        if not is_same_game(review.game, game):
            raise ValueError(f"review must be that of {game!r}, and it is of {review.game!r}")
    with needs_extra("notebook", "replay()"):
        from solitario_env.interactive.widgets import ReplayWidget

    if isinstance(game, Example) and review is None:
        return ReplayWidget(ExampleMode(game, card_style))
    return ReplayWidget(ReplayMode(game, review, card_style))


def _opened(start: Any) -> tuple[Any, Path | None]:
    """The saved game that `start` names, and its path; or else `start` as it is."""
    is_name = isinstance(start, str) and not is_numeric(start)
    # No deck has a dot or a slash. `Path.is_file` would raise for one, as too long a name.
    if is_name and (set(start) & set("./\\") or os.path.isfile(start)):  # noqa: PTH113
        start = Path(start)
    if not isinstance(start, os.PathLike):
        return start, None
    path = Path(start).expanduser()
    return Game.load(path), path
