"""A game as moving pictures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from solitario_env.game.cards import all_cards
from solitario_env.game.game import Game, checked_game
from solitario_env.game.moves import DRAW_MOVE
from solitario_env.game.table import pile_at
from solitario_env.support.checks import one_of
from solitario_env.support.files import FilePath, replacing
from solitario_env.view import layout
from solitario_env.view.cards import card_face
from solitario_env.view.layout import CARD_STYLES
from solitario_env.view.picture import Marks, table_picture

_GLIDE_MS, _LAST_FRAME_MS = 40, 2500

#: The palette's last entry is left free, to mark the pixels that a frame does not change.
COLOURS = _UNCHANGED = 255
_KEEP_LAST_FRAME = 1
_TICK_MS = 10


def checked_speed(moves_per_second: float) -> float:
    if not isinstance(moves_per_second, int | float) or not 0.1 <= moves_per_second <= 50:
        raise ValueError(f"the speed must be 0.1 to 50 moves a second, not {moves_per_second!r}")
    return moves_per_second


def frames(
    game: Game, style: str, scale: float, speed: float
) -> Iterator[tuple[Image.Image, float]]:
    """Pictures of a game from its start, each with the milliseconds that it stays."""
    move_ms = 1000 / speed
    shown = Game(game.start, game.rules)
    glide = (0.35, 0.75) if move_ms >= 4 * _GLIDE_MS else ()
    for move in game.history:
        steps = () if move == DRAW_MOVE else glide
        yield table_picture(shown, style, scale), move_ms - _GLIDE_MS * len(steps)
        card = pile_at(shown.table, move.source).top
        x, y = layout.top_spot(shown.table, move.source)
        shown.play(move)
        to_x, to_y = layout.top_spot(shown.table, move.destination, card)
        shown.undo()
        for share in steps:
            carried = x + share * (to_x - x), y + share * (to_y - y)
            yield table_picture(shown, style, scale, Marks(move.source, (), carried)), _GLIDE_MS
        shown.play(move)
    yield table_picture(game, style, scale), _LAST_FRAME_MS


def save_gif(
    game: Game,
    path: FilePath,
    *,
    card_style: str = "spanish",
    speed: float = 4,
    scale: float = 0.75,
) -> None:
    """Write a whole game as an animated GIF.

    Args:
        game: a `Game`.
        path: the file to write, or to replace.
        card_style: "spanish" or "french".
        speed: moves a second.
        scale: the size of the picture, where 1 is 720 x 560 pixels.
    """
    checked_game(game)
    one_of("card_style", card_style, CARD_STYLES)
    checked_speed(speed)
    if not isinstance(scale, int | float) or not 0.25 <= scale <= 4:
        raise ValueError(f"scale must be from 0.25 to 4, not {scale!r}")
    with replacing(path, "wb") as file:
        write_gif(file, frames(game, card_style, scale, speed), _palette(game, card_style, scale))


def _palette(game: Game, style: str, scale: float) -> Image.Image:
    """One palette for all frames, so that each stores only what changed."""
    ends = [table_picture(each, style, scale) for each in (Game(game.start, game.rules), game)]
    faces = [card_face(card, style, scale) for card in all_cards(10)]
    sheet = Image.new("RGB", (2 * ends[0].width, ends[0].height + 3 * faces[0].height), "white")
    for i, picture in enumerate(ends):
        sheet.paste(picture, (i * picture.width, 0))
    for i, face in enumerate(faces):
        sheet.paste(face, (i % 14 * face.width, ends[0].height + i // 14 * face.height), face)
    return sheet.quantize(COLOURS, Image.Quantize.MEDIANCUT, kmeans=2)


def write_gif(
    file: IO[bytes], frames: Iterable[tuple[Image.Image, float]], palette: Image.Image
) -> None:
    """Write pictures, each with its milliseconds, as a GIF that loops."""
    before, elapsed_ms, written_ms = None, 0.0, 0
    for picture, milliseconds in frames:
        frame = picture.quantize(palette=palette, dither=Image.Dither.NONE)
        pixels = np.asarray(frame)
        if before is None:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0, "optimize": False})[0])
        changed = np.ones(pixels.shape, bool) if before is None else pixels != before
        box = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
        patch = Image.fromarray(np.where(changed, pixels, np.uint8(_UNCHANGED))).crop(box)
        # A GIF counts in ticks. Rounding the running total keeps the mean speed true.
        elapsed_ms += milliseconds
        duration = _TICK_MS * round(elapsed_ms / _TICK_MS) - written_ms
        how = {"duration": duration, "transparency": _UNCHANGED, "disposal": _KEEP_LAST_FRAME}
        file.writelines(GifImagePlugin.getdata(patch, box[:2], **how))
        before = pixels
        written_ms += duration
    file.write(b";")
