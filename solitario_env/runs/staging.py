"""Replacing several files of a folder, so that a kill never leaves a mix of old and new ones.

The new files are written into a hidden folder, and one rename of that folder commits them. Then
they are moved into place. If a kill comes between those moves, the next reader or writer finishes
them. Each hidden folder has a name of its own, so a move that is repeated finds nothing to move.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from solitario_env.support.files import check_writable, naming, replace_patiently

_UNFINISHED, _COMMITTED = ".saving-", ".saved-"


def replace_together(folder: Path, files: Mapping[str, bytes], removed: Iterable[str]) -> None:
    """Write these files and remove those: all of it, or nothing. They arrive in their order."""
    finish_replacing(folder)
    name = os.urandom(4).hex()
    staged = folder / f"{_UNFINISHED}{name}"
    try:
        _stage(folder, staged, files, removed)
        replace_patiently(staged, folder / f"{_COMMITTED}{name}")
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Move any files that were committed into place. A reader may do this beside the writer."""
    for staged in list(folder.glob(f"{_COMMITTED}*")):
        for name in _names_in(staged / "removed"):
            _move(folder / name, staged / "removed" / name)
        for numbered in _names_in(staged / "new"):
            _move(staged / "new" / numbered, folder / numbered.partition("-")[2])
        shutil.rmtree(staged, ignore_errors=True)


def remove_uncommitted(folder: Path) -> None:
    """Remove what a kill left before its commit. Only the folder's writer may do this."""
    for staged in folder.glob(f"{_UNFINISHED}*"):
        shutil.rmtree(staged)


def _stage(folder: Path, staged: Path, files: Mapping[str, bytes], removed: Iterable[str]) -> None:
    (staged / "new").mkdir(parents=True)
    (staged / "removed").mkdir()
    for name in removed:
        (staged / "removed" / name).touch()
    for number, (name, contents) in enumerate(files.items()):
        check_writable(folder / name)
        path = staged / "new" / f"{number:06}-{name}"
        with naming(folder / name, path), path.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # There may be no old file, or no modes on this file system.
            shutil.copymode(folder / name, path)


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir())
    except FileNotFoundError:  # Another process has finished the moves.
        return []


def _move(source: Path, target: Path) -> None:
    with suppress(FileNotFoundError):  # It has been moved already.
        replace_patiently(source, target)
