"""A window that shows pictures."""

import os
from typing import Any

from PIL import Image

from solitario_env.support.checks import needs_extra
from solitario_env.view.layout import has_display

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with needs_extra("window", "a window"):
    import pygame

_BARS = 90  # pixels for the window's title and the task bar


class Screen:
    """Opens with its first picture, no larger than the desktop. Pictures are fitted into it."""

    def __init__(self) -> None:
        if not has_display():
            raise RuntimeError('there is no display for a window: use render_mode="rgb_array"')
        self._size = (0, 0)
        self._area = pygame.Rect(0, 0, 1, 1)
        self.clock = pygame.time.Clock()

    def show(self, picture: Image.Image, title: str = "Solitario") -> None:
        pygame.display.init()
        window = pygame.display.get_surface()
        if window is None or picture.size != self._size:
            self._size = picture.size
            width, height = pygame.display.get_desktop_sizes()[0]
            whole = pygame.Rect(0, 0, *picture.size)
            fitted = whole.fit(whole.clip(0, 0, width, height - _BARS))
            window = pygame.display.set_mode(fitted.size, pygame.RESIZABLE)
        if pygame.display.get_caption()[:1] != (title,):
            pygame.display.set_caption(title)
        surface = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
        self._area = surface.get_rect().fit(window.get_rect())
        if self._area.size != picture.size:
            surface = pygame.transform.smoothscale(surface, self._area.size)
        window.fill("#0b3524")
        window.blit(surface, self._area)
        pygame.display.flip()

    def in_picture(self, point: Any) -> tuple[float, float]:
        """A point of the window, in the pixels of the picture."""
        shrink = self._size[0] / self._area.width
        return (point[0] - self._area.x) * shrink, (point[1] - self._area.y) * shrink

    def wants_closing(self) -> bool:
        """Take the waiting events, and say whether the user closed the window or pressed Esc."""
        return any(
            event.type == pygame.QUIT or getattr(event, "key", None) == pygame.K_ESCAPE
            for event in pygame.event.get()
        )

    def close(self) -> None:
        pygame.display.quit()
