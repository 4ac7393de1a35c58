"""The portraits of the figures, each within 30 units to the sides and 40 above and below."""

from solitario_env.view.art.pen import INK, Pen, mirrored, points, rounded
from solitario_env.view.art.suits import DARK_GOLD, GOLD, PALE_GOLD, RED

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
