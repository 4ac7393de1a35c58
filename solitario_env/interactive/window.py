"""The game in a pygame window."""

import time
from collections.abc import Iterable
from typing import Any

from PIL import Image

from solitario_env.interactive.mode import TICK_SECONDS, Clicks, Mode
from solitario_env.support.checks import needs_extra
from solitario_env.view.layout import WIDTH
from solitario_env.view.panels import button_at, with_toolbar
from solitario_env.view.screen import Screen

with needs_extra("window", "a window"):
    import pygame

_NAME_SHOWN = 60
_CTRL_Z = "\x1a"
# The modes know keys by the names that browsers give them.
_KEY_NAMES = {
    pygame.K_LEFT: "ArrowLeft",
    pygame.K_RIGHT: "ArrowRight",
    pygame.K_UP: "ArrowUp",
    pygame.K_DOWN: "ArrowDown",
    pygame.K_HOME: "Home",
    pygame.K_END: "End",
    pygame.K_ESCAPE: "Escape",
    pygame.K_F2: "F2",
}


class Window:
    """Shows a mode on the screen, and passes it the player's keys and clicks."""

    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self._screen = Screen()
        self._clicks = Clicks()
        self._kept_waiting = self._has_typed = False
        self._show()

    def run(self) -> None:
        """Take events until the window is closed."""
        try:
            while True:
                # Waiting in short spells also lets Ctrl-C through.
                first = pygame.event.wait(round(1000 * TICK_SECONDS))
                if first.type == pygame.NOEVENT and not self.mode.is_running:
                    continue
                self.mode.tick(time.monotonic())
                for event in (first, *pygame.event.get()):
                    if event.type == pygame.QUIT:
                        return
                    self.mode.on_wait(self._show_wait)
                    self._handle(event)
                self._show()
                if self._kept_waiting:  # Impatient clicks must not be played unseen.
                    pygame.event.clear(pygame.MOUSEBUTTONDOWN)
                    self._kept_waiting = False
        finally:
            self._screen.close()

    def _show(self) -> None:
        mode = self.mode
        self._table = mode.picture(1)
        self._toolbar = mode.toolbar()
        prompt = f"{mode.asking}: {mode.file_name[-_NAME_SHOWN:]}|\nEnter confirms, Esc cancels.\n"
        message = self._toolbar.message
        self._show_message(prompt + message if mode.asking else message)

    def _show_wait(self, reason: str) -> None:
        self._kept_waiting = True
        self._show_message(reason)

    def _show_message(self, message: str) -> None:
        picture = with_toolbar(self._table, self._toolbar._replace(message=message))
        self._screen.show(picture, f"Solitario: {self._toolbar.title}")

    def _handle(self, event: Any) -> None:
        mode = self.mode
        self._has_typed &= bool(mode.asking)
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == 1:
            x, y = self._screen.in_picture(event.pos)
            button = button_at(mode.toolbar().buttons, x, y) if x >= WIDTH else None
            if button is None:
                mode.press(x, y, time.monotonic())
            elif self._clicks.is_meant(button, x, y, time.monotonic()):
                self.mode = mode.key(button.key)
        elif event.type == pygame.MOUSEMOTION:
            mode.drag(*self._screen.in_picture(event.pos))
        elif event.type == pygame.MOUSEBUTTONUP and event.button == 1:
            mode.release(*self._screen.in_picture(event.pos))
        elif event.type == pygame.DROPFILE:
            mode.load(event.file)
        elif event.type == pygame.KEYDOWN and mode.asking and event.key != pygame.K_F2:
            self._type(event.key, event.unicode)
        elif event.type == pygame.KEYDOWN:
            letter = event.unicode.lower().replace(_CTRL_Z, "u")
            self.mode = mode.key(_KEY_NAMES.get(event.key, letter))

    def _type(self, key: int, letter: str) -> None:
        mode = self.mode
        if key in (pygame.K_RETURN, pygame.K_KP_ENTER, pygame.K_ESCAPE):
            mode.answer("" if key == pygame.K_ESCAPE else mode.file_name)
        elif key == pygame.K_BACKSPACE:
            mode.file_name = mode.file_name[:-1]
            self._has_typed = True
        elif letter and letter.isprintable():  # The first one replaces the name that was offered.
            mode.file_name = mode.file_name + letter if self._has_typed else letter
            self._has_typed = True


def show_frames(frames: Iterable[tuple[Image.Image, float]], title: str) -> None:
    """Show each picture for its milliseconds, or until the window is closed."""
    screen = Screen()
    try:
        for picture, milliseconds in frames:
            screen.show(picture, title)
            until = time.monotonic() + milliseconds / 1000
            while time.monotonic() < until:
                if screen.wants_closing():
                    return
                screen.clock.tick(100)
    finally:
        screen.close()
