"""Telling whether another machine runs the same code. Version numbers miss an edited checkout."""

import functools
import hashlib
from importlib.resources import files
from pathlib import Path

_PACKAGES = ("solitario_env", "solitario_agents")
_TEXT, _BINARY = (".py", ".txt"), (".safetensors",)


@functools.cache
def code_digest() -> str:
    """A hash of the sources, weights and verdicts of this install."""
    hashed = hashlib.sha256()
    for package in _PACKAGES:
        root = Path(str(files(package)))
        for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*")):
            if name.endswith(_TEXT + _BINARY) and not any(p[0] == "." for p in name.split("/")):
                data = (root / name).read_bytes()
                # Git for Windows checks text out with other line ends.
                hashed.update(data.replace(b"\r\n", b"\n") if name.endswith(_TEXT) else data)
    return hashed.hexdigest()


def check_same_code(who: str, theirs: object, ours: str) -> None:
    if theirs != ours:
        raise RuntimeError(
            f"{who} does not run the same solitario-env as this machine:"
            " install the same code on every worker, and start them again"
        )
