"""Deals files: one deal a line, as people and spreadsheets write them.

No line that may hold a deal is passed over in silence: it is read, refused, or gets a notice.
"""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain

from solitario_env.game.deck import Deck
from solitario_env.game.errors import NotationError
from solitario_env.game.notation import is_card
from solitario_env.game.rules import Rules
from solitario_env.game.starts import checked_start, is_numeric
from solitario_env.support.checks import quoted
from solitario_env.support.files import FilePath, encoding_of, opened_to_read

LINE_LIMIT = 10_000
_SEPARATORS = ",;\t"
_QUOTES = dict.fromkeys(map(ord, "\"'\u2018\u2019\u201c\u201d"))
_MOST_TITLES = 3
# What a spreadsheet writes for a broken cell begins like a comment, but has lost a deal.
_BROKEN_CELL = re.compile(r'"?(#N/A|#[A-Z/0¡¿]+[!?])"?\s*([,;\t]|$)')
_TOO_NARROW_CELL = re.compile(r"#{3,}")
_NO_VALUE = re.compile(r"n/?a|nan|[-+]?inf|none|null", re.IGNORECASE)
_LABEL = re.compile(r"^deal\s*(number|no\.?)?\s*[#:=]?\s*(?=\d)", re.IGNORECASE)


def read_deals(path: FilePath, rules: Rules) -> list[int | Deck]:
    """All the deals of a file, or a `NotationError` that names the file, the line and the cause."""
    reader = _Reader(rules)
    lines = _lines(path)
    for number, line in lines:
        try:
            # A quoted cell may go on in the following lines.
            notices = list(reader.read(line, (following for _, following in lines)))
        except (ValueError, csv.Error) as error:
            raise NotationError(f"{path}, line {number}: {error}") from None
        for notice in notices:
            warnings.warn(f"{path}, line {number}: {notice}", stacklevel=1)
    if not reader.deals:
        raise NotationError(f"{path} holds no deal: write one a line, as a number or as its cards")
    return reader.deals


class _Reader:
    """Takes titles, then perhaps a header, and then nothing but deals and comments."""

    def __init__(self, rules: Rules) -> None:
        self.deals: list[int | Deck] = []
        self._rules, self._titles = rules, 0
        self._header: list[str] = []
        self._separator = ""
        self._seen: set[int | Deck] = set()

    def read(self, line: str, following: Iterator[str]) -> Iterator[str]:
        """Take one line, and yield any notices about it."""
        text = _bare(line)
        if not self.deals and not self._separator and (header := _header(line)):
            self._header, self._separator = header
        elif self._separator:
            if cells := self._row(line, following):
                yield from self._add(cells)
        elif not text:
            if self._header and _TOO_NARROW_CELL.fullmatch(line.strip()):
                yield f"{quoted(line.strip())} is taken for a comment, not a deal"
        elif self.deals or self._header or self._titles == _MOST_TITLES or not _is_title(text):
            yield from self._add({"deal": text})
        else:
            self._titles += 1
            if re.search(r"^\d|\d$", line.strip().translate(_QUOTES).rstrip(f"{_SEPARATORS} ")):
                yield f"{quoted(line.strip())} is taken for a title, not a deal"

    def _row(self, line: str, following: Iterator[str]) -> dict[str, str]:
        """The cells of a table's row by column; none if the line is blank or a comment."""
        is_comment, column = not _bare(line), self._header.index("deal")
        rows = [line] if is_comment else chain([line], following)
        reader = csv.reader(
            rows, delimiter=self._separator, skipinitialspace=True, strict=not is_comment
        )
        cells = next(reader, [])
        deal = "".join(cells[column : column + 1]).strip()
        if len(cells) > 1 and _TOO_NARROW_CELL.fullmatch(deal):
            raise NotationError(f"a cell holds {deal}: widen that column, and save it again")
        if is_comment and (not _bare(deal) or _is_title(_bare(deal))):
            return {}
        *_, last = cells[: len(self._header)]
        if "#" not in last and _bare(self._separator.join(cells[len(self._header) :])):
            raise NotationError(
                f"it has more cells than the header's {len(self._header)}: write a deal's number"
                f" with no separators, and put quotes around a cell with {self._separator!r}"
            )
        return {"deal": ""} | dict(zip(self._header, map(_bare, cells), strict=False))

    def _add(self, cells: dict[str, str]) -> Iterator[str]:
        deal = checked_start(cells["deal"], self._rules)
        assert isinstance(deal, int | Deck)
        for name, value in asdict(self._rules).items():
            if not self.deals and cells.get(name, str(value)) != str(value):
                yield f"the file has {name} {quoted(cells[name])}, but is read with {name} {value}"
        if "agent" in self._header:  # `solitario eval` writes a deal's row once for each agent.
            if deal in self._seen:
                return
            self._seen.add(deal)
        self.deals.append(deal)


def _lines(path: FilePath) -> Iterator[tuple[int, str]]:
    with opened_to_read(path) as file:
        assert isinstance(file, io.BufferedReader)
        with io.TextIOWrapper(file, encoding_of(file.peek()), errors="replace") as text:
            for number, line in enumerate(iter(lambda: text.readline(LINE_LIMIT + 2), ""), 1):
                if len(line.rstrip("\n")) > LINE_LIMIT:
                    raise NotationError(f"{path}, line {number}: it is over the limit of 10 kB")
                if broken := _BROKEN_CELL.match(line):
                    raise NotationError(f"{path}, line {number}: a cell holds {broken[1]}")
                yield number, line.replace("\ufeff", "")


def _bare(line: str) -> str:
    """The text without quotes, a label such as "Deal #", a comment and trailing separators."""
    text = _LABEL.sub("", line.translate(_QUOTES).strip())
    return text.partition("#")[0].strip().strip(f"{_SEPARATORS} ")


def _is_title(text: str) -> bool:
    """Whether a line is words. One that tries to be a deal, however badly, is not passed over."""
    words = re.findall(rf"[^\s{_SEPARATORS}]+", text)
    pieces = re.split(f"[{_SEPARATORS}]", text)
    if is_numeric(text) or _NO_VALUE.fullmatch(text):
        return False
    if any(2 * sum(map(is_card, each)) > len(each) for each in (words, pieces)):
        return False
    letters = sum(map(str.isalpha, text))
    return letters > (sum(map(str.isdigit, text)) if len(words) == 1 else 0)


def _header(line: str) -> tuple[list[str], str] | None:
    """The names and the separator of a header with a `deal` column; no separator if it is alone."""
    for separator in _SEPARATORS:
        cells = line.split(separator)
        is_comment = not _bare(line) and cells[0].translate(_QUOTES).strip() != "#"
        names = [_bare(cell).casefold() for cell in cells]
        if "deal" in names and not is_comment and (names[0] != "deal" or any(names[1:])):
            return names, separator
    return (["deal"], "") if _bare(line).casefold() == "deal" else None
