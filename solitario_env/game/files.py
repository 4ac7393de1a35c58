"""Reading text as people save it, and writing files so that a crash loses nothing."""

import codecs
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]


def encoding_of(head: bytes) -> str:
    """The encoding of a file that begins with `head`: UTF-16, UTF-8 or Windows-1252."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in head[:2]:
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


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


def check_new(path: FilePath, overwrite: bool) -> None:
    """As `check_writable`, for a command that replaces a file only with `--overwrite`."""
    check_writable(path)
    if Path(path).exists() and not overwrite:
        raise FileExistsError(f"{path} exists: choose another name, or give --overwrite")


def check_apart(output: FilePath, *others: FilePath | None) -> None:
    """Raise a ValueError if a command would write over another of its own files."""
    for other in filter(None, others):
        if Path(other).resolve() == Path(output).resolve():
            raise ValueError(f"{output} is named twice: writing it would replace the other file")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a scratch path to write, which takes the place of `path` only once it is whole."""
    check_writable(path)
    target = Path(path).resolve()
    scratch = target.with_name(f".{target.stem}.{os.urandom(4).hex()}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
