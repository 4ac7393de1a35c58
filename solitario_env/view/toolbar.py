"""The panel beside the table in the window: a heading, buttons and a message."""

import functools
import textwrap
from typing import NamedTuple

from PIL import Image

from solitario_env.view.art.arrows import Box
from solitario_env.view.art.furniture import CREAM, FADED, SHADE
from solitario_env.view.art.pen import INK, Pen
from solitario_env.view.art.suits import GOLD
from solitario_env.view.layout import WIDTH

_WIDTH, _PADDING, _GAP = 300, 14, 7
_BUTTONS_TOP, _BUTTON_HEIGHT, _LETTER_SIZE, _LINE, _LETTERS = 82, 32, 15, 20, 36


class Button(NamedTuple):
    """A button of the toolbar, which stands for a key."""

    label: str
    key: str  # as browsers name it
    is_on: bool | None = None  # for a switch
    is_enabled: bool = True


class Toolbar(NamedTuple):
    """The words and the buttons that are shown beside the table."""

    title: str
    chance: str
    message: str
    buttons: tuple[Button, ...]


def button_boxes(buttons: tuple[Button, ...]) -> dict[Button, Box]:
    """Each one's left, top, right and bottom, in two columns to the right of the table."""
    boxes, width = dict[Button, Box](), (_WIDTH - 2 * _PADDING - _GAP) / 2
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

    pen, boxes = Pen.on_new(_WIDTH, height, 1).at(-WIDTH, 0), button_boxes(toolbar.buttons)
    pen.panel((WIDTH, 0, WIDTH + _WIDTH, height), 0, SHADE)
    pen.text(WIDTH + _PADDING, 20, toolbar.title, _LETTER_SIZE, FADED, "lm", bold=True)
    write(toolbar.chance, 34, _BUTTONS_TOP, GOLD)
    write(toolbar.message, boxes[toolbar.buttons[-1]][3] + _PADDING, height, CREAM)
    for button, box in boxes.items():
        pen.panel(box, 7, GOLD if button.is_on else "#1b6b48", "#5aa580")
        colour = INK if button.is_on else CREAM if button.is_enabled else "#5aa580"
        pen.text((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, button.label, _LETTER_SIZE, colour)
    return pen.finished()
