"""Labelled arrows, to lay over the table. Points are complex numbers, in the layout's pixels."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from solitario_env.view.art.pen import INK, Pen, Point, font

_LETTER_SIZE, _LABEL_HEIGHT = 20, 28
_SHAFT, _BARB, _HEAD = 3.5, 11, 20  # half the width of the shaft and of the head; the head's length
_BEND = 45
_REACH = 70  # how far a bend or a label goes beyond the arrows' ends
_LABEL_PLACES = (0.5, 0.3, 0.7, 0.15, 0.85, 0)  # along the arrow, in order of preference


class Arrow(NamedTuple):
    tail: complex
    tip: complex
    label: str
    colour: str

    def at(self, share: float) -> complex:
        """It bends to its right, which keeps apart two that join the same piles."""
        span = self.tip - self.tail
        return self.tail + span * share + 4j * share * (1 - share) * _BEND * span / abs(span)


@functools.lru_cache(maxsize=8)
def arrows_sprite(arrows: tuple[Arrow, ...], scale: float) -> tuple[Image.Image, Point]:
    """The arrows with the first one uppermost, and the top left corner of that picture."""
    xs, ys = zip(*(_point(end) for arrow in arrows for end in arrow[:2]), strict=True)
    left, top = min(xs) - _REACH, min(ys) - _REACH
    pen = Pen.on_new(max(xs) + _REACH - left, max(ys) + _REACH - top, scale).at(-left, -top)
    for arrow in reversed(arrows):
        pen.shape(_outline(arrow), arrow.colour)
    taken: list[complex] = []
    for arrow in filter(lambda arrow: arrow.label, arrows):
        half = font(_LETTER_SIZE).getlength(arrow.label) / 2 + 9
        spots = [arrow.at(share) for share in _LABEL_PLACES]
        taken.append(next((spot for spot in spots if _is_clear(spot, half, taken)), spots[0]))
        x, y = _point(taken[-1])
        box = x - half, y - _LABEL_HEIGHT / 2, x + half, y + _LABEL_HEIGHT / 2
        pen.panel(box, 9, arrow.colour, INK, 1.5)
        pen.text(x, y, arrow.label, _LETTER_SIZE, INK, bold=True)
    return pen.finished(), (left, top)


def _outline(arrow: Arrow) -> list[Point]:
    neck = 1 - _HEAD / abs(arrow.tip - arrow.tail)

    def beside(share: float, distance: float) -> complex:
        ahead = arrow.at(share + 0.01) - arrow.at(share)
        return arrow.at(share) + 1j * distance * ahead / abs(ahead)

    def side(sign: int) -> list[complex]:
        shaft = [beside(neck * step / 20, sign * _SHAFT) for step in range(21)]
        return [*shaft, beside(neck, sign * _BARB)]

    return list(map(_point, [*side(1), arrow.tip, *reversed(side(-1))]))


def _is_clear(spot: complex, half_width: float, taken: Sequence[complex]) -> bool:
    gaps = (spot - other for other in taken)
    return all(abs(gap.real) > 2 * half_width or abs(gap.imag) > _LABEL_HEIGHT for gap in gaps)


def _point(place: complex) -> Point:
    return place.real, place.imag
