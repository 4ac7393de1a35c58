"""Starts: the ways to say where a game begins."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from solitario_env.game.deck import LAST_DEAL, Deck, deal_number
from solitario_env.game.notation import NotationError
from solitario_env.game.rules import Rules
from solitario_env.game.table import Table, check_table, dealt
from solitario_env.support.checks import quoted

Start = int | str | Deck | Table

_LARGEST_POOL = 10_000_000
_NUMERIC = re.compile(r"[-+\u2212]?[\d.,_]*\d[\d.,_]*(e[-+]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"\+?\d{1,30}|\d{1,3}(_\d{3}){1,9}")
# As pandas writes a column with a gap. Three zeros might be thousands.
_WHOLE_FLOAT = re.compile(r"\d+\.00?")
_EXACT_FLOATS = 2**53


def is_numeric(text: str) -> bool:
    """Whether `text` is some number, though perhaps not a deal's."""
    return bool(_NUMERIC.fullmatch(text.strip()))


def read_start(text: str) -> int | Deck:
    """Read a deal's number or a deck."""
    text = text.strip()
    if not text:
        raise NotationError("the deal is empty: give its number or its cards")
    if not is_numeric(text):
        return Deck.parse(text)
    try:
        if _WHOLE_FLOAT.fullmatch(text):
            return _from_float(float(text))
        return deal_number(int(text) if _WHOLE.fullmatch(text) else text)
    except ValueError as error:
        raise NotationError(str(error)) from None


def checked_start(start: Start, rules: Rules) -> int | Deck | Table:
    """Return `start` as a number, a deck or a private table that fits the rules."""
    if isinstance(start, str):
        start = read_start(start)
    if isinstance(start, Table):
        check_table(start, rules)
        return start.copy()
    if isinstance(start, Deck):
        dealt(start, rules)
        return start
    if isinstance(start, float):
        return _from_float(start)
    if hasattr(start, "__index__"):
        return deal_number(start)
    raise ValueError(
        "a start is a deal's number, a Deck, the text of either, a Table or a Game,"
        f" not {quoted(start)}"
    )


def _from_float(number: float) -> int:
    if _EXACT_FLOATS <= number <= LAST_DEAL:
        raise ValueError(
            f"the deal {number:.0f} is written as a float, which may have been rounded from 2**53"
            " on: keep such numbers as whole numbers or as text"
        )
    return deal_number(int(number) if number.is_integer() and number < _EXACT_FLOATS else number)


def opening_table(start: int | Deck | Table, rules: Rules) -> Table:
    """A new table with the position of a checked start."""
    if isinstance(start, Table):
        return start.copy()
    return dealt(start if isinstance(start, Deck) else Deck.numbered(start, rules.ranks), rules)


def checked_list(name: str, starts: Any) -> list[Any]:
    if isinstance(starts, str | bytes) or not isinstance(starts, Iterable):
        raise ValueError(f"{name} must be a list of starts, not {quoted(starts)}")
    listed = list(islice(starts, _LARGEST_POOL + 1))
    if len(listed) > _LARGEST_POOL:
        raise ValueError(f"{name} may hold at most {_LARGEST_POOL:,} starts")
    return listed
