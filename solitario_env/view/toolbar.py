"""The strip under the table in the window: a heading, a message and a row of buttons."""

import functools
import textwrap
from typing import NamedTuple

from PIL import Image

from solitario_env.view.art.furniture import CREAM, FADED, SHADE
from solitario_env.view.art.pen import INK, Pen, font
from solitario_env.view.art.suits import GOLD
from solitario_env.view.layout import MARGIN, WIDTH

HEIGHT = 128
_ROW_TOP, _ROW_BOTTOM, _GAP, _LETTER_SIZE = 88, 120, 7, 14
Box = tuple[float, float, float, float]


class Button(NamedTuple):
    label: str
    key: str  # as browsers name it
    is_on: bool | None = None  # for a switch
    is_enabled: bool = True


class Toolbar(NamedTuple):
    title: str
    chance: str
    message: str
    buttons: tuple[Button, ...]


def button_boxes(buttons: tuple[Button, ...]) -> dict[Button, Box]:
    """Each one's left, top, right and bottom, from the toolbar's top left corner."""
    widths = [font(_LETTER_SIZE).getlength(button.label) for button in buttons]
    padding = (WIDTH - 2 * MARGIN + _GAP - sum(widths)) / len(buttons)
    boxes, left = dict[Button, Box](), float(MARGIN)
    for button, width in zip(buttons, widths, strict=True):
        boxes[button] = left, _ROW_TOP, left + width + padding - _GAP, _ROW_BOTTOM
        left += width + padding
    return boxes


def button_at(buttons: tuple[Button, ...], x: float, y: float) -> Button | None:
    for button, (left, top, right, bottom) in button_boxes(buttons).items():
        if left <= x < right and top <= y < bottom:
            return button
    return None


def with_toolbar(table: Image.Image, toolbar: Toolbar) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, table.height + HEIGHT))
    picture.paste(table)
    picture.paste(_drawn(toolbar), (0, table.height))
    return picture


@functools.lru_cache(maxsize=8)
def _drawn(toolbar: Toolbar) -> Image.Image:
    pen = Pen.on_new(WIDTH, HEIGHT, 1)
    pen.panel((0, 0, WIDTH, HEIGHT), 0, SHADE)
    pen.text(MARGIN, 15, toolbar.title, 15, FADED, "lm", bold=True)
    pen.text(WIDTH - MARGIN, 15, toolbar.chance, 15, GOLD, "rm", bold=True)
    for i, line in enumerate(textwrap.wrap(toolbar.message, 98, max_lines=3, placeholder=" ...")):
        pen.text(MARGIN, 37 + 17 * i, line, _LETTER_SIZE, CREAM, "lm")
    for button, box in button_boxes(toolbar.buttons).items():
        pen.panel(box, 7, GOLD if button.is_on else "#1b6b48", "#5aa580")
        colour = INK if button.is_on else CREAM if button.is_enabled else "#5aa580"
        pen.text((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, button.label, _LETTER_SIZE, colour)
    return pen.finished()
