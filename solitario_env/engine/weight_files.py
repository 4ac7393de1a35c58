"""Weights as safetensors, with the agent's kind and its training settings in the header."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

FORMAT = 1
#: The one shipped value network, with which `expert` plays and by which the solver is guided.
VALUE_WEIGHTS = Path(__file__).parent / "value" / "value.safetensors"
Tensors = Mapping[str, NDArray[Any]]


def write_weights(path: Path, tensors: Tensors, header: Mapping[str, Any]) -> None:
    path.write_bytes(save(dict(tensors), {"solitario": json.dumps({"format": FORMAT, **header})}))


def read_weights(path: Path) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the header, or a ValueError that says what is wrong with the file."""
    try:
        opened: Any = safe_open
        with opened(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["solitario"])
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        is_newer = header["format"] > FORMAT
    except SafetensorError as error:
        raise ValueError(
            f"cannot load {path}: it is cut short or not safetensors: {error}"
        ) from None
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"cannot load {path}: solitario-train did not write it") from None
    if is_newer:
        raise ValueError(f"{path} has the newer format {header['format']}: upgrade solitario-env")
    return tensors, header


def checked_layer(tensors: Tensors, name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """A copy of one tensor that compiled code may read, or a ValueError."""
    if name not in tensors or tensors[name].shape != shape:
        raise ValueError(f"the network needs a layer {name!r} of shape {shape}")
    layer = np.array(tensors[name], np.float32)
    if not np.isfinite(layer).all():
        raise ValueError(f"the network's layer {name!r} has weights that are not finite")
    return layer
