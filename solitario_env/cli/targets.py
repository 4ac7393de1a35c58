"""Reading what `solitario solve` is asked to solve."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from solitario_env.game.deals_file import read_deals
from solitario_env.game.deck import BENCHMARK_START, LAST_DEAL, VALIDATION_START, deal_number
from solitario_env.game.game import Game
from solitario_env.game.notation import is_card
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start, is_numeric
from solitario_env.support.checks import quoted, whole_number
from solitario_env.support.console import err
from solitario_env.support.files import encoding_of

_NAMED = {"benchmark": BENCHMARK_START, "validation": VALIDATION_START}
_NAMED_GAMES = 1000
_RANGE = re.compile(r"(\d[\d_]*) ?(?:\.\.|-) ?(\d[\d_]*)")
_MOST_DEALS = 10**12


def read_target(text: str, games: int | None, rules: Rules) -> Sequence[Game | Start]:
    """The deals, or the one saved game, that the command's argument names."""
    if text.startswith("--"):
        raise ValueError(f"No such option: {text}")
    if text in _NAMED:
        return _deals_from(_NAMED[text], games or _NAMED_GAMES)
    if games is not None:
        if _RANGE.fullmatch(text) or not is_numeric(text):
            raise ValueError("--games goes with a first deal's number, benchmark or validation")
        return _deals_from(deal_number(checked_start(text, rules)), games)
    if span := _RANGE.fullmatch(text):
        first, last = (deal_number(checked_start(each, rules)) for each in span.groups())
        if last < first:
            raise ValueError(f"the range {text} is empty: its last deal comes before its first")
        return _deals_from(first, last + 1 - first)
    if not is_numeric(text) and os.path.exists(text):  # noqa: PTH110 (a deck is too long a name)
        path = Path(text)
        return [Game.load(path)] if _is_saved_game(path) else read_deals(path, rules, err.print)
    if is_numeric(text) or any(map(is_card, re.split(r"[,;\t\n]", text) + text.split())):
        return [checked_start(text, rules)]
    raise FileNotFoundError(
        f"there is no file {quoted(text)}: give a deal, a range such as 0..99, benchmark,"
        " validation, a deals file or a saved game"
    )


def _deals_from(first: int, games: int) -> range:
    most = min(LAST_DEAL + 1 - first, _MOST_DEALS)
    return range(first, first + whole_number("the number of deals", games, 1, most))


def _is_saved_game(path: Path) -> bool:
    if path.suffix.lower() == ".json" or not path.is_file():
        return path.is_file()
    with path.open("rb") as file:
        head = file.read(256)
    return head.decode(encoding_of(head), errors="replace").lstrip().startswith("{")
