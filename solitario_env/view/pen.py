"""Drawing shapes in a coordinate system of one's choice, oversize, so that edges end up smooth."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image, ImageDraw, ImageFont

Point = tuple[float, float]

INK = "#2b2420"
_OVERSIZE = 4


@functools.cache
def font(size: int) -> Any:
    """Pillow's own font, so that pictures are the same on every machine."""
    return ImageFont.load_default(size)


def points(text: str) -> list[Point]:
    """Read an outline written as `x,y x,y ...`."""
    pairs = (pair.split(",") for pair in text.split())
    return [(float(x), float(y)) for x, y in pairs]


def mirrored(text: str) -> list[Point]:
    """A whole outline from its right half."""
    half = points(text)
    return half + [(-x, y) for x, y in reversed(half) if x]


def rounded(outline: Sequence[Point]) -> list[Point]:
    """Round off an outline by cutting its corners. A point given twice stays sharp."""
    for _ in range(3):
        outline = [
            (x + (next_x - x) * share, y + (next_y - y) * share)
            for (x, y), (next_x, next_y) in zip(outline, [*outline[1:], outline[0]], strict=True)
            for share in (0.25, 0.75)
        ]
    return list(outline)


def star(spikes: int, outer: float, inner: float) -> list[Point]:
    turns = ((math.pi * i / spikes, inner if i % 2 else outer) for i in range(2 * spikes))
    return [(radius * math.sin(turn), -radius * math.cos(turn)) for turn, radius in turns]


@dataclass(frozen=True)
class Pen:
    """Draws on an oversize image. `at` gives a pen with another origin, unit and direction."""

    image: Image.Image
    origin: complex = 0j
    unit: complex = 1 + 0j
    stroke: float = 1.0

    @staticmethod
    def on_new(width: float, height: float, scale: float) -> Pen:
        size = round(width * scale) * _OVERSIZE, round(height * scale) * _OVERSIZE
        unit = scale * _OVERSIZE
        return Pen(Image.new("RGBA", size), 0j, complex(unit), 0.75 * unit)

    def finished(self) -> Image.Image:
        return self.image.reduce(_OVERSIZE)

    def at(self, x: float, y: float, size: float = 1, degrees: float = 0) -> Pen:
        turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
        return replace(self, origin=self._place(x, y), unit=self.unit * size * turn)

    def shape(self, outline: Sequence[Point], fill: str | None, edge: str | None = INK) -> None:
        corners = self._pixels(outline)
        if fill:
            self._draw.polygon(corners, fill)
        if edge:
            self._draw.line([*corners, *corners[:2]], edge, round(self.stroke), "curve")

    def line(self, path: str, colour: str = INK, weight: float = 1) -> None:
        self._draw.line(self._pixels(points(path)), colour, round(self.stroke * weight), "curve")

    def disc(
        self, x: float, y: float, radius: float, fill: str | None, edge: str | None = INK
    ) -> None:
        centre = self._place(x, y)
        reach = radius * abs(self.unit)
        box = centre.real - reach, centre.imag - reach, centre.real + reach, centre.imag + reach
        self._draw.ellipse(box, fill, edge, round(self.stroke))

    def panel(
        self,
        box: tuple[float, float, float, float],
        radius: float,
        fill: str | None,
        edge: str | None = None,
        weight: float = 1,
    ) -> None:
        """An upright rounded rectangle, from its left, top, right and bottom."""
        corners = self._pixels([box[:2], box[2:]])
        width = round(self.stroke * weight)
        self._draw.rounded_rectangle(corners, radius * abs(self.unit), fill, edge, width)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        size: float,
        colour: str,
        anchor: str = "mm",
        bold: bool = False,
    ) -> None:
        pixels = round(size * abs(self.unit))
        where = self._pixels([(x, y)])[0]
        self._draw.text(
            where, words, colour, font(pixels), anchor, stroke_width=pixels // 30 * bold
        )

    @property
    def _draw(self) -> ImageDraw.ImageDraw:
        return ImageDraw.Draw(self.image)

    def _place(self, x: float, y: float) -> complex:
        return self.origin + complex(x, y) * self.unit

    def _pixels(self, path: Sequence[Point]) -> list[Point]:
        return [(place.real, place.imag) for place in (self._place(x, y) for x, y in path)]
