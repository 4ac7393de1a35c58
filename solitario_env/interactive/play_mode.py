"""A game in play: its buttons, its keys and its picture."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from PIL import Image

from solitario_env.game.game import Game
from solitario_env.game.moves import WORK_PLACES, Place
from solitario_env.interactive.controller import Controller, title_of
from solitario_env.interactive.mode import Mode
from solitario_env.interactive.pointer import Pointer
from solitario_env.view.picture import BEST, OTHER, ShownMove, table_picture
from solitario_env.view.toolbar import Button, Toolbar

_HOW = (
    "Click the stock to draw. Drag a card, or click it and then its place. By keyboard: Space"
    " draws, W and 1 to 4 pick piles, F is the foundation, and each button has its first letter."
)
#: No gesture that saves, such as a held Enter, can reach this key or its button.
REPLACE_KEY = "F2"
_PILES = {" ": Place.STOCK} | {
    place.value: place for place in (Place.WASTE, *WORK_PLACES, Place.FOUNDATION)
}


class PlayMode(Mode):
    """`replay` is the mode to go back to, for a game that was taken up from one."""

    questions: ClassVar = {"s": "Save", "l": "Load"}

    def __init__(self, controller: Controller, replay: Mode | None = None) -> None:
        self.controller, self._pointer, self._replay = controller, Pointer(controller), replay
        self.file_name = controller.file_name
        controller.message = controller.message or _HOW

    @property
    def game(self) -> Game:
        return self.controller.game.copy()

    def picture(self, scale: float) -> Image.Image:
        controller, marks = self.controller, self._pointer.marks
        if marks.chosen is None:
            hinted = enumerate(controller.hinted.items())
            moves = tuple(ShownMove(*each, OTHER if rank else BEST) for rank, each in hinted)
            marks = replace(marks, moves=moves)
        return table_picture(controller.game, controller.style or "spanish", scale, marks)

    def toolbar(self) -> Toolbar:
        controller = self.controller
        labels = ["Undo", "Hint", "Chance", "Restart", "New deal", "Save", "Load"]
        labels += ["Back to replay"] if self._replay else []
        buttons = tuple(
            Button(label, label[0].lower(), controller.shows_chance if label == "Chance" else None)
            for label in labels
        )
        if controller.in_the_way:
            buttons += (Button("Replace the file", REPLACE_KEY),)
        return Toolbar(title_of(controller.game), controller.chance, controller.message, buttons)

    def key(self, key: str) -> Mode:
        controller = self.controller
        commands: dict[str, Callable[[], object]] = {
            "u": controller.undo,
            "h": controller.hint,
            "c": controller.switch_chance,
            "r": controller.restart,
            "n": controller.new_deal,
            REPLACE_KEY: controller.replace_file,
        }
        self.asking, self.file_name = self.questions.get(key, ""), controller.file_name
        if key in _PILES:
            self._pointer.pick(_PILES[key])
        elif key in (*commands, *self.questions, "Escape"):
            self._pointer.let_go()
        if key in commands:
            commands[key]()
        return self._replay if self._replay and key == "b" else self

    def press(self, x: float, y: float, seconds: float) -> None:
        self.asking = ""
        self._pointer.press(x, y, seconds)

    def drag(self, x: float, y: float) -> None:
        self._pointer.drag(x, y)

    def release(self, x: float, y: float) -> None:
        self._pointer.release(x, y)

    def on_wait(self, listener: Callable[[str], None]) -> None:
        self.controller.coach.on_wait = listener

    def answer(self, name: str) -> None:
        self._pointer.let_go()
        act = self.controller.save if self.asking == "Save" else self.controller.load
        if not (name := name.strip().strip("\"'")):
            self.controller.say("")
        if not (self.asking and name) or act(name):
            self.asking = ""
        self.file_name = name if self.asking else self.controller.file_name

    def load(self, name: str) -> None:
        self._pointer.let_go()
        self.controller.load(name)
