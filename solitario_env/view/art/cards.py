"""The pictures of the cards."""

import functools

from PIL import Image

from solitario_env.game.cards import Card, Rank
from solitario_env.view.art import figures
from solitario_env.view.art.pen import Pen, points, star
from solitario_env.view.art.suits import GOLD, PALE_GOLD, STYLES, SuitArt
from solitario_env.view.layout import CARD_HEIGHT, CARD_WIDTH, CORNER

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
    "spanish": {8: ("10", figures.page), 9: ("11", figures.horse), 10: ("12", figures.king)},
    "french": {8: ("J", figures.page), 9: ("Q", figures.queen), 10: ("K", figures.king)},
}


def _blank(scale: float) -> Pen:
    pen = Pen.on_new(CARD_WIDTH, CARD_HEIGHT, scale)
    pen.panel(_BOX, CORNER, _PAPER, _EDGE)
    return pen


@functools.cache
def card_face(card: Card, style: str, scale: float) -> Image.Image:
    """The top strip alone tells rank and suit, since a work pile shows no more of most cards."""
    art, pen = STYLES[style][card.suit], _blank(scale)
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
