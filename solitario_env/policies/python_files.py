"""Importing agents from Python files, whose own helper modules may have the same names."""

import hashlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

#: The folder of the latest file, with the modules that had been imported before it.
_latest: dict[Path, set[str]] = {}


def import_file(path: Path) -> Any:
    """The module in a file. It runs once, and again only if the file has changed."""
    path = path.resolve()
    name = f"agent_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]}"
    _import_from(path.parent)
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_from(folder: Path) -> None:
    """Look there first, and forget what was imported from the last such folder."""
    for earlier, known in _latest.items():
        sys.path[:] = [each for each in sys.path if each != f"{earlier}/"]
        for name in list(sys.modules):
            package, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
            if package not in known and str(file).startswith(str(earlier / package)):
                del sys.modules[name]
    _latest.clear()
    _latest[folder] = set(sys.modules)
    sys.path.insert(0, f"{folder}/")  # The slash tells it from an entry of the user's own.
