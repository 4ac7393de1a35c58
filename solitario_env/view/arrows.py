"""Labelled arrows, to lay over the table. Points are complex numbers, in the layout's pixels."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from solitario_env.view.layout import HEIGHT, WIDTH
from solitario_env.view.pen import INK, Pen, Point, font

Box = tuple[float, float, float, float]  # left, top, right, bottom

_LETTER_SIZE, _LABEL_HEIGHT = 22, 28
_SHAFT, _BARB, _HEAD = 3.5, 11, 20  # half the width of the shaft and of the head; the head's length
_BEND = 45
_REACH = 70  # how far a bend goes beyond the arrows' ends
_FARTHEST, _GRID = 160, 8  # A label is sought so far around its arrow's middle, in such steps.


class Arrow(NamedTuple):
    """An arrow that shows a move on the table."""

    tail: complex
    tip: complex
    label: str
    colour: str

    def at(self, share: float) -> complex:
        """It bends to its right, which keeps apart two that join the same piles."""
        span = self.tip - self.tail
        return self.tail + span * share + 4j * share * (1 - share) * _BEND * span / abs(span)


@functools.lru_cache(maxsize=8)
def arrows_sprite(
    arrows: tuple[Arrow, ...], lettered: tuple[Box, ...], scale: float
) -> tuple[Image.Image, Point]:
    """The arrows with the first one uppermost, and the top left corner of that picture."""
    labels = label_boxes(arrows, lettered)
    ends = (_around(end, _REACH, _REACH) for arrow in arrows for end in arrow[:2])
    lefts, tops, rights, bottoms = zip(*ends, *labels.values(), strict=True)
    left, top = min(lefts) - 2, min(tops) - 2
    pen = Pen.on_new(max(rights) + 2 - left, max(bottoms) + 2 - top, scale).at(-left, -top)
    for arrow in reversed(arrows):
        pen.shape(_outline(arrow), arrow.colour)
    for arrow, box in labels.items():
        pen.panel(box, 9, arrow.colour, INK, 1.5)
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        pen.text(x, y, arrow.label, _LETTER_SIZE, INK, bold=True)
    return pen.finished(), (left, top)


def label_boxes(arrows: Sequence[Arrow], lettered: Sequence[Box]) -> dict[Arrow, Box]:
    """Each label lies as near to its arrow as it can without hiding an arrow, a label or a rank."""
    shafts = (each.at(step / 40) for each in arrows for step in range(41))
    taken = [*lettered, *(_around(spot, _SHAFT + 2, _SHAFT + 2) for spot in shafts)]
    taken += [_around(each.tip, _HEAD, _HEAD) for each in arrows]
    steps = np.arange(-_FARTHEST, _FARTHEST, _GRID)
    labels = {}
    for arrow in filter(lambda arrow: arrow.label, arrows):
        half = font(_LETTER_SIZE).getlength(arrow.label) / 2 + 7, _LABEL_HEIGHT / 2
        spots = (arrow.at(0.5) + steps + 1j * steps[:, None]).ravel()
        left, top, right, bottom = (side[:, None] for side in _around(spots, *half))
        lefts, tops, rights, bottoms = np.transpose(taken)
        hides = ((left < rights) & (lefts < right) & (top < bottoms) & (tops < bottom)).sum(axis=1)
        is_off = ((left < 0) | (top < 0) | (right > WIDTH) | (bottom > HEIGHT))[:, 0]
        distance = abs(spots - arrow.at(0.25)) + abs(spots - arrow.at(0.75))
        labels[arrow] = _around(spots[np.lexsort((distance, hides, is_off))[0]], *half)
        taken.append(labels[arrow])
    return labels


def _around(spot: Any, half_width: float, half_height: float) -> tuple[Any, Any, Any, Any]:
    x, y = spot.real, spot.imag
    return x - half_width, y - half_height, x + half_width, y + half_height


def _outline(arrow: Arrow) -> list[Point]:
    neck = 1 - _HEAD / abs(arrow.tip - arrow.tail)

    def beside(share: float, distance: float) -> complex:
        ahead = arrow.at(share + 0.01) - arrow.at(share)
        return arrow.at(share) + 1j * distance * ahead / abs(ahead)

    def side(sign: int) -> list[complex]:
        shaft = [beside(neck * step / 20, sign * _SHAFT) for step in range(21)]
        return [*shaft, beside(neck, sign * _BARB)]

    return list(map(_point, [*side(1), arrow.tip, *reversed(side(-1))]))


def _point(place: complex) -> Point:
    return place.real, place.imag
