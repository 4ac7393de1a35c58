"""Deals files: one deal a line, as people and spreadsheets write them."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from solitario_env.game.deck import Deck
from solitario_env.game.errors import NotationError
from solitario_env.game.notation import is_card
from solitario_env.game.rules import Rules
from solitario_env.game.starts import checked_start, is_numeric
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath, encoding_of

LINE_LIMIT = 10_000
_SEPARATORS = ",;\t"
_QUOTES = dict.fromkeys(map(ord, "\"'\u2018\u2019\u201c\u201d"))
_MOST_HEADINGS = 3
# What a spreadsheet writes for a broken cell begins like a comment, but has lost a deal.
_BROKEN_CELL = re.compile(r'"?(#N/A|#[A-Z/0¡¿]+[!?])"?\s*([,;\t]|$)')


def read_deals(
    path: FilePath, rules: Rules, warn: Callable[[str], None] = warnings.warn
) -> list[int | Deck]:
    """All the deals of a file, or a `NotationError` that names the file, the line and the cause."""
    deals: list[int | Deck] = []
    header: list[str] = []
    separator, headings = "", 0
    lines = _lines(path)
    for number, line in lines:
        try:
            # A quoted cell may go on in the following lines.
            row = chain([line], (following for _, following in lines))
            cells = _cells(row, header, separator) if header else {"deal": _bare(line)}
            text = cells.get("deal", "")
            if not deals and not header and headings < _MOST_HEADINGS and _is_heading(text):
                header, separator = _columns(line)
                headings += 1
                if text[0].isdigit():
                    warn(f"{path}, line {number}: {quoted(text)} is taken for a title, not a deal")
                continue
            deal = checked_start(text, rules)
        except (ValueError, csv.Error) as error:
            raise NotationError(f"{path}, line {number}: {error}") from None
        assert isinstance(deal, int | Deck)
        for name, value in asdict(rules).items():
            if not deals and cells.get(name, str(value)) != str(value):
                warn(f"{path} has {name} {quoted(cells[name])}, but is read with {name} {value}")
        # `solitario eval` writes a deal's row once for each agent.
        if not ("agent" in header and deals and deals[-1] == deal):
            deals.append(deal)
    if not deals:
        raise NotationError(f"{path} holds no deal: write one a line, as a number or as its cards")
    return deals


def _lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """The lines that hold more than a comment, with their numbers."""
    with Path(path).open("rb", buffering=1 << 16) as file:
        assert isinstance(file, io.BufferedReader)
        with io.TextIOWrapper(file, encoding_of(file.peek()), errors="replace") as text:
            for number, line in enumerate(iter(lambda: text.readline(LINE_LIMIT + 2), ""), 1):
                if len(line.rstrip("\n")) > LINE_LIMIT:
                    raise NotationError(f"{path}, line {number}: it is over the limit of 10 kB")
                if broken := _BROKEN_CELL.match(line):
                    raise NotationError(f"{path}, line {number}: a cell holds {broken[1]}")
                if _bare(line):
                    yield number, line.replace("\ufeff", "")


def _bare(line: str) -> str:
    text = line.replace("\ufeff", "").partition("#")[0].translate(_QUOTES)
    return text.strip().strip(f"{_SEPARATORS} ")


def _is_heading(text: str) -> bool:
    """Whether a line is words. One that tries to be a deal, however badly, is not passed over."""
    words = re.findall(rf"[^\s{_SEPARATORS}]+", text)
    pieces = re.split(f"[{_SEPARATORS}]", text)
    if is_numeric(text) or any(2 * sum(map(is_card, each)) > len(each) for each in (words, pieces)):
        return False
    letters = sum(map(str.isalpha, text))
    return letters > (sum(map(str.isdigit, text)) if len(words) == 1 else 0)


def _columns(line: str) -> tuple[list[str], str]:
    """The names and the separator of a header with several columns, of which one is `deal`."""
    for separator in _SEPARATORS:
        names = [_bare(name).casefold() for name in line.split(separator)]
        if "deal" in names and sum(map(bool, names)) > 1:
            return names, separator
    return [], ""


def _cells(row: Iterator[str], header: list[str], separator: str) -> dict[str, str]:
    cells = next(csv.reader(row, delimiter=separator, skipinitialspace=True, strict=True))
    return dict(zip(header, map(_bare, cells), strict=False))
