"""The strip under the table in the window: a line of text and a row of buttons."""

import functools
import textwrap

from PIL import Image

from solitario_env.view.art.furniture import CREAM, SHADE
from solitario_env.view.art.pen import Pen
from solitario_env.view.layout import HEIGHT, MARGIN, WIDTH

BUTTONS = ("Undo", "Hint", "Restart", "New deal", "Save", "Load")
_HEIGHT, _ROW_TOP, _ROW_BOTTOM, _GAP = 88, 46, 78, 10
_PITCH = (WIDTH - 2 * MARGIN + _GAP) / len(BUTTONS)


def button_box(label: str) -> tuple[float, float, float, float]:
    """A button's left, top, right and bottom, measured from the table's top left corner."""
    left = MARGIN + BUTTONS.index(label) * _PITCH
    return left, HEIGHT + _ROW_TOP, left + _PITCH - _GAP, HEIGHT + _ROW_BOTTOM


def button_at(x: float, y: float) -> str | None:
    for label in BUTTONS:
        left, top, right, bottom = button_box(label)
        if left <= x < right and top <= y < bottom:
            return label
    return None


def with_toolbar(table: Image.Image, message: str) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, HEIGHT + _HEIGHT))
    picture.paste(table)
    picture.paste(_toolbar(message), (0, HEIGHT))
    return picture


@functools.lru_cache(maxsize=8)
def _toolbar(message: str) -> Image.Image:
    pen = Pen.on_new(WIDTH, _HEIGHT, 1)
    pen.panel((0, 0, WIDTH, _HEIGHT), 0, SHADE)
    lines = textwrap.wrap(message, 92, max_lines=2, placeholder=" ...")
    for i, line in enumerate(lines):
        pen.text(MARGIN, 23 + 17 * (i - (len(lines) - 1) / 2), line, 15, CREAM, "lm")
    for label in BUTTONS:
        left, top, right, bottom = button_box(label)
        pen.at(0, -HEIGHT).panel((left, top, right, bottom), 7, "#1b6b48", "#5aa580")
        pen.text((left + right) / 2, (top + bottom) / 2 - HEIGHT, label, 15, CREAM)
    return pen.finished()
