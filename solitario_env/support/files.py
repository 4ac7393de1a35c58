"""Files: reading text as people, Windows and spreadsheets save it, and writing with no loss.

A crash, or a second command, never costs what a file held before.
"""

import csv
import errno
import glob
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

FilePath = str | os.PathLike[str]

_PATIENCE_SECONDS = 2

SEPARATORS = ",;\t"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def existing_path(name: FilePath) -> Path | None:
    """The file or folder of that name, with `~` expanded. `Path` would raise for a long text."""
    expanded = os.path.expanduser(name)  # noqa: PTH111
    return Path(expanded) if os.path.exists(expanded) else None  # noqa: PTH110


def check_writable(path: FilePath) -> None:
    """Raise an OSError that names the cause if no file can be written at `path`."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {target}: it is a folder")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {target}: it is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {target}: it is read-only")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"cannot write {target}: its folder is read-only")


@contextmanager
def sole_writer(path: FilePath, patience: float = 0) -> Iterator[None]:
    """Keep other commands from writing `path` meanwhile. The lock ends with its process.

    It waits for so many seconds of `patience` if another holds the lock.
    """
    import filelock

    check_writable(path)
    target = Path(path).resolve()
    lock_file = target.with_name(f".{target.name}.lock")
    lock = filelock.FileLock(lock_file, timeout=patience)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise BlockingIOError(
            f"another command is writing {path}: wait for it to end, or choose another name"
        ) from None
    try:
        remove_leftovers(target)
        yield
    finally:
        with suppress(OSError):  # On Windows it is the release that removes the file.
            lock_file.unlink()
        lock.release()


def remove_leftovers(path: Path) -> None:
    """Remove the scratch files that a kill left of `replacing(path)`. No other may be writing."""
    stem, suffix = map(glob.escape, (path.stem, path.suffix))
    for leftover in path.parent.glob(f"{stem}.new-{'[0-9a-f]' * 8}{suffix}"):
        leftover.unlink()


@contextmanager
def new_output(path: Path | None, overwrite: bool, *others: FilePath | None) -> Iterator[None]:
    """As `sole_writer`, for an optional output that is replaced only with `--overwrite`.

    It may be none of the `others` that the command reads or writes.
    """
    if path is None:
        yield
        return
    with sole_writer(path):
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists: choose another name, or give --overwrite")
        check_apart(path, *others)
        yield


def check_apart(output: FilePath, *others: FilePath | None) -> None:
    """Raise a ValueError if a command would write over another of its own files."""
    for other in filter(None, others):
        if Path(other).resolve() == Path(output).resolve():
            raise ValueError(f"{output} is named twice: writing it would replace the other file")


@contextmanager
def naming(path: FilePath, scratch: Path | None = None) -> Iterator[None]:
    """Make a failed write, as to a full disk, say which file it was for."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(scratch)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def replacing(path: FilePath, mode: str = "w") -> Iterator[IO[Any]]:
    """Give a new file to write, which takes the place of `path` only once it is whole.

    If only that last step fails, the whole file is kept, and the error says where.
    """
    check_writable(path)
    target = Path(path).resolve()
    ending = f"{os.urandom(4).hex()}{target.suffix}"
    scratch = target.with_name(f"{target.stem}.new-{ending}")
    try:
        as_text: Any = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
        with naming(path, scratch), scratch.open(mode, **as_text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise
    with suppress(OSError):  # There may be no old file, or no modes on this file system.
        shutil.copymode(target, scratch)
    try:
        replace_patiently(scratch, target)
    except OSError as error:
        with suppress(OSError):  # Under this name it is not taken for a leftover.
            scratch = scratch.rename(target.with_name(f"{target.stem}.kept-{ending}"))
        raise type(error)(
            f"cannot replace {path} ({error.strerror}): is it open in another program?"
            f" The new file is kept as {scratch}"
        ) from None


def replace_patiently(source: Path, target: Path) -> None:
    """Windows refuses to replace a file while a virus scanner or another command is reading it."""
    import tenacity

    patiently = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PermissionError),
        wait=tenacity.wait_exponential(0.01),
        stop=tenacity.stop_after_delay(_PATIENCE_SECONDS),
        reraise=True,
    )
    patiently(source.replace, target)


def write_json(path: FilePath, fields: dict[str, Any]) -> None:
    with replacing(path) as file:
        print(json.dumps(fields, indent=2), file=file)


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
