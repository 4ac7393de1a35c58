"""Turning a mouse, a finger or the piles' keys into moves."""

import math

from solitario_env.game.moves import DRAW, WORK_PLACES, Move, Place
from solitario_env.game.table import pile_at
from solitario_env.interactive.controller import Controller
from solitario_env.view import layout
from solitario_env.view.picture import Marks

_DOUBLE_CLICK_SECONDS = 0.4
_DRAG_PIXELS = 6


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
        chosen, game = self._chosen, self._controller.game
        self.let_go()
        if place is Place.STOCK:
            self._controller.play(DRAW)
        elif place is chosen:
            pass
        elif chosen is not None and place is not Place.WASTE:
            self._controller.play(Move(chosen, place))
        elif place in (Place.WASTE, *WORK_PLACES[: game.rules.work_piles]):
            self._chosen = place if pile_at(game.table, place) else None

    def press(self, x: float, y: float, seconds: float) -> None:
        place, chosen = self._place(x, y), self._chosen
        is_double = seconds - self._pressed_at < _DOUBLE_CLICK_SECONDS
        self._pressed_at, self._carried = seconds, None
        if place is None:
            self.let_go()
        elif place is Place.STOCK:
            self.pick(place)
        elif place is chosen and is_double and self._can_lift(place, y):
            self.pick(Place.FOUNDATION)
        elif chosen is not None:
            self._held, self._is_first_click = (place, x, y), False
        elif self._can_lift(place, y):
            self._chosen, self._held, self._is_first_click = place, (place, x, y), True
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
            self._chosen, self._carried = place, (left + x - from_x, top + y - from_y)
        elif self._place(x, y) is not place:  # Within its pile it is only an unsteady click.
            self.let_go()
            self._refuse_covered(place, from_y)

    def release(self, x: float, y: float) -> None:
        self.drag(x, y)
        if self._held is None:
            return
        pressed, place, self._held = self._held[0], self._place(x, y), None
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
