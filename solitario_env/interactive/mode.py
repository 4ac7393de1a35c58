"""What the window and the widget show and take input for: a game in play, or a replay."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from PIL import Image

from solitario_env.game.game import Game
from solitario_env.view.panels import Button, Toolbar

TICK_SECONDS = 0.3
#: A click at the spot of the one before is its second click, if it comes within these seconds. If
#: another button has come under the pointer meanwhile, the player needs longer to notice that.
_DOUBLE_CLICK_SECONDS, _NOTICING_SECONDS = 0.5, 1.2
_SAME_SPOT = 4  # pixels


class Mode(ABC):
    """Points are the layout's, and keys have the names that browsers give them."""

    #: "Save" or "Load", while a file's name is asked for, and the name to offer.
    asking = file_name = ""
    #: The keys that ask for one, each with what it asks.
    questions: ClassVar[dict[str, str]] = {}
    #: Whether `tick` is wanted every `TICK_SECONDS`.
    is_running = False

    @property
    @abstractmethod
    def game(self) -> Game:
        """A copy of the game as it is shown."""

    @abstractmethod
    def picture(self, scale: float) -> Image.Image: ...

    @abstractmethod
    def toolbar(self) -> Toolbar: ...

    @abstractmethod
    def key(self, key: str) -> "Mode":
        """Take a key, or a click on the button that has it. Return the mode to go on in."""

    @abstractmethod
    def press(self, x: float, y: float, seconds: float) -> None: ...

    @abstractmethod
    def drag(self, x: float, y: float) -> None: ...

    @abstractmethod
    def release(self, x: float, y: float) -> None: ...

    # A mode ignores those of the rest that mean nothing to it.

    def on_wait(self, listener: Callable[[str], None]) -> None:
        """Tell `listener` why, before anything that keeps the player waiting."""
        return

    def answer(self, name: str) -> None:
        """Take the name that was asked for, or nothing to cancel. If it fails, ask again."""
        return

    def load(self, name: str) -> None:
        return

    def tick(self, seconds: float) -> None:
        """Take the time, as often as is convenient."""
        return


class Clicks:
    """Tells which clicks on the toolbar are meant, and which are only the second of two."""

    def __init__(self) -> None:
        self._label = ""
        self._point = 0.0, 0.0
        self._seconds = -math.inf

    def is_meant(self, button: Button, x: float, y: float, seconds: float) -> bool:
        is_same_button = button.label == self._label
        limit = _DOUBLE_CLICK_SECONDS if is_same_button else _NOTICING_SECONDS
        is_second = math.dist((x, y), self._point) <= _SAME_SPOT and seconds - self._seconds < limit
        if is_second and not (is_same_button and button.repeats):
            return False
        self._label = button.label
        self._point = x, y
        self._seconds = seconds
        return True
