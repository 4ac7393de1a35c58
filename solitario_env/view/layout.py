"""Where everything lies on the table, in pixels at scale 1.

stock  waste      foundations
                  work piles, fanned downwards
score
last move

It also has what a command checks before it draws, so it loads neither Pillow nor pygame.
"""

import os
import sys

from solitario_env.game.cards import Card
from solitario_env.game.moves import WORK_PLACES, Place
from solitario_env.game.table import Table, pile_at

WIDTH, HEIGHT = 720, 560
CARD_WIDTH, CARD_HEIGHT, CORNER = 84, 128, 7
FAN = 26  # how much shows of a covered card in a work pile
MARGIN = 28

_PITCH = 100
_TOP, _WORK_TOP = 20, 186
_RIGHT_HALF = WIDTH - MARGIN - 3 * _PITCH - CARD_WIDTH

Spot = tuple[int, int]

CARD_STYLES = ("spanish", "french")


def foundation_spot(suit: int) -> Spot:
    return _RIGHT_HALF + suit * _PITCH, _TOP


def base_spot(place: Place) -> Spot:
    """The top left corner of the bottom card of the stock, the waste or a work pile."""
    if place in WORK_PLACES:
        return _RIGHT_HALF + WORK_PLACES.index(place) * _PITCH, _WORK_TOP
    if place is Place.WASTE:
        return MARGIN + _PITCH, _TOP
    return MARGIN, _TOP


def top_spot(table: Table, place: Place, card: Card | None = None) -> Spot:
    """The top left corner of a pile's top card. `card` picks the foundation."""
    if place is Place.FOUNDATION:
        return foundation_spot(card.suit if card else 0)
    x, y = base_spot(place)
    return x, y + (FAN * max(len(pile_at(table, place)) - 1, 0) if place in WORK_PLACES else 0)


def is_on_top_card(table: Table, place: Place, y: float) -> bool:
    """For a point that `place_at` gives to this place."""
    return 0 <= y - top_spot(table, place)[1] <= CARD_HEIGHT


def place_at(x: float, y: float, work_piles: int) -> Place | None:
    """The place under a point. A work pile owns its whole column, and the gaps are shared out."""
    slack = (_PITCH - CARD_WIDTH) / 2
    in_top_row = 0 <= y < (_TOP + CARD_HEIGHT + _WORK_TOP) / 2
    if in_top_row and _RIGHT_HALF - slack <= x < WIDTH:
        return Place.FOUNDATION
    places = (Place.STOCK, Place.WASTE) if in_top_row else WORK_PLACES[:work_piles]
    for place in places:
        if 0 <= x - base_spot(place)[0] + slack < _PITCH and 0 <= y < HEIGHT:
            return place
    return None


def has_display() -> bool:
    """Whether a window would be seen, or the user chose SDL's driver, as tests do."""
    variables = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, variables))
