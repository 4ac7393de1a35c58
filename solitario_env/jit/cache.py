"""A cache of machine code that cannot go stale, and that does not trust what it reads.

Numba's own cache checks only the file of the function that it holds, so a kernel would keep the
old rules after another file changed. Here a kernel's key is its `fingerprint`, which covers all
that it uses. The files are in the user's cache folder, so the install may be read-only.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from solitario_env.support.files import replacing

_CHECKSUM_SIZE = hashlib.sha256().digest_size
_VERSIONS = f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}"


def cache_folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "solitario")
    return platformdirs.user_cache_path("solitario", appauthor=False)


class KernelCache:
    """One file for each form of a kernel. A file that is missing or damaged is compiled again."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self._kernel, self._name = kernel, f"{kernel.__module__}.{kernel.__name__}"

    @functools.cached_property
    def _fingerprint(self) -> str:
        """Taken at the first call, when all that the kernel names has been defined."""
        return fingerprint(self._kernel)

    def read(self, key: str) -> bytes | None:
        try:
            stored = self._path(key).read_bytes()
        except (OSError, RuntimeError):
            return None
        checksum, code = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        return code if hashlib.sha256(code).digest() == checksum else None

    def write(self, key: str, code: bytes) -> None:
        # With a full disk, or no home folder, each process compiles for itself.
        with contextlib.suppress(OSError, RuntimeError):
            path = self._path(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, "wb") as file:
                file.write(hashlib.sha256(code).digest() + code)

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256(f"{self._fingerprint} {_VERSIONS} {key}".encode()).hexdigest()
        return cache_folder() / f"{self._name}-{digest[:20]}.bin"


# This folder adds types and instructions to Numba, which kernels use without naming them.
_COMPILER = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]


def fingerprint(kernel: object) -> str:
    """A hash of all that a kernel's machine code depends on, and of nothing else.

    Numba compiles a function from its bytecode, with the values of the global names that it uses.
    So the hash follows those names from function to function. A comment or a docstring changes
    nothing, and neither does any code that the kernel does not reach.
    """
    hashed = hashlib.sha256(b"".join(_COMPILER))
    for part in _parts(kernel, set()):
        hashed.update(repr(part).encode())
    return hashed.hexdigest()


def _parts(value: Any, seen: set[Any]) -> Iterator[object]:
    """What describes a value. `seen` has the functions and the classes that are described."""
    if isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | list):
        yield getattr(value, "_fields", len(value))
        for item in value:
            yield from _parts(item, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif not isinstance(value := inspect.unwrap(value), FunctionType | type):
        yield value
    else:
        yield value.__module__, value.__qualname__
        if value.__module__.startswith("solitario_") and value not in seen:
            seen.add(value)
            # A named tuple's annotations are its fields, and a function's lead to such tuples.
            yield from _parts(list(value.__annotations__.items()), seen)
            if isinstance(value, FunctionType):
                yield from _parts(_used_by(value), seen)


def _used_by(function: FunctionType) -> list[object]:
    """Its bytecode and its constants, and the values of the names that it uses."""
    used: list[object] = [function.__defaults__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    codes = [function.__code__]
    for code in codes:  # Those of its inner functions are added on the way.
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
        used += [code.co_code, code.co_names]
        used += [None if each is function.__doc__ else each for each in constants]
        for value in (function.__globals__.get(name) for name in code.co_names):
            is_ours = isinstance(value, ModuleType) and value.__name__.startswith("solitario_")
            used += [vars(value).get(name) for name in code.co_names] if is_ours else [value]
    return used
