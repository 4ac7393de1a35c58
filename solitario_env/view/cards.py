"""The pictures of the cards of both decks.

A suit's symbol is drawn within 10 units of the origin. A figure's portrait is within 30 units to
the sides, and 40 above and below.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

from PIL import Image

from solitario_env.game.cards import Card, Rank
from solitario_env.view.layout import CARD_HEIGHT, CARD_WIDTH, CORNER
from solitario_env.view.pen import INK, Pen, mirrored, points, rounded, star

GOLD, PALE_GOLD, DARK_GOLD = "#f0b429", "#fde08a", "#b9770e"
RED, BLUE, GREEN, BLACK = "#c62f2f", "#2563a8", "#2f8140", "#22252e"


def coin(pen: Pen) -> None:
    pen.disc(0, 0, 9.6, GOLD)
    pen.disc(0, 0, 7.6, PALE_GOLD, DARK_GOLD)
    pen.shape(star(8, 6.6, 3.2), "#e08a1e", None)
    pen.disc(0, 0, 2.1, RED, None)


def cup(pen: Pen) -> None:
    pen.shape(mirrored("0,0 1.2,0 1,5.5 2.5,7.2 5.6,8.4 5.6,10 0,10"), GOLD)
    pen.shape(rounded(mirrored("0,-8 7,-8 7,-8 7.4,-1.5 3,2.4 0,2.4")), RED)
    pen.shape(rounded(points("-5.2,-6 -3.6,-6 -3.2,-2 -1.8,0.4 -4.8,-1.5")), "#ee7b6a", None)
    pen.shape(mirrored("0,-9.8 7.9,-9.8 7.2,-7 0,-7"), GOLD)
    pen.disc(0, 3.9, 1.9, PALE_GOLD)


def sword(pen: Pen) -> None:
    blade = mirrored("0,-10.5 2.1,-7.2 1.8,4 0,4")
    pen.shape(blade, "#bcd9f2", None)
    pen.shape(blade[:4], "#4f8fcf", None)
    pen.shape(blade, None)
    pen.shape(mirrored("0,4 1,4 1,9 0,9"), BLUE)
    pen.shape(rounded(mirrored("0,3.4 3,3.4 5.2,1.8 5.6,4 3,5.4 0,5.4")), GOLD)
    pen.disc(0, 9.3, 1.6, GOLD)


def cudgel(pen: Pen) -> None:
    pen.shape(rounded(points("1,0.5 3.2,-3 5.8,-3.4 5,-0.6")), "#9ccc65")
    pen.shape(rounded(points("-1,4 -2.8,1 -5.2,0.8 -4.4,3.4")), "#9ccc65")
    wood = "0,-11 3.6,-10 3.8,-6 2.4,-3.5 2.4,0 1.2,4 1.8,10.6 -1.8,10.6"
    wood += " -1.2,4 -2,-1 -4,-5 -3,-6.5 -3.4,-10"
    pen.shape(rounded(points(wood)), "#3f9b4f")
    pen.line("-1.3,-8.4 -1.3,-5 -0.4,0", "#a5d98a")
    for x, y in ((1.3, -6.6), (0.7, -1.6)):
        pen.disc(x, y, 0.8, "#1d5a2a", None)


_STEM = mirrored("0,0 0.7,2 1.4,7 3.8,9.6 0,9.6")
_HEART = rounded(mirrored("0,9.6 0,9.6 3.5,4.5 9.6,-1.5 9,-8.6 2.4,-9.4 0,-4.6 0,-4.6"))


def club(pen: Pen) -> None:
    pen.shape(_STEM, BLACK, None)
    for x, y, radius in ((0, -5.2, 4.4), (-4.9, 1.8, 4.4), (4.9, 1.8, 4.4), (0, 0, 2.5)):
        pen.disc(x, y, radius, BLACK, None)


def diamond(pen: Pen) -> None:
    pen.shape(rounded(mirrored("0,-10 0,-10 3.2,-4.4 7.8,0 7.8,0 3.2,4.4 0,10 0,10")), RED, None)


def heart(pen: Pen) -> None:
    pen.shape(_HEART, RED, None)


def spade(pen: Pen) -> None:
    pen.shape(_STEM, BLACK, None)
    pen.shape([(x * 0.95, -y * 0.84 - 1.8) for x, y in _HEART], BLACK, None)


class SuitArt(NamedTuple):
    """How one suit is drawn."""

    symbol: Callable[[Pen], None]
    colour: str
    robe: str
    size: float = 1.0  # slim symbols are drawn larger
    frame_gaps: int = 0  # a Spanish card tells its suit by the gaps in its frame (la pinta)


STYLES = {
    "spanish": (
        SuitArt(cudgel, GREEN, GREEN, 1.25, 3),
        SuitArt(coin, "#a86400", "#d98a14"),
        SuitArt(cup, RED, RED, 1.0, 1),
        SuitArt(sword, BLUE, BLUE, 1.25, 2),
    ),
    "french": (
        SuitArt(club, BLACK, GREEN, 0.9),
        SuitArt(diamond, RED, "#d98a14", 0.95),
        SuitArt(heart, RED, RED, 0.9),
        SuitArt(spade, BLACK, BLUE, 0.9),
    ),
}


# The portraits of the figures.

_SKIN, _BLUSH, _WHITE, _BROWN = "#f6d2ad", "#eeb096", "#fffdf7", "#7a4a26"


def _shoulders(pen: Pen, robe: str) -> None:
    pen.shape(rounded(mirrored("0,8 10,8 25,15 28,40 28,40 28,40 0,40")), robe)
    pen.shape(mirrored("0,10 4.5,10 4.5,40 0,40"), GOLD)
    for y in (25, 30.5, 36):
        pen.disc(0, y, 1.3, DARK_GOLD, None)
    for side in (-1, 1):
        pen.line(f"{side * 18},25 {side * 19},40", PALE_GOLD, 1.4)
    pen.shape(mirrored("0,2 4.5,2 5,11 0,15"), _SKIN)


def _face(pen: Pen) -> None:
    pen.shape(rounded(mirrored("0,-19 11,-19 11.5,-2 5,7.5 0,8")), _SKIN)
    for side in (-1, 1):
        pen.disc(side * 6.4, -1.6, 2, _BLUSH, None)
        pen.disc(side * 4.4, -6.6, 1.25, INK, None)
        pen.line(f"{side * 2.4},-9.8 {side * 4.6},-10.5 {side * 6.8},-9.6", _BROWN)
    pen.line("0.2,-6 1.2,-2 -0.6,-1.5", "#b9805a")
    pen.line("-2.6,2 0,3 2.6,2", "#b0382f", 1.3)


def page(pen: Pen, robe: str) -> None:
    """The sota, or jack."""
    pen.shape(rounded(mirrored("0,-22 14,-21 15,-4 16,6 6,5 0,5")), _BROWN)
    _shoulders(pen, robe)
    for side in (-1, 1):
        pen.shape(points(f"0,15 {side * 5.5},8 {side * 13},11 {side * 8},20"), _WHITE)
    _face(pen)
    pen.shape(rounded(points("3,-22 7,-35 18,-39 24,-36 24,-36 15,-30")), _WHITE)
    pen.shape(rounded(points("-13,-15 -21,-22 -10,-30 10,-29 18,-21 13,-15")), robe)
    pen.shape(mirrored("0,-19 12.5,-18 12.5,-13.5 0,-14.5"), GOLD)


def queen(pen: Pen, robe: str) -> None:
    pen.shape(rounded(mirrored("0,-24 14,-22 16,-4 22,16 10,18 0,18")), "#b5651d")
    _shoulders(pen, robe)
    for x, y in points("-8,11 -6,14.6 -3.2,17.2 0,18.2 3.2,17.2 6,14.6 8,11"):
        pen.disc(x, y, 1.9, _WHITE)
    _face(pen)
    for side in (-1, 1):
        pen.shape(
            rounded(points(f"0,-20 0,-20 {side * 13},-21 {side * 13},-5 {side * 7},-13")), "#b5651d"
        )
    pen.shape(mirrored("0,-33 4,-25 9,-30 10,-24 14.5,-27 11.5,-17.5 0,-19.5"), GOLD)
    pen.disc(0, -34, 2, _WHITE)
    pen.disc(0, -23.5, 1.8, RED, None)


def king(pen: Pen, robe: str) -> None:
    pen.shape(rounded(mirrored("0,-21 14,-20 14.5,-4 17,7 6,8 0,8")), "#dcd8d0")
    _shoulders(pen, robe)
    pen.shape(rounded(mirrored("0,8 11,7 25,14 23,23 8,22 0,24")), _WHITE)
    for x, y in points("-19,17 -12,16 12,16 19,17"):
        pen.line(f"{x},{y - 1.4} {x},{y + 1.4}", INK, 1.6)
    _face(pen)
    beard = "0,4 4,4 8,0 11.4,-5 11.4,-5 12,8 4,17 0,21 0,21"
    pen.shape(rounded(mirrored(beard)), "#eceae4")
    pen.shape(rounded(mirrored("0,-1.4 4,-1.4 9,3.4 9,3.4 3,2.4 0,0.6")), "#eceae4")
    pen.shape(mirrored("0,-36 4.5,-25 9,-33 11,-24 17,-31 13,-15 0,-15"), GOLD)
    pen.shape(mirrored("0,-19.5 14,-19.5 13,-14 0,-14"), PALE_GOLD)
    for x, y in points("0,-36.5 -9,-33.5 9,-33.5 -17,-31.5 17,-31.5"):
        pen.disc(x, y, 2, RED)


def horse(pen: Pen, robe: str) -> None:
    """The caballo."""
    mane = "-2,-30 8,-33 9,-28 18,-27 17,-21 25,-17 22,-12 28,-5 24,-2 29,7 25,9 28,20 10,20"
    pen.shape(points(mane), "#4a2c17")
    head = (
        "-5,-26 -7,-37 -7,-37 1,-28 12,-24 22,-6 24,20 25,40 25,40 25,40 -15,40 -15,40 -15,40"
        " -14,22 -2,6 -1,-2 -1,-2 -9,1 -18,9 -26,7 -29,-1 -20,-12 -13,-23"
    )
    pen.shape(rounded(points(head)), "#b9793f")
    pen.shape(rounded(points("-11,-22 -8,-22 -18,-9 -25,-2 -26,-3 -19,-12")), _WHITE, None)
    pen.shape(rounded(points("2,-29 -8,-28 -13,-19 -13,-19 -5,-22")), "#4a2c17")
    pen.disc(-8, -14, 2, INK, None)
    pen.disc(-8.6, -14.6, 0.6, _WHITE, None)
    pen.disc(-24.4, 1, 1.1, INK, None)
    pen.line("-21,-9 -14.5,4.5", robe, 3)
    pen.line("3,-25 0,-10 -16,1", robe, 3)
    pen.line("-16,2 -2,13 22,10", GOLD, 1.8)
    pen.disc(-16.2, 1.2, 2.2, GOLD)
    pen.shape(points("-12,21 5,26 24,20 25,40 -15,40"), robe)
    pen.shape(points("-12,21 5,26 24,20 24.3,25 5,31 -13.6,26"), GOLD)


# Whole cards.

_PAPER, _EDGE = "#fffaf0", "#8c8474"
_BOX = (0, 0, CARD_WIDTH - 0.25, CARD_HEIGHT - 0.25)
_CENTRE = CARD_WIDTH / 2, 76

# By rank: the size of the symbols, and their places around the centre.
_PIPS = {
    1: (2.7, "0,-2"),
    2: (1.65, "0,-22 0,21"),
    3: (1.4, "0,-24 -17,20 17,20"),
    4: (1.4, "-17,-22 17,-22 -17,21 17,21"),
    5: (1.2, "-21,-27 21,-27 0,0 -21,27 21,27"),
    6: (1.1, "-17,-29 17,-29 -17,0 17,0 -17,29 17,29"),
    7: (1.02, "-23,-29 23,-29 0,-14.5 -23,0 23,0 -23,29 23,29"),
}
_FIGURES = {
    "spanish": {8: ("10", page), 9: ("11", horse), 10: ("12", king)},
    "french": {8: ("J", page), 9: ("Q", queen), 10: ("K", king)},
}


def _blank(scale: float) -> Pen:
    pen = Pen.on_new(CARD_WIDTH, CARD_HEIGHT, scale)
    pen.panel(_BOX, CORNER, _PAPER, _EDGE)
    return pen


@functools.cache
def card_face(card: Card, style: str, scale: float) -> Image.Image:
    """The top strip alone tells rank and suit, since a work pile shows no more of most cards."""
    art = STYLES[style][card.suit]
    pen = _blank(scale)
    is_slim = art.size > 1
    if style == "spanish":
        _frame(pen, art)
    if card.rank >= Rank.JACK:
        label, portrait = _FIGURES[style][card.rank]
        pen.panel((9, 31, CARD_WIDTH - 9, CARD_HEIGHT - 9), 4, "#f6ebd0")
        portrait(pen.at(CARD_WIDTH / 2, 75, 1.04), art.robe)
        pen.disc(CARD_WIDTH - 21, CARD_HEIGHT - 21, 13, _PAPER, art.colour)
        art.symbol(pen.at(CARD_WIDTH - 21, CARD_HEIGHT - 21, 0.88 * art.size))
    else:
        label = "A" if (style, card.rank) == ("french", Rank.ACE) else str(card.rank.value)
        size, places = _PIPS[card.rank]
        for x, y in points(places):
            art.symbol(pen.at(*_CENTRE).at(x, y, size * art.size, 28 * is_slim))
    pen.text(9, 15, label, 21, art.colour, "lm", bold=True)
    art.symbol(pen.at(CARD_WIDTH - 16 - 5 * is_slim, 15, 0.8 + 0.45 * is_slim, 72 * is_slim))
    return pen.finished()


def _frame(pen: Pen, art: SuitArt) -> None:
    pen.panel((4, 4, CARD_WIDTH - 4, CARD_HEIGHT - 4), 4, None, art.colour, 0.9)
    for gap in range(art.frame_gaps):
        x = CARD_WIDTH * (gap + 1) / (art.frame_gaps + 1)
        for y in (4, CARD_HEIGHT - 4):
            pen.panel((x - 3, y - 1.5, x + 3, y + 1.5), 0, _PAPER)


@functools.cache
def card_back(style: str, scale: float) -> Image.Image:
    deep, light = ("#8e1f2b", "#b8434c") if style == "spanish" else ("#1d3f77", "#4169a8")
    pen = _blank(scale)
    pen.panel((4, 4, CARD_WIDTH - 4, CARD_HEIGHT - 4), 4, deep)
    pen.panel((7, 7, CARD_WIDTH - 7, CARD_HEIGHT - 7), 2, None, GOLD)
    centre = pen.at(CARD_WIDTH / 2, CARD_HEIGHT / 2)
    for row in range(-4, 5):
        for column in range(-2, 3):
            centre.at(column * 13, row * 12).shape(star(4, 6, 2.4), light, None)
    centre.disc(0, 0, 22, deep, GOLD)
    centre.shape(star(8, 19, 10), GOLD, None)
    centre.at(0, 0, 1, 22.5).shape(star(8, 12, 7), deep, None)
    centre.disc(0, 0, 4.5, PALE_GOLD, None)
    return pen.finished()
