"""A game in play: its buttons, its keys and its picture, and turning a pointer into moves."""

import math
from collections.abc import Callable
from typing import ClassVar

from PIL import Image

from solitario_env.game.game import Game
from solitario_env.game.moves import DRAW_MOVE, WORK_PLACES, Move, Place
from solitario_env.game.table import pile_at
from solitario_env.interactive.controller import Controller, title_of
from solitario_env.interactive.mode import Mode
from solitario_env.view import layout
from solitario_env.view.panels import Button, Toolbar
from solitario_env.view.picture import BEST, OTHER, Marks, ShownMove, table_picture

_DOUBLE_CLICK_SECONDS = 0.4
_DRAG_PIXELS = 6

_HOW = (
    "Click the stock to draw. Drag a card, or click it and then its place. By keyboard: Space"
    " draws, W and 1 to 4 pick piles, F is the foundation, and each button has its first letter."
)
#: No gesture that saves, such as a held Enter, can reach this key or its button.
REPLACE_KEY = "F2"
_PILES = {" ": Place.STOCK} | {
    place.value: place for place in (Place.WASTE, *WORK_PLACES, Place.FOUNDATION)
}


class Pointer:
    """Drag and drop, two clicks, or a double-click to the foundation. Points are the layout's.

    A press may begin a click or a drag, so with a card chosen nothing is played until the release.
    """

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._pressed_at = -math.inf
        self.let_go()

    def let_go(self) -> None:
        """Forget the chosen card, as after any command."""
        self._chosen: Place | None = None
        self._held: tuple[Place, float, float] | None = None  # where the button went down
        self._carried: tuple[float, float] | None = None
        self._is_first_click = False

    @property
    def marks(self) -> Marks:
        moves = self._controller.game.legal_moves()
        targets = tuple(move.destination for move in moves if move.source is self._chosen)
        return Marks(self._chosen, targets, self._carried)

    def pick(self, place: Place) -> None:
        """Choose a pile's top card, play the chosen one there, or let that go again."""
        chosen = self._chosen
        game = self._controller.game
        self.let_go()
        if place is Place.STOCK:
            self._controller.play(DRAW_MOVE)
        elif place is chosen:
            pass
        elif chosen is not None and place is not Place.WASTE:
            self._controller.play(Move(chosen, place))
        elif place in (Place.WASTE, *WORK_PLACES[: game.rules.work_piles]):
            self._chosen = place if pile_at(game.table, place) else None

    def press(self, x: float, y: float, seconds: float) -> None:
        place = self._place(x, y)
        chosen = self._chosen
        is_double = seconds - self._pressed_at < _DOUBLE_CLICK_SECONDS
        self._pressed_at = seconds
        self._carried = None
        if place is None:
            self.let_go()
        elif place is Place.STOCK:
            self.pick(place)
        elif place is chosen and is_double and self._can_lift(place, y):
            self.pick(Place.FOUNDATION)
        elif chosen is not None:
            self._held = (place, x, y)
            self._is_first_click = False
        elif self._can_lift(place, y):
            self._chosen = place
            self._held = (place, x, y)
            self._is_first_click = True
        else:
            self._refuse_covered(place, y)

    def drag(self, x: float, y: float) -> None:
        if self._held is None:
            return
        place, from_x, from_y = self._held
        if not self._carried and math.dist((x, y), (from_x, from_y)) <= _DRAG_PIXELS:
            return
        if self._can_lift(place, from_y):
            left, top = layout.top_spot(self._controller.game.table, place)
            self._chosen = place
            self._carried = (left + x - from_x, top + y - from_y)
        elif self._place(x, y) is not place:  # Within its pile it is only an unsteady click.
            self.let_go()
            self._refuse_covered(place, from_y)

    def release(self, x: float, y: float) -> None:
        self.drag(x, y)
        if self._held is None:
            return
        pressed = self._held[0]
        place = self._place(x, y)
        self._held = None
        if self._carried:
            self.let_go()
            if place is not None and place is not pressed:
                self._controller.play(Move(pressed, place))
        elif not self._is_first_click:
            self.pick(pressed)

    def _can_lift(self, place: Place, y: float) -> bool:
        table = self._controller.game.table
        has_card = place is not Place.FOUNDATION and bool(pile_at(table, place))
        return has_card and layout.is_on_top_card(table, place, y)

    def _refuse_covered(self, place: Place, y: float) -> None:
        table = self._controller.game.table
        if layout.base_spot(place)[1] <= y < layout.top_spot(table, place)[1]:
            self._controller.say("That card is covered: only the top card of a pile can move.")

    def _place(self, x: float, y: float) -> Place | None:
        return layout.place_at(x, y, self._controller.game.rules.work_piles)


class PlayMode(Mode):
    """`replay` is the mode to go back to, for a game that was taken up from one."""

    questions: ClassVar = {"s": "Save", "l": "Load"}

    def __init__(self, controller: Controller, replay: Mode | None = None) -> None:
        self.controller = controller
        self._pointer = Pointer(controller)
        self._replay = replay
        self.file_name = controller.file_name
        controller.message = controller.message or _HOW

    @property
    def game(self) -> Game:
        return self.controller.game.copy()

    def picture(self, scale: float) -> Image.Image:
        controller = self.controller
        marks = self._pointer.marks
        if marks.chosen is None:
            hinted = enumerate(controller.hinted.items())
            moves = tuple(ShownMove(*each, OTHER if rank else BEST) for rank, each in hinted)
            marks = marks._replace(moves=moves)
        return table_picture(controller.game, controller.style or "spanish", scale, marks)

    def toolbar(self) -> Toolbar:
        controller = self.controller
        labels = ["Undo", "Hint", "Chance", "Restart", "New deal", "Save", "Load"]
        labels += ["Back to replay"] if self._replay else []
        buttons = tuple(
            Button(
                label,
                key=label[0].lower(),
                is_on=controller.shows_chance if label == "Chance" else None,
                repeats=label == "Undo",
            )
            for label in labels
        )
        if self._can_replace():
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
        }
        if key == REPLACE_KEY:
            if self._can_replace() and controller.replace_file():
                self.asking = ""
            return self
        controller.in_the_way = ""
        self.asking = self.questions.get(key, "")
        self.file_name = controller.file_name
        if key in _PILES:
            self._pointer.pick(_PILES[key])
        elif key in (*commands, *self.questions, "Escape"):
            self._pointer.let_go()
        if key in commands:
            commands[key]()
        return self._replay if self._replay and key == "b" else self

    def press(self, x: float, y: float, seconds: float) -> None:
        self.asking = ""
        self.controller.in_the_way = ""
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
        if not (name := _bare(name)):
            self.controller.say("")
        if not (self.asking and name) or act(name):
            self.asking = ""
        self.file_name = name if self.asking else self.controller.file_name

    def load(self, name: str) -> None:
        self._pointer.let_go()
        self.controller.load(name)

    def _can_replace(self) -> bool:
        """Only while the prompt still shows the name that was refused."""
        refused = self.controller.in_the_way
        return self.asking == "Save" and bool(refused) and _bare(self.file_name) == refused


def _bare(name: str) -> str:
    return name.strip().strip("\"'")
