"""Whether there is a display. Importing this loads no pygame."""

import os
import sys


def has_display() -> bool:
    """Whether a window would be seen, or the user chose SDL's driver, as tests do."""
    variables = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, variables))
