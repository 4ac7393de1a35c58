"""The notebook's widgets. The browser only shows pictures and reports what the user does."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from solitario_env.game.game import Game, Positions
from solitario_env.interactive.controller import Controller
from solitario_env.interactive.pointer import Pointer
from solitario_env.view.layout import HEIGHT, WIDTH
from solitario_env.view.picture import NO_MARKS, Marks, encoded, table_picture

_HERE = Path(__file__).parent
_SCALE = 1.5


class _TableView(anywidget.AnyWidget):
    _esm = (_HERE / "widget.js").read_text(encoding="utf-8")
    _css = (_HERE / "widget.css").read_text(encoding="utf-8")
    _size: Any = traitlets.List([WIDTH, HEIGHT]).tag(sync=True)
    _frame = traitlets.Bytes().tag(sync=True)
    message = traitlets.Unicode().tag(sync=True)

    def __init__(self, card_style: str) -> None:
        super().__init__()
        self._style = card_style

    def _draw(self, game: Game, message: str, marks: Marks = NO_MARKS) -> None:
        self._drawn = game
        with self.hold_sync():
            self._frame = encoded(table_picture(game, self._style, _SCALE, marks), "JPEG")
            self.message = message

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """With a still picture for readers who have no kernel, as in a saved notebook."""
        bundle: Any = super()._repr_mimebundle_(**kwargs)
        bundle[0]["image/jpeg"] = encoded(table_picture(self._drawn, self._style, 0.75), "JPEG")
        bundle[0]["text/plain"] = str(self._drawn)
        return bundle


class PlayWidget(_TableView):
    """A table to play on."""

    _kind = traitlets.Unicode("play").tag(sync=True)

    def __init__(self, controller: Controller, card_style: str) -> None:
        super().__init__(card_style)
        self._controller, self._pointer = controller, Pointer(controller)
        self.on_msg(self._handle)
        self._refresh()

    @property
    def game(self) -> Game:
        """A copy of the game so far."""
        return self._controller.game.copy()

    def _handle(self, _widget: Any, event: dict[str, Any], _buffers: Any) -> None:
        kind = event["kind"]
        if kind == "press":
            self._pointer.press(event["x"], event["y"], event["seconds"])
        elif kind in ("drag", "release"):
            getattr(self._pointer, kind)(event["x"], event["y"])
        elif kind in ("undo", "hint", "restart", "new_deal"):
            self._pointer.let_go()
            getattr(self._controller, kind)()
        self._refresh()
        self.send("ready")

    def _refresh(self) -> None:
        self._draw(self._controller.game, self._controller.message, self._pointer.marks)


class ReplayWidget(_TableView):
    """A game to step through. `position` is the number of moves shown."""

    _kind = traitlets.Unicode("replay").tag(sync=True)
    _moves = traitlets.Int().tag(sync=True)
    _marks: Any = traitlets.List().tag(sync=True)
    position = traitlets.Int().tag(sync=True)

    def __init__(self, game: Game, card_style: str, marks: dict[str, int]) -> None:
        super().__init__(card_style)
        self._positions = Positions(game)
        self._moves, self._marks = len(game.history), [[*mark] for mark in marks.items()]
        self._refresh()

    @property
    def game(self) -> Game:
        """A copy of the game as far as the slider."""
        return self._positions[self.position]

    @traitlets.validate("position")
    def _within_the_game(self, proposal: Any) -> int:
        return min(max(int(proposal["value"]), 0), self._moves)

    @traitlets.observe("position")
    def _refresh(self, _change: Any = None) -> None:
        notes = [
            f"In hindsight: {label}." for label, moves in self._marks if moves == self.position
        ]
        message = " ".join([f"Move {self.position} of {self._moves}.", *notes])
        self._draw(self._positions[self.position], message)
