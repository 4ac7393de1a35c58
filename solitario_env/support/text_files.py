"""Reading text as people, Windows and spreadsheets save it."""

import csv
import errno
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from solitario_env.support.files import FilePath

SEPARATORS = ",;\t"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def encoding_of(head: bytes) -> str:
    """The encoding of a file that begins with `head`."""
    import chardet

    return chardet.detect(head, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def decoded(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


def opened_to_read(path: FilePath) -> BinaryIO:
    """Windows would call a folder a matter of permission."""
    if Path(path).is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    return Path(path).open("rb", buffering=1 << 16)


def header_in(line: str, is_header: Callable[[list[str]], bool]) -> tuple[list[str], str] | None:
    """The cells of a line that is a table's header, and the separator that makes it one."""
    for separator in SEPARATORS:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
        if is_header(cells):
            return cells, separator
    return None
