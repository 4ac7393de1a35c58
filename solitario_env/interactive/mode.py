"""What the window and the widget show and take input for: a game in play, or a replay."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from PIL import Image

from solitario_env.game.game import Game
from solitario_env.view.panels import Toolbar

TICK_SECONDS = 0.3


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
