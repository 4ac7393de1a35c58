"""The table as a picture."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from solitario_env.game.game import Game, last_move
from solitario_env.game.moves import DRAW, WORK_PLACES, Move, Place
from solitario_env.game.table import Table, pile_at
from solitario_env.view import layout
from solitario_env.view.art import furniture
from solitario_env.view.art.arrows import Arrow, Box, arrows_sprite
from solitario_env.view.art.furniture import (
    CAPTION,
    CREAM,
    FADED,
    HALO,
    LAST_MOVE_Y,
    SCORE_Y,
    SHADOW,
)
from solitario_env.view.layout import CARD_HEIGHT, CARD_WIDTH, FAN, MARGIN
from solitario_env.view.text import outcome, short

_CHOSEN, _TARGET = "#ffd84d", "#6ff0ff"
#: The colours of arrows.
BEST, OTHER, BAD = _TARGET, "#d3b5ff", "#ff9a52"


class ShownMove(NamedTuple):
    """A legal move, to draw as an arrow."""

    move: Move
    label: str
    colour: str


@dataclass(frozen=True)
class Marks:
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
    table, move = game.table, last_move(game)
    picture = furniture.felt(style, game.rules.work_piles, scale).copy()

    def lay(sprite: Image.Image, x: float, y: float, inset: float = 0) -> None:
        edge = round(inset * scale)
        picture.paste(sprite, (round(x * scale) - edge, round(y * scale) - edge), sprite)

    def write(words: str, x: float, y: float, size: int, colour: str, align: float = 0) -> None:
        sprite = furniture.lettering(words, size, colour, scale, size > CAPTION)
        lay(sprite, x - align * sprite.width / scale, y - 0.75 * size)

    for pile in filter(None, _piles(game, marks.chosen if marks.carried else None)):
        picture.paste(*furniture.patch(pile, style, game.rules.work_piles, scale))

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
    lay(furniture.score_bar(game.score, game.rules.deck_size, scale), MARGIN + 16, SCORE_Y + 26)
    write(_in_words(move) if move else "none yet", MARGIN + 16, LAST_MOVE_Y + 2, CAPTION, CREAM)
    if ending := outcome(game):
        lay(furniture.banner(ending, scale), MARGIN, LAST_MOVE_Y + 42)

    if marks.chosen is not None:
        card = pile_at(table, marks.chosen).top
        for place in marks.targets:
            lay(furniture.glow(_TARGET, scale), *layout.top_spot(table, place, card), HALO)
        if marks.carried:
            lay(furniture.laid_down(card, style, scale), *marks.carried, SHADOW)
        else:
            lay(furniture.glow(_CHOSEN, scale), *layout.top_spot(table, marks.chosen), HALO)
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
    yield MARGIN, SCORE_Y - 46, MARGIN + furniture.BAR_WIDTH, LAST_MOVE_Y + 26
    for x, y in map(layout.base_spot, WORK_PLACES):
        yield x + CARD_WIDTH / 2 - 8, y - CAPTION - 4, x + CARD_WIDTH / 2 + 8, y


def _arrow(table: Table, shown: ShownMove) -> Arrow:
    source, destination = shown.move.source, shown.move.destination
    middle, card = complex(CARD_WIDTH, CARD_HEIGHT) / 2, pile_at(table, source).top
    tail, tip = (complex(*layout.top_spot(table, place, card)) for place in (source, destination))
    return Arrow(tail + middle, tip + middle, shown.label, shown.colour)


def _piles(game: Game, lifted: Place | None) -> Iterator[furniture.Laid]:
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
    return "drew a card" if move == DRAW else f"{short(move.source)} to {short(move.destination)}"


def tiled(games: Sequence[Game], style: str) -> Image.Image:
    """Several tables in a grid."""
    columns = math.ceil(math.sqrt(len(games)))
    tiles = [table_picture(game, style, min(1, 1.5 / columns)) for game in games]
    width, height = tiles[0].size
    grid = Image.new(
        "RGB", (columns * width, math.ceil(len(tiles) / columns) * height), furniture.SHADE
    )
    for i, tile in enumerate(tiles):
        grid.paste(tile, (i % columns * width, i // columns * height))
    return grid


def encoded(picture: Image.Image, kind: str) -> bytes:
    """The bytes of a PNG or JPEG file."""
    file = io.BytesIO()
    picture.save(file, kind, quality=90, subsampling=0)
    return file.getvalue()
