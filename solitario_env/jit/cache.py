"""A cache of machine code that cannot go stale, and that does not trust what it reads.

Numba's own cache checks only the file of the function that it holds, so a kernel would keep the
old rules after another file changed. Here a kernel's key is its `fingerprint`, which covers all
that it uses. The files are in the user's cache folder, so the install may be read-only.
"""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from solitario_env.jit.fingerprints import fingerprint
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
            with replacing(path) as scratch:
                scratch.write_bytes(hashlib.sha256(code).digest() + code)

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256(f"{self._fingerprint} {_VERSIONS} {key}".encode()).hexdigest()
        return cache_folder() / f"{self._name}-{digest[:20]}.bin"
