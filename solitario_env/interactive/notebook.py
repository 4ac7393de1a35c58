"""`play` and `replay`, for Jupyter."""

from typing import TYPE_CHECKING, Any

from solitario_env.engine.observation.fields import VIEWS
from solitario_env.game.game import Game, checked_game
from solitario_env.game.rules import STANDARD, Rules
from solitario_env.game.starts import Start
from solitario_env.interactive.controller import Controller, new_game
from solitario_env.support.checks import one_of, quoted
from solitario_env.support.extras import needs_extra
from solitario_env.view.styles import CARD_STYLES

if TYPE_CHECKING:
    from solitario_env.interactive.widgets import PlayWidget, ReplayWidget
    from solitario_env.solver.hindsight import Review


def play(
    start: Start | Game | None = None,
    rules: Rules = STANDARD,
    *,
    agent: Any = "expert",
    view: str = "recall",
    card_style: str = "spanish",
) -> "PlayWidget":
    """A table to play on in a notebook. Its `game` is a copy of the game so far.

    `start` may also be a game to go on with; the default is a random deal. Hints come from
    `agent`, which is a policy or its name, and which sees `view`.
    """
    one_of("card_style", card_style, CARD_STYLES)
    one_of("view", view, VIEWS)
    with needs_extra("notebook", "play()"):
        from solitario_env.interactive.widgets import PlayWidget

    return PlayWidget(Controller(new_game(start, rules), agent, view), card_style)


def replay(
    game: Game, review: "Review | None" = None, *, card_style: str = "spanish"
) -> "ReplayWidget":
    """A game with a slider and a play button, in a notebook.

    With `review(game)`, it marks the last position proven winnable and the first proven lost.
    """
    checked_game(game)
    one_of("card_style", card_style, CARD_STYLES)
    marks = {}
    if review is not None:
        from solitario_env.solver.hindsight import Review

        if not isinstance(review, Review) or review.game.history != game.history:
            raise ValueError(f"review must be the result of review(game), not {quoted(review)}")
        found = {
            "last proven winnable": review.last_winnable,
            "first proven lost": review.first_lost,
        }
        marks = {label: moves for label, moves in found.items() if moves is not None}
    with needs_extra("notebook", "replay()"):
        from solitario_env.interactive.widgets import ReplayWidget

    return ReplayWidget(game, card_style, marks)
