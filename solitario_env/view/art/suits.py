"""The suit symbols of both decks, each drawn within 10 units of the origin."""

from collections.abc import Callable
from typing import NamedTuple

from solitario_env.view.art.pen import Pen, mirrored, points, rounded, star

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
