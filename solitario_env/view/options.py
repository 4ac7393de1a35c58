"""What a command checks before it draws. Importing this loads neither Pillow nor pygame."""

import os
import sys

CARD_STYLES = ("spanish", "french")


def has_display() -> bool:
    """Whether a window would be seen, or the user chose SDL's driver, as tests do."""
    variables = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, variables))
