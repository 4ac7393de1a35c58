"""Numba decorators, with a cache that cannot go stale.

Numba checks only the file of the function that it caches, so a cached caller would keep the old
rules after another engine file changed. Here the cache's folder is named by a hash of the whole
engine and of the caller's package. It lies in the user's cache, so the install may be read-only.
"""

import functools
import hashlib
import inspect
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from solitario_env.engine.notices import compile_begins

F = TypeVar("F", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent
_njit: Any = numba.njit
_config: Any = numba.config
_event: Any = event
_plain: Any = numba.types.unliteral


class _CompileListener(_event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        compile_begins()

    def on_end(self, _: object) -> None:
        pass


_event.register("numba:compile", _CompileListener())


def _compiler(**options: bool) -> Callable[[F], F]:
    return cast("Callable[[F], F]", _njit(error_model="numpy", no_cfunc_wrapper=True, **options))


def _helper(function: F, **options: bool) -> F:
    compiled: Any = _compiler(no_cpython_wrapper=True, _nrt=False, **options)(function)
    # Numba would compile it anew for each constant argument. LLVM folds those in anyway.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(_plain, kinds)), named)
    return cast("F", compiled)


def inlined(function: F) -> F:
    """Compile a small function that only compiled code calls, and that allocates nothing."""
    return _helper(function, forceinline=True)


def called(function: F) -> F:
    """Compile a larger function that only compiled code calls, and that allocates nothing."""
    return _helper(function)


def kernel(function: F) -> F:
    """Compile and cache a function that Python calls. It allocates nothing and frees the GIL."""
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    users_folder = _config.CACHE_DIR
    _config.CACHE_DIR = str(folder or "")
    try:
        return _compiler(cache=folder is not None, nogil=True, _nrt=False)(function)
    finally:
        _config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder(package: Path) -> Path | None:
    digest = hashlib.sha256()
    for source in sorted({*_ENGINE.rglob("*.py"), *package.glob("*.py")}):
        digest.update(source.name.encode() + b"\0" + source.read_bytes())
    try:
        folder = _cache_root() / "solitario" / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None  # Nowhere to write: compile in each process.
    return folder


def _cache_root() -> Path:
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        if folder := os.environ.get(variable):
            return Path(folder)
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
