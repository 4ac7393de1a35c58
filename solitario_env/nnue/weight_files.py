"""Weights as safetensors, with the agent's kind and its training settings in the header.

The header also holds a `checksum` of the tensors, and a hash of the `features` that they are for.
Files of release 0.1 have neither.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from solitario_env.support.version import __version__

#: A file has the lowest format that can hold it. Format 2 adds `options` for its player.
FORMAT = 2
Tensors = Mapping[str, NDArray[Any]]
_FLOATS = ("F16", "F32", "F64")
_KEPT_ROWS = ".kept_rows"


def weight_file(tensors: Tensors, header: Mapping[str, Any], sparse: bool = False) -> bytes:
    """The contents of a file with these weights. A `sparse` one leaves out rows of zeros."""
    header = {"format": 1, **header, "version": __version__, "checksum": _checksum(tensors)}
    stored = dict(tensors)
    for name, each in tensors.items():
        if sparse and each.ndim == 2:
            is_kept: Any = each.any(axis=1) | np.signbit(each).any(axis=1)
            stored |= {name: each[is_kept], name + _KEPT_ROWS: is_kept.astype(np.float16)}
    return save(stored, {"solitario": json.dumps(header)})


def read_header(path: Path) -> dict[str, Any]:
    with _opened(path) as file:
        return _header(file.metadata(), path)


def read_weights(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the header, or a ValueError that says what is wrong with the file."""
    with _opened(path) as file:
        header = _header(file.metadata(), path)
        names = list(file.keys())
        for name in names:
            if (kind := file.get_slice(name).get_dtype()) not in _FLOATS:
                raise ValueError(
                    f"cannot load {path}: its tensor {name!r} is {kind}, not F16, F32 or F64"
                )
        tensors = {name: file.get_tensor(name) for name in names}
    for name in [name for name in names if name + _KEPT_ROWS in tensors]:
        kept = tensors[name]
        is_kept = tensors.pop(name + _KEPT_ROWS) != 0
        tensors[name] = np.zeros((len(is_kept), *kept.shape[1:]), kept.dtype)
        tensors[name][is_kept] = kept
    if "checksum" in header and header["checksum"] != _checksum(tensors):
        raise ValueError(f"cannot load {path}: its weights are damaged: their checksum differs")
    return tensors, header


def check_features(path: Path, header: Mapping[str, Any], features: str) -> None:
    if header.get("features", features) != features:
        raise ValueError(f"{path} was trained on other features: upgrade solitario-env")


def checked_layer(tensors: Tensors, name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """A copy of one tensor that compiled code may read, or a ValueError."""
    if name not in tensors or tensors[name].shape != shape:
        raise ValueError(f"the network needs a layer {name!r} of shape {shape}")
    layer = np.array(tensors[name], np.float32)
    if not np.isfinite(layer).all():
        raise ValueError(f"the network's layer {name!r} has weights that are not finite")
    return layer


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    opened: Any = safe_open
    try:
        with opened(path, "numpy") as file:
            yield file
    except SafetensorError as error:
        raise ValueError(
            f"cannot load {path}: it is cut short or not safetensors: {error}"
        ) from None


def _header(metadata: Mapping[str, str] | None, path: Path) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads((metadata or {})["solitario"])
        is_newer = header["format"] > FORMAT
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"cannot load {path}: solitario-train did not write it") from None
    if is_newer:
        raise ValueError(f"{path} has the newer format {header['format']}: upgrade solitario-env")
    return header


def _checksum(tensors: Tensors) -> str:
    hashed = hashlib.sha256()
    for name in sorted(tensors):
        hashed.update(name.encode() + tensors[name].tobytes())
    return hashed.hexdigest()
