"""The verdict of a `Review`: why a game was lost, in a few sentences for its player."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

from solitario_env.analysis.mistakes import Mistake, margin_of
from solitario_env.game.game import Positions
from solitario_env.game.moves import DRAW_MOVE
from solitario_env.view.text import about

_TRIFLE = 0.01  # A verdict does not blame a smaller loss.
_ERROR_OF_LUCK = 0.1  # by which the estimated cost of bad luck may be off, beyond the mistakes'


class Explanation(NamedTuple):
    """A verdict in words, and where a replay can show it."""

    text: str
    position: int | None = None  # before the mistake that it names, or after the draw


def verdict_on(review: Any) -> Explanation:
    """Its first sentence gives the cause. It always names the worst mistake, if there is one."""
    if review.first_lost is None and not review.game.is_stuck:
        return Explanation("")
    mistakes = [each for each in review.mistakes if each.loss >= _TRIFLE]
    draw = _worst_draw(review)
    sentences = []
    position = mistakes[0].number - 1 if mistakes else None
    if review.first_lost == 0:
        sentences.append("This game could not be won, even with the order of the stock known.")
        if mistakes:
            sentences.append("The player could not know that.")
    elif (left := review.values[-1] or 0) >= _TRIFLE:
        sentences.append(
            f"With the stock in its real order, this game was lost by move {review.first_lost}."
            f" The player cannot know that, and sees a chance of {about(left, review.exact[-1])}."
        )
        position = review.first_lost
    elif not mistakes and (draw is None or _was_lost_unjudged(review)):
        when = f" by move {review.first_lost}" if review.first_lost else ""
        sentences.append(f"The game was lost{when}, among the moves that could not be judged.")
        position = review.first_lost
    else:
        return _luck_against_mistakes(review, mistakes, draw)
    if mistakes:
        sentences.append(_on_mistakes(review, mistakes))
    return Explanation(" ".join(sentences), position)


def _luck_against_mistakes(review: Any, mistakes: list[Mistake], draw: int | None) -> Explanation:
    if not mistakes:
        assert draw is not None
        found = (
            "No mistake cost as much as a point." if review.mistakes else "No mistake was found."
        )
        text = f"As far as can be told, the game was lost by bad luck. {found}"
        is_too_late = review.first_lost is not None and draw > review.first_lost
        position = review.first_lost if is_too_late else draw
        return Explanation(f"{text} {_on_the_draw(review, draw)}", position)
    on_mistakes = _on_mistakes(review, mistakes)
    position = mistakes[0].number - 1
    by_luck = _lost_by_luck(review)
    lead_of_mistakes = sum(each.loss for each in mistakes) - by_luck
    if lead_of_mistakes > _margin(review, mistakes):
        return Explanation(f"The game was lost mostly by mistakes. {on_mistakes}", position)
    if draw is None or by_luck < _TRIFLE:
        cause = "As far as can be told, the game was lost by mistakes."
        return Explanation(f"{cause} {on_mistakes}", position)
    luck_leads = -lead_of_mistakes > _margin(review, mistakes)
    if luck_leads and not (_was_lost_unjudged(review) or _had_a_sure_win(review)):
        cause = "The game was lost mostly by bad luck."
        if review.first_lost is None or draw <= review.first_lost:
            position = draw
    else:
        cause = "Both mistakes and bad luck played a part."
    return Explanation(f"{cause} {on_mistakes} {_on_the_draw(review, draw)}", position)


def _on_mistakes(review: Any, mistakes: list[Mistake]) -> str:
    worst = mistakes[0]
    before = review.values[worst.number - 1] or 0
    after = max(before - worst.loss, 0)
    which = "The one mistake" if len(mistakes) == 1 else f"The worst of {len(mistakes)} mistakes"
    return (
        f"{which} was move {worst.number}, which took the chance of winning from"
        f" {about(before, worst.exact)} to {about(after, worst.exact)}."
    )


def _on_the_draw(review: Any, move: int) -> str:
    card = Positions(review.game)[move].table.waste.top
    before = about(review.values[move - 1] - _loss_of(review, move), review.exact[move - 1])
    after = about(review.values[move], review.exact[move])
    text = f"The worst draw was at move {move}: {card} took the chance from {before} to {after}."
    if review.first_lost is not None and move > review.first_lost:
        text += (
            f" With the stock in its real order, the game was already lost by move"
            f" {review.first_lost}, which the player could not know."
        )
    return text


def _margin(review: Any, mistakes: list[Mistake]) -> float:
    """By how much one cause must outweigh the other, for the estimates to support that.

    Bad luck is what the mistakes leave over, so an error in those counts twice.
    """
    errors = map(margin_of, mistakes)
    known = zip(review.values, review.exact, strict=True)
    are_exact = all(is_exact for value, is_exact in known if value is not None)
    return math.hypot(2 * math.hypot(*errors), 0 if are_exact else _ERROR_OF_LUCK)


def _had_a_sure_win(review: Any) -> bool:
    """No bad luck could have lost such a game without a mistake."""
    return (1, True) in zip(review.values, review.exact, strict=True)


def _was_lost_unjudged(review: Any) -> bool:
    return bool(review.first_lost) and review.values[review.first_lost - 1] is None


def _lost_by_luck(review: Any) -> float:
    """How far the chance fell from its highest point, beyond what the later mistakes cost."""
    values: list[float] = [value or 0 for value in review.values]
    peak = values.index(max(values))
    by_mistakes: float = sum(each.loss for each in review.mistakes if each.number > peak)
    return values[peak] - values[-1] - by_mistakes


def _worst_draw(review: Any) -> int | None:
    """The number of the move whose drawn card lowered the chance of winning most, if any did."""
    history = review.game.history
    drops = {
        number: before - _loss_of(review, number) - after
        for number, (before, after) in enumerate(pairwise(review.values), 1)
        if before is not None and after is not None and history[number - 1] == DRAW_MOVE
    }
    return max((each for each in drops if drops[each] > 0), key=drops.__getitem__, default=None)


def _loss_of(review: Any, number: int) -> float:
    """What this move lost, if it was a mistake. A draw may be one, whatever card it turns up."""
    return next((each.loss for each in review.mistakes if each.number == number), 0.0)
