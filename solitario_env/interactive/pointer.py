"""Turning a mouse or a finger into moves, for the window and the notebook alike."""

import math

from solitario_env.game.moves import DRAW, Move, Place
from solitario_env.game.table import pile_at
from solitario_env.interactive.controller import Controller
from solitario_env.view import layout
from solitario_env.view.picture import Marks

_DOUBLE_CLICK_SECONDS = 0.4
_DRAG_PIXELS = 6


class Pointer:
    """Drag and drop, two clicks, or a double-click to the foundation. Points are the layout's."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._pressed_at = -math.inf
        self.let_go()

    def let_go(self) -> None:
        """Forget the chosen card, as after any command."""
        self._chosen: Place | None = None
        self._held_from: tuple[float, float] | None = None
        self._carried: tuple[float, float] | None = None
        self._is_second = False

    @property
    def marks(self) -> Marks:
        hint = self._controller.hinted
        if hint and self._chosen is None:
            return Marks(hint.source, (hint.destination,))
        moves = self._controller.game.legal_moves()
        targets = tuple(move.destination for move in moves if move.source is self._chosen)
        return Marks(self._chosen, targets, self._carried)

    def press(self, x: float, y: float, seconds: float) -> None:
        place, chosen = self._place(x, y), self._chosen
        is_double = seconds - self._pressed_at < _DOUBLE_CLICK_SECONDS
        self.let_go()
        if place is Place.STOCK:
            self._controller.play(DRAW)
        elif place is None:
            pass
        elif place is chosen and is_double:
            self._controller.play(Move(place, Place.FOUNDATION))
        elif place is chosen:
            # A slow second click lets the card go, unless it turns into a drag.
            self._chosen, self._held_from, self._is_second = place, (x, y), True
        elif chosen is not None and place is not Place.WASTE:
            self._controller.play(Move(chosen, place))
        elif place is not Place.FOUNDATION and pile_at(self._controller.game.table, place):
            self._chosen, self._held_from = place, (x, y)
        self._pressed_at = seconds

    def drag(self, x: float, y: float) -> None:
        if self._chosen is None or self._held_from is None:
            return
        if self._carried or math.dist((x, y), self._held_from) > _DRAG_PIXELS:
            left, top = layout.top_spot(self._controller.game.table, self._chosen)
            self._carried = left + x - self._held_from[0], top + y - self._held_from[1]

    def release(self, x: float, y: float) -> None:
        self.drag(x, y)
        if self._chosen is None or self._held_from is None:
            return
        chosen, place = self._chosen, self._place(x, y)
        if self._carried and place is not None and place is not chosen:
            self._controller.play(Move(chosen, place))
        if self._carried or self._is_second:
            self.let_go()
        self._held_from = None

    def _place(self, x: float, y: float) -> Place | None:
        return layout.place_at(x, y, self._controller.game.rules.work_piles)
