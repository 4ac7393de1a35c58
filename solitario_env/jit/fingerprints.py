"""A hash of all that a kernel's machine code depends on, and of nothing else.

Numba compiles a function from its bytecode, with the values of the global names that it uses. So
the hash follows those names from function to function. A comment or a docstring changes nothing,
and neither does any code that the kernel does not reach.
"""

import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# This folder adds types and instructions to Numba, which kernels use without naming them.
_COMPILER = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]


def fingerprint(kernel: object) -> str:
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
