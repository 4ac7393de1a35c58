"""What is drawn beside the table: the window's toolbar, and the timeline of a replay.

The toolbar has a heading, buttons and a message. The timeline shows the chance of winning, the
mistakes, and the move that is on the table.
"""

import functools
import textwrap
from itertools import groupby
from typing import NamedTuple

from PIL import Image, ImageDraw

from solitario_env.view.arrows import Box
from solitario_env.view.cards import GOLD
from solitario_env.view.layout import MARGIN, WIDTH
from solitario_env.view.pen import INK, Pen
from solitario_env.view.picture import BAD, CAPTION, CREAM, FADED, SHADE

_WIDTH, _PADDING, _GAP = 300, 14, 7
_BUTTONS_TOP, _BUTTON_HEIGHT, _LETTER_SIZE, _LINE, _LETTERS = 82, 32, 15, 20, 36

_HEIGHT, _TOP, _BOTTOM = 92, 32, 88
_LENGTH = WIDTH - 2 * MARGIN


class Button(NamedTuple):
    """A button of the toolbar, which stands for a key."""

    label: str
    key: str  # as browsers name it
    is_on: bool | None = None  # for a switch
    is_enabled: bool = True
    repeats: bool = False  # whether a double-click presses it twice


class Toolbar(NamedTuple):
    """The words and the buttons that are shown beside the table."""

    title: str
    chance: str
    message: str
    buttons: tuple[Button, ...]


def button_boxes(buttons: tuple[Button, ...]) -> dict[Button, Box]:
    """Each one's left, top, right and bottom, in two columns to the right of the table."""
    boxes = dict[Button, Box]()
    width = (_WIDTH - 2 * _PADDING - _GAP) / 2
    for number, button in enumerate(buttons):
        left = WIDTH + _PADDING + number % 2 * (width + _GAP)
        top = _BUTTONS_TOP + number // 2 * (_BUTTON_HEIGHT + _GAP)
        boxes[button] = left, top, left + width, top + _BUTTON_HEIGHT
    return boxes


def button_at(buttons: tuple[Button, ...], x: float, y: float) -> Button | None:
    for button, (left, top, right, bottom) in button_boxes(buttons).items():
        if left <= x < right and top <= y < bottom:
            return button
    return None


def with_toolbar(table: Image.Image, toolbar: Toolbar) -> Image.Image:
    picture = Image.new("RGB", (WIDTH + _WIDTH, table.height))
    picture.paste(table)
    picture.paste(_drawn(toolbar, table.height), (WIDTH, 0))
    return picture


@functools.lru_cache(maxsize=8)
def _drawn(toolbar: Toolbar, height: int) -> Image.Image:
    def write(text: str, top: float, bottom: float, colour: str) -> None:
        lines = [line for part in text.split("\n") for line in textwrap.wrap(part, _LETTERS)]
        for number, line in enumerate(lines[: int((bottom - top) / _LINE)]):
            y = top + _LINE * (number + 0.5)
            pen.text(WIDTH + _PADDING, y, line, _LETTER_SIZE, colour, "lm")

    pen = Pen.on_new(_WIDTH, height, 1).at(-WIDTH, 0)
    boxes = button_boxes(toolbar.buttons)
    pen.panel((WIDTH, 0, WIDTH + _WIDTH, height), 0, SHADE)
    pen.text(WIDTH + _PADDING, 20, toolbar.title, _LETTER_SIZE, FADED, "lm", bold=True)
    write(toolbar.chance, 34, _BUTTONS_TOP, GOLD)
    write(toolbar.message, boxes[toolbar.buttons[-1]][3] + _PADDING, height, CREAM)
    for button, box in boxes.items():
        pen.panel(box, 7, GOLD if button.is_on else "#1b6b48", "#5aa580")
        colour = INK if button.is_on else CREAM if button.is_enabled else "#5aa580"
        pen.text((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, button.label, _LETTER_SIZE, colour)
    return pen.finished()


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
