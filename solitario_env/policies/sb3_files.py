"""Reading the files of stable-baselines3 without running code that they hold.

A model's zip has its weights, which torch reads safely, and its other fields, as JSON or as
pickles. We unpickle only the fields that we need, and let them name only what `safe_pickles.py`
lists.
"""

import base64
import io
import json
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file

from solitario_env.policies.policy import needs_trust
from solitario_env.policies.safe_pickles import SafeUnpickler
from solitario_env.runs.folders import MODELS
from solitario_env.support import pickling

#: The attributes of a model, by the names that SB3 gives them.
Fields = dict[str, Any]

#: The pickled fields that we read, in this order.
_NEEDED = (
    *("action_space", "observation_space", "policy_class", "policy_kwargs"),
    *("_last_obs", "_last_original_obs"),
)
#: In earlier versions, a file could run code in spite of `weights_only` (CVE-2025-32434 and
#: CVE-2026-24747).
_SAFE_TORCH = "2.10"


def read_model(path: Path, trust: bool) -> tuple[Fields, Any]:
    """A saved model's fields, less the pickled ones that we do not need, and its parameters."""
    if not trust and torch.__version__ < _SAFE_TORCH:
        raise ValueError(
            f"cannot load {path} safely with torch {torch.__version__}: install torch"
            f" {_SAFE_TORCH} or later"
        )
    _check_archive(path)
    try:
        fields = _fields_in(path, pickling.Unpickler if trust else SafeUnpickler)
        return fields, load_from_zip_file(path, load_data=False, device="cpu")[1]
    except PermissionError as error:
        raise needs_trust(path, f" ({error})") from None
    except OtherEnvError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except Exception as error:
        raise ValueError(f"cannot load {path} as an SB3 model: {error!r}") from error


class OtherEnvError(ValueError):
    """A model cannot be for any of our envs."""


def check_action_space(space: Any) -> None:
    if not isinstance(space, spaces.Discrete):
        raise OtherEnvError(
            f"this model is for another env than Solitario: its actions are {space}"
        )


def _fields_in(path: Path, unpickler: Any) -> Fields:
    with zipfile.ZipFile(path) as archive:
        stored = json.loads(archive.read("data"))
    pickled = {
        name: base64.b64decode(value[":serialized:"])
        for name, value in stored.items()
        if isinstance(value, dict) and ":serialized:" in value
    }
    fields = {name: value for name, value in stored.items() if name not in pickled}
    for name in _NEEDED:
        if name in pickled:
            fields[name] = unpickler(io.BytesIO(pickled[name])).load()
        if name == "action_space":  # No trust would help a model of another env.
            check_action_space(fields[name])
    return fields


def _check_archive(path: Path) -> None:
    """Name the cause if a file is not the zip that SB3 writes."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [PurePosixPath(name) for name in archive.namelist()]
    except zipfile.BadZipFile:
        raise ValueError(f"cannot load {path}: it is not a zip file, or it is cut short") from None
    if PurePosixPath("data") in members:
        return
    if any(member.name in MODELS for member in members):
        cause = "it is a zipped run folder. Unzip it, and give that folder"
    elif weights := [member for member in members if member.name == "policy.pth"]:
        cause = (
            f"it was unpacked and zipped again, as macOS does, so its files are inside the folder"
            f" {weights[0].parent}. Use the original, or zip the files without their folder"
        )
    else:
        cause = "it is a zip file, but holds no model of stable-baselines3"
    raise ValueError(f"cannot load {path}: {cause}")
