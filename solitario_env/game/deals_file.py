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

from solitario_env.game.cards import Deck
from solitario_env.game.notation import NotationError, is_card
from solitario_env.game.rules import Rules
from solitario_env.game.starts import checked_start, is_numeric
from solitario_env.support.checks import quoted
from solitario_env.support.files import SEPARATORS, FilePath, encoding_of, header_in, opened_to_read

LINE_LIMIT = 10_000
_SMALLEST_DECK = Rules(ranks=2).deck_size
_QUOTES = dict.fromkeys(map(ord, "\"'\u2018\u2019\u201c\u201d"))
# What a spreadsheet writes for a broken cell begins like a comment, but has lost a deal.
_BROKEN_CELL = re.compile(r'"?(#N/A|#[A-Z/0¡¿]+[!?])"?\s*([,;\t]|$)')
_TOO_NARROW_CELL = re.compile(r"#{3,}")
_NO_VALUE = re.compile(r"nan|[-+]?inf|none|null", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2}")
_DEAL_COLUMN = re.compile(r"deals?([ _](number|no\.?|id))?", re.IGNORECASE)
#: With these columns, a file of `solitario eval` or of `diagnose` has several rows for a deal.
_OF_RESULTS = {"agent"}, {"move", "kind"}
_NEEDS_HEADER = "A table needs a column named deal"
_LABEL = re.compile(r"^deal\s*(number|no\.?)?\s*[#:=]?\s*(?=\d)", re.IGNORECASE)


def read_deals(path: FilePath, rules: Rules) -> list[int | Deck]:
    """All the deals of a file, or a `NotationError` that names the file, the line and the cause."""
    reader = _Reader(rules)
    lines = numbered_lines(path)
    for number, line in lines:
        try:
            # A quoted cell may go on in the following lines.
            notices = list(reader.read(line, (following for _, following in lines)))
        except (ValueError, csv.Error) as error:
            raise NotationError(f"{path}, line {number}: {error}") from None
        for notice in notices:
            warnings.warn(f"{path}, line {number}: {notice}", stacklevel=1)
    if not reader.deals:
        raise NotationError(
            f"{path} holds no deal: write one a line, as a number or as its cards. {_NEEDS_HEADER}"
        )
    return reader.deals


class _Reader:
    """Takes titles, then perhaps a header, and then nothing but deals and comments."""

    def __init__(self, rules: Rules) -> None:
        self.deals: list[int | Deck] = []
        self._rules = rules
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
        elif not self.deals and not self._header and _is_title(line):
            if any(map(str.isdigit, line)):
                yield f"{quoted(line.strip())} is taken for a title, not a deal"
        elif re.search(f"[{SEPARATORS}]", text) and not any(map(is_card, _pieces(text))):
            raise NotationError(f"{quoted(line.strip())} has several cells. {_NEEDS_HEADER}")
        else:
            yield from self._add({"deal": text})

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
        if is_comment and (not _bare(deal) or _is_title(deal)):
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
        if any(columns.issubset(self._header) for columns in _OF_RESULTS):
            if deal in self._seen:
                return
            self._seen.add(deal)
        self.deals.append(deal)


def numbered_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """The lines of a file of deals or of results, in whichever encoding it was saved."""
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
    return text.partition("#")[0].strip().rstrip(f"{SEPARATORS} ")


def _pieces(text: str) -> list[str]:
    """What could be the first card of a deck: the first word, and the first cell."""
    first_cell = re.split(f"[{SEPARATORS}]", text)[0]
    return [re.split(r"\s", first_cell)[0], first_cell]


def _is_title(line: str) -> bool:
    """A title has a word, lists no deck, and does not begin with a card, "Deal 42" or a number."""
    first_word, first_cell = _pieces(text := _bare(line))
    is_labelled = _LABEL.match(line.translate(_QUOTES).strip())
    begins_with_deal = is_numeric(first_cell) or is_card(first_word) or is_card(first_cell)
    cards = sum(map(is_card, re.split(rf"[\s{SEPARATORS}]", text)))
    may_be_deal = is_labelled or begins_with_deal or cards >= _SMALLEST_DECK
    return bool(_WORD.search(text)) and not may_be_deal and not _NO_VALUE.fullmatch(text)


def _header(line: str) -> tuple[list[str], str] | None:
    """The names and the separator of a header with a `deal` column; no separator if it is alone."""
    if _DEAL_COLUMN.fullmatch(_bare(line)):
        return ["deal"], ""
    is_comment = not _bare(line) and not re.match(f'"?#"? *[{SEPARATORS}]', line)
    if is_comment or not (found := header_in(line, lambda cells: "deal" in _names(cells))):
        return None
    return _names(found[0]), found[1]


def _names(cells: list[str]) -> list[str]:
    """The column that is called `deal` comes before any whose name is only like that."""
    names = [_bare(cell).casefold() for cell in cells]
    alike = [name for name in names if _DEAL_COLUMN.fullmatch(name)]
    if len(alike) == 1:
        names[names.index(alike[0])] = "deal"
    return names
