"""The saved-game file: JSON with a format number, the rules, the start and the moves."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from solitario_env.game.deck import Deck
from solitario_env.game.moves import Move
from solitario_env.game.notation import NotationError
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start
from solitario_env.game.table import Table, pile_texts
from solitario_env.support.checks import whole_number
from solitario_env.support.files import FilePath, replacing
from solitario_env.support.text_files import decoded, opened_to_read

FORMAT = 1
SIZE_LIMIT = 10_000_000


def as_json(rules: Rules, start: int | Deck | Table, moves: Iterable[Move]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "rules": asdict(rules),
        # A deal's number is text too: many JSON tools round integers above 2**53.
        "start": pile_texts(start) if isinstance(start, Table) else str(start),
        "moves": " ".join(map(str, moves)),
    }


def write_json(path: FilePath, saved: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(saved, indent=2) + "\n", encoding="utf-8")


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
