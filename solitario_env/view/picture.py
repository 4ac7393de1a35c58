"""The table as a picture. Its parts are cached: the felt, piles, lettering, glows and banners."""

import functools
import io
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from solitario_env.game.cards import Card
from solitario_env.game.game import Game, last_move
from solitario_env.game.moves import DRAW_MOVE, WORK_PLACES, Move, Place
from solitario_env.game.table import Table, pile_at
from solitario_env.view import layout
from solitario_env.view.arrows import Arrow, Box, arrows_sprite
from solitario_env.view.cards import GOLD, STYLES, card_back, card_face
from solitario_env.view.layout import CARD_HEIGHT, CARD_WIDTH, CORNER, FAN, HEIGHT, MARGIN, WIDTH
from solitario_env.view.pen import Pen, font
from solitario_env.view.text import outcome, short

CREAM, FADED, SHADE = "#f7f0dc", "#9ccbb0", "#0b3524"
HALO, SHADOW = 10, 4  # how far a glow and a shadow reach beyond their card
SCORE_Y, LAST_MOVE_Y = 244, 338
BAR_WIDTH = 252
#: The smallest lettering. On a table that is 330 pixels wide, it is still 10 pixels high.
CAPTION = 22
#: A pile from the bottom up: each card, or None for a back, with its left and its top.
Laid = tuple[tuple[Card | None, int, int], ...]

_CHOSEN, _TARGET = "#ffd84d", "#6ff0ff"
#: The colours of arrows.
BEST, OTHER, BAD = _TARGET, "#d3b5ff", "#ff9a52"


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


class ShownMove(NamedTuple):
    """A legal move, to draw as an arrow."""

    move: Move
    label: str
    colour: str


class Marks(NamedTuple):
    """What a player's hand and the coach add to the picture."""

    chosen: Place | None = None
    targets: tuple[Place, ...] = ()
    #: Where the chosen pile's top card is, while it is being carried.
    carried: tuple[float, float] | None = None
    moves: tuple[ShownMove, ...] = ()


NO_MARKS = Marks()


def table_picture(
    game: Game, style: str = "spanish", scale: float = 1, marks: Marks = NO_MARKS
) -> Image.Image:
    """What a player at the table sees. It shows nothing of the stock but its size."""
    table = game.table
    move = last_move(game)
    picture = felt(style, game.rules.work_piles, scale).copy()

    def lay(sprite: Image.Image, x: float, y: float, inset: float = 0) -> None:
        edge = round(inset * scale)
        picture.paste(sprite, (round(x * scale) - edge, round(y * scale) - edge), sprite)

    def write(words: str, x: float, y: float, size: int, colour: str, align: float = 0) -> None:
        sprite = lettering(words, size, colour, scale, size > CAPTION)
        lay(sprite, x - align * sprite.width / scale, y - 0.75 * size)

    for pile in filter(None, _piles(game, marks.chosen if marks.carried else None)):
        picture.paste(*patch(pile, style, game.rules.work_piles, scale))

    for place, cards in ((Place.STOCK, table.stock), (Place.WASTE, table.waste)):
        x, y = layout.base_spot(place)
        write(
            f"{place.name.lower()} {len(cards)}",
            x + CARD_WIDTH / 2,
            y + CARD_HEIGHT + 20,
            CAPTION,
            FADED,
            0.5,
        )
    write(f"{game.score} / {game.rules.deck_size}", MARGIN + 16, SCORE_Y + 2, 30, CREAM)
    lay(score_bar(game.score, game.rules.deck_size, scale), MARGIN + 16, SCORE_Y + 26)
    no_move = "not known" if isinstance(game.start, Table) else "none yet"
    write(_in_words(move) if move else no_move, MARGIN + 16, LAST_MOVE_Y + 2, CAPTION, CREAM)
    if ending := outcome(game):
        lay(banner(ending, scale), MARGIN, LAST_MOVE_Y + 42)

    if marks.chosen is not None:
        card = pile_at(table, marks.chosen).top
        for place in marks.targets:
            lay(glow(_TARGET, scale), *layout.top_spot(table, place, card), HALO)
        if marks.carried:
            lay(laid_down(card, style, scale), *marks.carried, SHADOW)
        else:
            lay(glow(_CHOSEN, scale), *layout.top_spot(table, marks.chosen), HALO)
    if marks.moves:
        arrows = tuple(_arrow(table, each) for each in marks.moves)
        sprite, corner = arrows_sprite(arrows, tuple(lettered_areas(game)), scale)
        boxes = [(scale * np.array(box)).round().astype(int).tolist() for box in rank_areas(game)]
        ranks = [picture.crop(box) for box in boxes]
        lay(sprite, *corner)
        for box, rank in zip(boxes, ranks, strict=True):  # An arrow passes under a card's rank.
            picture.paste(rank, box)
    return picture


