"""The parts of the table's picture: the felt, piles, lettering, glows and banners. All cached."""

import functools

from PIL import Image, ImageFilter, ImageOps

from solitario_env.game.cards import Card
from solitario_env.game.moves import WORK_PLACES, Place
from solitario_env.view import layout
from solitario_env.view.art.cards import card_back, card_face
from solitario_env.view.art.pen import Pen, font
from solitario_env.view.art.suits import GOLD, STYLES
from solitario_env.view.layout import CARD_HEIGHT, CARD_WIDTH, CORNER, FAN, HEIGHT, MARGIN, WIDTH

CREAM, FADED, SHADE = "#f7f0dc", "#9ccbb0", "#0b3524"
HALO, SHADOW = 10, 4  # how far a glow and a shadow reach beyond their card
SCORE_Y, LAST_MOVE_Y = 244, 338
BAR_WIDTH = 252
#: The smallest lettering. On a table that is 330 pixels wide, it is still 10 pixels high.
CAPTION = 22
#: A pile from the bottom up: each card, or None for a back, with its left and its top.
Laid = tuple[tuple[Card | None, int, int], ...]


@functools.lru_cache(maxsize=16)
def felt(style: str, work_piles: int, scale: float) -> Image.Image:
    """The empty table."""
    size = round(WIDTH * scale), round(HEIGHT * scale)
    light = Image.radial_gradient("L").resize(size, Image.Resampling.BICUBIC, (20, 50, 236, 236))
    table = ImageOps.colorize(light, "#1f7d53", "#0f4f35")
    pen = Pen.on_new(WIDTH, HEIGHT, scale)
    places = (Place.STOCK, Place.WASTE, *WORK_PLACES[:work_piles])
    foundations = [layout.foundation_spot(suit) for suit in range(4)]
    for x, y in (*map(layout.base_spot, places), *foundations):
        box = x + 1, y + 1, x + CARD_WIDTH - 1, y + CARD_HEIGHT - 1
        pen.panel(box, CORNER, "#00000026", "#ffffff40", 2)
    for place in places[2:]:
        x, y = layout.base_spot(place)
        pen.text(x + CARD_WIDTH / 2, y - 14, place.value, CAPTION, FADED, bold=True)
    pen.panel((MARGIN, SCORE_Y - 56, MARGIN + BAR_WIDTH, LAST_MOVE_Y + 26), 10, "#00000030")
    pen.text(MARGIN + 16, SCORE_Y - 34, "Score", CAPTION, FADED, "lm")
    pen.text(MARGIN + 16, LAST_MOVE_Y - 28, "Last move", CAPTION, FADED, "lm")
    pen.text(MARGIN, HEIGHT - 34, "Solitario", 34, "#ffffff30", "lm", bold=True)
    marks = pen.finished()
    table.paste(marks, mask=marks)
    for art, (x, y) in zip(STYLES[style], foundations, strict=True):
        pen = Pen.on_new(CARD_WIDTH, CARD_HEIGHT, scale)
        art.symbol(pen.at(CARD_WIDTH / 2, CARD_HEIGHT / 2, 2.2 * art.size))
        outline = pen.finished().getchannel("A").point(lambda alpha: alpha // 5)
        table.paste("white", (round(x * scale), round(y * scale)), outline)
    return table


@functools.lru_cache(maxsize=512)
def lettering(words: str, size: int, colour: str, scale: float, bold: bool = False) -> Image.Image:
    pen = Pen.on_new(font(size).getlength(words) * 1.05 + 4, 1.5 * size, scale)
    pen.text(pen.image.width / abs(pen.unit) / 2, 0.75 * size, words, size, colour, bold=bold)
    picture = pen.finished()
    left, _, right, _ = picture.getbbox() or (0, 0, 1, 0)
    return picture.crop((left, 0, right, picture.height))


@functools.cache
def score_bar(score: int, most: int, scale: float) -> Image.Image:
    width = BAR_WIDTH - 32
    pen = Pen.on_new(width, 8, scale)
    pen.panel((0, 0, width, 8), 4, SHADE)
    if score:
        pen.panel((0, 0, 8 + (width - 8) * score / most, 8), 4, GOLD)
    return pen.finished()


@functools.cache
def glow(colour: str, scale: float) -> Image.Image:
    """A lit outline around a card."""
    pen = Pen.on_new(CARD_WIDTH + 2 * HALO, CARD_HEIGHT + 2 * HALO, scale)
    box = HALO - 2.5, HALO - 2.5, HALO + CARD_WIDTH + 2.5, HALO + CARD_HEIGHT + 2.5
    pen.panel(box, CORNER + 2, None, colour, 4.5)
    ring = pen.finished()
    picture = Image.new("RGBA", ring.size, colour)
    picture.putalpha(ring.getchannel("A").filter(ImageFilter.GaussianBlur(3 * scale)))
    picture.alpha_composite(ring)
    return picture


@functools.cache
def laid_down(card: Card | None, style: str, scale: float) -> Image.Image:
    """A card, or for None a card's back, with its shadow. It begins `SHADOW` before the card."""
    face = card_face(card, style, scale) if card else card_back(style, scale)
    edge = round(SHADOW * scale)
    shadow = Image.new("L", (face.width + 2 * edge, face.height + 2 * edge))
    shadow.paste(110, (edge, edge + round(0.5 * scale)), face.getchannel("A"))
    picture = Image.new("RGBA", shadow.size)
    picture.putalpha(shadow.filter(ImageFilter.GaussianBlur(1.6 * scale)))
    picture.alpha_composite(face, (edge, edge))
    return picture


@functools.lru_cache(maxsize=128)
def patch(pile: Laid, style: str, work_piles: int, scale: float) -> tuple[Image.Image, layout.Spot]:
    """A pile with the felt around it, and its corner. Few piles change from frame to frame."""
    edge = round(SHADOW * scale)
    sprites = [laid_down(card, style, scale) for card, _, _ in pile]
    lefts = [round(x * scale) - edge for _, x, _ in pile]
    tops = [round(y * scale) - edge for _, _, y in pile]
    left, top = min(lefts), min(tops)
    box = left, top, max(lefts) + sprites[0].width, max(tops) + sprites[0].height
    picture = felt(style, work_piles, scale).crop(box)
    for sprite, x, y in zip(sprites, lefts, tops, strict=True):
        if x == left and y < max(tops):  # Only a strip shows, and shadows must not add up.
            sprite = sprite.crop((0, 0, sprite.width, round((SHADOW + FAN + CORNER) * scale)))
        picture.paste(sprite, (x - left, y - top), sprite)
    return picture, (left, top)


@functools.cache
def banner(outcome: str, scale: float) -> Image.Image:
    title, detail, colour = {
        "won": ("Won!", "Every card is home", GOLD),
        "stuck": ("Stuck", "No move leads on", "#ff9c8a"),
    }[outcome]
    pen = Pen.on_new(BAR_WIDTH, 100, scale)
    pen.panel((0, 0, BAR_WIDTH, 100), 10, SHADE, colour, 3)
    pen.text(BAR_WIDTH / 2, 39, title, 42, colour, bold=True)
    pen.text(BAR_WIDTH / 2, 76, detail, CAPTION, CREAM)
    return pen.finished()
