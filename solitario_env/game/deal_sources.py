"""The texts that stand for many deals: a set's name, a range, or a file's path."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from solitario_env.game.deals_file import read_deals
from solitario_env.game.deck import BENCHMARK_START, LAST_DEAL, VALIDATION_START, deal_number
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start, is_numeric
from solitario_env.support.checks import whole_number
from solitario_env.support.files import FilePath, encoding_of

NAMED_SETS = {
    "benchmark": range(BENCHMARK_START, BENCHMARK_START + 10_000),
    "validation": range(VALIDATION_START, VALIDATION_START + 10_000),
}
_RANGE = re.compile(r"(\d[\d_]*) ?(?:\.\.|-) ?(\d[\d_]*)")
_MOST_DEALS = 10**12


def read_source(
    source: FilePath, rules: Rules, warn: Callable[[str], None] = warnings.warn
) -> Sequence[Game | Start] | None:
    """The deals, or the one saved game, that a text stands for; None if it stands for none.

    A name or a range comes before a file of that name, unless `source` is a `Path`.
    """
    if isinstance(source, str):
        if source in NAMED_SETS:
            return NAMED_SETS[source]
        if span := _RANGE.fullmatch(source):
            first, last = (deal_number(checked_start(each, rules)) for each in span.groups())
            if last < first:
                raise ValueError(
                    f"the range {source} is empty: its last deal comes before its first"
                )
            return deals_from(first, last + 1 - first)
        if is_numeric(source):
            return None
    # `Path.exists` would raise for a deck, which is too long a name.
    if not os.path.exists(expanded := os.path.expanduser(source)):  # noqa: PTH110, PTH111
        return None
    path = Path(expanded)
    return [Game.load(path)] if _is_saved_game(path) else read_deals(path, rules, warn)


def deals_from(first: int, games: int) -> range:
    most = min(LAST_DEAL + 1 - first, _MOST_DEALS)
    return range(first, first + whole_number("the number of deals", games, 1, most))


def _is_saved_game(path: Path) -> bool:
    if path.suffix.lower() == ".json" or not path.is_file():
        return path.is_file()
    with path.open("rb") as file:
        head = file.read(256)
    return head.decode(encoding_of(head), errors="replace").lstrip().startswith("{")
