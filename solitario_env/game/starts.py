"""Starts, the ways to say where a game begins, and the file of a saved game.

That file is JSON, with a format number, the rules, the start and the moves.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from solitario_env.game.cards import LAST_DEAL, Deck, deal_number
from solitario_env.game.moves import Move, notation_of
from solitario_env.game.notation import NotationError
from solitario_env.game.rules import Rules
from solitario_env.game.table import Table, check_table, dealt, pile_texts
from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.files import FilePath, decoded, opened_to_read

Start = int | str | Deck | Table

_LARGEST_POOL = 10_000_000
_NUMERIC = re.compile(r"[-+\u2212]?[\d.,_]*\d[\d.,_]*(e[-+]?\d+)?", re.IGNORECASE)
_WHOLE = re.compile(r"\+?\d{1,30}|\d{1,3}(_\d{3}){1,9}")
# As pandas writes a column with a gap. Three zeros might be thousands.
_WHOLE_FLOAT = re.compile(r"\d+\.00?")
_EXACT_FLOATS = 2**53

FORMAT = 1
SIZE_LIMIT = 10_000_000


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


def as_json(rules: Rules, start: int | Deck | Table, moves: Iterable[Move]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "rules": asdict(rules),
        # A deal's number is text too: many JSON tools round integers above 2**53.
        "start": pile_texts(start) if isinstance(start, Table) else str(start),
        "moves": notation_of(moves),
    }


def from_json(saved: Any) -> tuple[Rules, Start, list[str]]:
    """Read a saved game's parts, or raise a ValueError that says what is wrong with it."""
    if not isinstance(saved, dict) or "format" not in saved:
        raise NotationError("it is not a saved game: it has no format number")
    if whole_number("its format number", saved["format"], 1) > FORMAT:
        raise NotationError(
            f"it has the newer format {saved['format']}, and this release reads up to {FORMAT}:"
            " upgrade solitario-env"
        )
    rules = _field(saved, "rules", dict)
    start = _field(saved, "start", int, str, dict)
    if isinstance(start, dict):
        start = Table(
            _field(start, "stock", str),
            _field(start, "waste", str),
            _field(start, "work", list),
            _field(start, "foundations", list),
        )
    return (
        Rules(_field(rules, "ranks", int), _field(rules, "work_piles", int)),
        start,
        _field(saved, "moves", str).split(),
    )


def is_saved_game(path: Path) -> bool:
    """Whether a file is meant as one, by its name or by how it begins."""
    if path.suffix.lower() == ".json" or not path.is_file():
        return path.is_file()
    with path.open("rb") as file:
        return decoded(file.read(256)).lstrip().startswith("{")


def read_json(path: FilePath) -> Any:
    with opened_to_read(path) as file:
        data = file.read(SIZE_LIMIT + 1)
    if len(data) > SIZE_LIMIT:
        raise NotationError("it is over the limit of 10 MB for a saved game")
    text = decoded(data).strip()
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        if not text or (text.startswith("{") and text.count("{") > text.count("}")):
            raise NotationError("the saved game is cut short") from None
        raise NotationError(f"it is not a saved game, which is JSON: {error}") from None


def _field(saved: dict[str, Any], name: str, *kinds: type) -> Any:
    if not isinstance(saved.get(name), kinds):
        raise NotationError(f"its {name!r} is {'malformed' if name in saved else 'missing'}")
    return saved[name]
