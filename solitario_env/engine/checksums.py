"""Checksums for the pickles of envs and `States`, since compiled code trusts its arrays."""

import hashlib
import pickle
from typing import Any

_PICKLE_FORMAT = 2


def sealed(**contents: Any) -> dict[str, Any]:
    """A state to pickle, with a checksum, for anything that compiled code will trust."""
    data = pickle.dumps(contents)
    return {"format": _PICKLE_FORMAT, "data": data, "checksum": hashlib.sha256(data).digest()}


def unsealed(state: dict[str, Any], what: str) -> dict[str, Any]:
    if state.get("format") != _PICKLE_FORMAT:
        raise ValueError(f"the pickled {what} is damaged, or of a newer release's format")
    data = state.get("data")
    if not isinstance(data, bytes) or hashlib.sha256(data).digest() != state.get("checksum"):
        raise damaged(what, "its checksum does not match")
    contents: dict[str, Any] = pickle.loads(data)
    return contents


def damaged(what: str, cause: str) -> ValueError:
    return ValueError(f"the pickled {what} is damaged: {cause}")