def rank_areas(game: Game) -> list[Box]:
    """Where each card in sight has its rank."""
    cards = (laid for pile in _piles(game, None) for laid in pile)
    return [(x + 7, y + 5, x + 36, y + FAN - 1) for card, x, y in cards if card]


def lettered_areas(game: Game) -> Iterator[Box]:
    """Where the ranks of the cards and the captions are, which no label may hide."""
    for pile in filter(None, _piles(game, None)):
        card, x, y = pile[-1]
        if card:
            yield x, pile[0][2], x + CARD_WIDTH, y + FAN
            yield x, y + CARD_HEIGHT - FAN, x + CARD_WIDTH, y + CARD_HEIGHT
    for x, y in map(layout.base_spot, (Place.STOCK, Place.WASTE)):
        yield x, y + CARD_HEIGHT + 8, x + CARD_WIDTH, y + CARD_HEIGHT + 8 + CAPTION
    yield MARGIN, SCORE_Y - 46, MARGIN + BAR_WIDTH, LAST_MOVE_Y + 26
    for x, y in map(layout.base_spot, WORK_PLACES):
        yield x + CARD_WIDTH / 2 - 8, y - CAPTION - 4, x + CARD_WIDTH / 2 + 8, y


def _arrow(table: Table, shown: ShownMove) -> Arrow:
    source, destination = shown.move.source, shown.move.destination
    middle = complex(CARD_WIDTH, CARD_HEIGHT) / 2
    card = pile_at(table, source).top
    tail, tip = (complex(*layout.top_spot(table, place, card)) for place in (source, destination))
    return Arrow(tail + middle, tip + middle, shown.label, shown.colour)


def _piles(game: Game, lifted: Place | None) -> Iterator[Laid]:
    """The cards in sight of each pile."""
    table = game.table
    x, y = layout.base_spot(Place.STOCK)
    layers = min((len(table.stock) - (lifted is Place.STOCK) + 11) // 12, 3)
    yield tuple((None, x - 2 * layer, y + 2 * layer) for layer in reversed(range(layers)))
    waste = list(table.waste)[: -1 if lifted is Place.WASTE else None]
    yield tuple((card, *layout.base_spot(Place.WASTE)) for card in waste[-1:])
    for suit, foundation in enumerate(table.foundations):
        yield tuple((card, *layout.foundation_spot(suit)) for card in list(foundation)[-1:])
    for place, pile in zip(WORK_PLACES, table.work, strict=False):
        x, y = layout.base_spot(place)
        cards = list(pile)[: -1 if lifted is place else None]
        yield tuple((card, x, y + FAN * height) for height, card in enumerate(cards))


def _in_words(move: Move) -> str:
    return (
        "drew a card" if move == DRAW_MOVE else f"{short(move.source)} to {short(move.destination)}"
    )


def tiled(games: Sequence[Game], style: str) -> Image.Image:
    """Several tables in a grid."""
    columns = math.ceil(math.sqrt(len(games)))
    tiles = [table_picture(game, style, min(1, 1.5 / columns)) for game in games]
    width, height = tiles[0].size
    grid = Image.new("RGB", (columns * width, math.ceil(len(tiles) / columns) * height), SHADE)
    for i, tile in enumerate(tiles):
        grid.paste(tile, (i % columns * width, i // columns * height))
    return grid


def encoded(picture: Image.Image, kind: str) -> bytes:
    """The bytes of a PNG or JPEG file."""
    file = io.BytesIO()
    picture.save(file, kind, quality=90, subsampling=0)
    return file.getvalue()
