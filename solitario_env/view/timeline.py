"""The strip along a replay's slider: the chance of winning, the mistakes, and the move shown."""

import functools
from itertools import groupby
from typing import NamedTuple

from PIL import Image, ImageDraw

from solitario_env.view.art.furniture import CAPTION, CREAM, FADED, SHADE
from solitario_env.view.art.pen import Pen
from solitario_env.view.art.suits import GOLD
from solitario_env.view.layout import MARGIN, WIDTH
from solitario_env.view.picture import BAD

_HEIGHT, _TOP, _BOTTOM = 92, 32, 88
_LENGTH = WIDTH - 2 * MARGIN


class Timeline(NamedTuple):
    """Positions are named by the number of moves played."""

    moves: int
    chances: tuple[float | None, ...]  # for each position, as far as they are known
    mistakes: tuple[int, ...]  # the positions in which one was made
    first_lost: int | None


def is_on_timeline(y: float) -> bool:
    """`y` is measured from the strip's top."""
    return 0 <= y < _HEIGHT


def position_at(x: float, moves: int) -> int:
    return round((x - MARGIN) / _LENGTH * moves)


def with_timeline(table: Image.Image, timeline: Timeline, position: int) -> Image.Image:
    scale = table.width / WIDTH
    strip = _strip(timeline, scale)
    picture = Image.new("RGB", (table.width, table.height + strip.height))
    picture.paste(table)
    picture.paste(strip, (0, table.height))
    x = _x(position, timeline) * scale
    cursor = x, table.height + (_TOP - 4) * scale, x, picture.height
    ImageDraw.Draw(picture).line(cursor, GOLD, round(3 * scale))
    return picture


@functools.lru_cache(maxsize=4)
def _strip(timeline: Timeline, scale: float) -> Image.Image:
    pen = Pen.on_new(WIDTH, _HEIGHT, scale)
    pen.panel((0, 0, WIDTH, _HEIGHT), 0, SHADE)
    pen.panel((MARGIN, _TOP, WIDTH - MARGIN, _BOTTOM), 0, "#12462f")
    pen.text(MARGIN, 15, "Chance of winning, 0% to 100%", CAPTION, FADED, "lm")
    if timeline.first_lost is not None:
        pen.panel((_x(timeline.first_lost, timeline), _TOP, WIDTH - MARGIN, _BOTTOM), 0, "#33302c")
        pen.text(WIDTH - MARGIN, 15, "Grey: lost in hindsight", CAPTION, FADED, "rm")
    for is_unknown, run in groupby(enumerate(timeline.chances), lambda each: each[1] is None):
        curve = [(_x(moves, timeline), _y(chance or 0)) for moves, chance in run]
        if not is_unknown:
            pen.shape([(curve[0][0], _BOTTOM), *curve, (curve[-1][0], _BOTTOM)], "#2f8f63", None)
            pen.line(" ".join(f"{x},{y}" for x, y in curve), CREAM, 2)
    for moves in timeline.mistakes:
        pen.disc(_x(moves, timeline), _y(timeline.chances[moves] or 0), 5.5, BAD)
    return pen.finished()


def _x(position: int, timeline: Timeline) -> float:
    return MARGIN + _LENGTH * position / max(timeline.moves, 1)


def _y(chance: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * chance
