"""Writing a GIF one frame at a time. Pillow's own `save` would keep all the frames in memory."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

#: The palette's last entry is left free, to mark the pixels that a frame does not change.
COLOURS = _UNCHANGED = 255
_KEEP_LAST_FRAME = 1
_TICK_MS = 10


def write_gif(
    file: BinaryIO, frames: Iterable[tuple[Image.Image, float]], palette: Image.Image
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
        before, written_ms = pixels, written_ms + duration
    file.write(b";")
