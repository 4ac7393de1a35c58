"""The game in a pygame window."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from PIL import Image

from solitario_env.interactive.controller import Controller
from solitario_env.interactive.pointer import Pointer
from solitario_env.support.extras import needs_extra
from solitario_env.view.picture import table_picture
from solitario_env.view.screen import Screen
from solitario_env.view.toolbar import BUTTONS, button_at, with_toolbar

with needs_extra("window", "a window"):
    import pygame

_HOW = "Click the stock to draw. Drag a card, or click it and then its place."
_KEYS = {ord(label[0].lower()): label for label in BUTTONS}


class Window:
    """Each button also answers to its first letter, and the space bar draws."""

    def __init__(self, controller: Controller, card_style: str) -> None:
        self._controller, self._style = controller, card_style
        self._pointer = Pointer(controller)
        self._screen = Screen()
        self._file_name = "solitario.json"
        self._asking: str | None = None  # "Save" or "Load", while a file's name is being typed
        controller.message = f"{controller.message} {_HOW}".strip()
        self._show()

    def run(self) -> None:
        """Take events until the window is closed."""
        try:
            while True:
                # Waiting in short spells lets Ctrl-C through.
                if (first := pygame.event.wait(200)).type == pygame.NOEVENT:
                    continue
                for event in (first, *pygame.event.get()):
                    if event.type == pygame.QUIT:
                        return
                    self._handle(event)
                self._show()
        finally:
            self._screen.close()

    def _show(self, message: str = "") -> None:
        if self._asking:
            message = f"{self._asking}: {self._file_name}|     (Enter to confirm, Esc to cancel)"
        table = table_picture(self._controller.game, self._style, marks=self._pointer.marks)
        picture = with_toolbar(table, message or self._controller.message)
        self._screen.show(picture, self._controller.title)

    def _handle(self, event: Any) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == 1:
            point, self._asking = self._screen.in_picture(event.pos), None
            if label := button_at(*point):
                self._command(label)
            else:
                self._pointer.press(*point, time.monotonic())
        elif event.type == pygame.MOUSEMOTION:
            self._pointer.drag(*self._screen.in_picture(event.pos))
        elif event.type == pygame.MOUSEBUTTONUP and event.button == 1:
            self._pointer.release(*self._screen.in_picture(event.pos))
        elif event.type == pygame.DROPFILE:
            self._pointer.let_go()
            self._controller.load(event.file)
        elif event.type == pygame.KEYDOWN and self._asking:
            self._type(event.key, event.unicode)
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE:
            self._pointer.let_go()
            self._controller.play("draw")
        elif event.type == pygame.KEYDOWN and event.key in _KEYS:
            self._command(_KEYS[event.key])

    def _command(self, label: str) -> None:
        self._pointer.let_go()
        controller = self._controller
        commands: dict[str, Callable[[], None]] = {
            "Undo": controller.undo,
            "Hint": controller.hint,
            "Restart": controller.restart,
            "New deal": controller.new_deal,
        }
        if label == "Hint":
            self._show("Thinking...")
        if label in commands:
            commands[label]()
        else:
            self._asking = label

    def _type(self, key: int, letter: str) -> None:
        if key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            (self._controller.save if self._asking == "Save" else self._controller.load)(
                self._file_name
            )
            self._asking = None
        elif key == pygame.K_ESCAPE:
            self._asking = None
        elif key == pygame.K_BACKSPACE:
            self._file_name = self._file_name[:-1]
        elif letter.isprintable():
            self._file_name += letter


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
