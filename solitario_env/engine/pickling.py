"""What a pickled env keeps: its arguments, and each episode's start, stream and moves.

Compiled code trusts its arrays, so none of its working memory is ever taken from a pickle.
`Batch` makes it anew, by playing the moves.
"""

import hashlib
import pickle
from typing import Any, NamedTuple

from solitario_env.jit.arrays import Array

FORMAT = 2


class SavedBatch(NamedTuple):
    """All that is needed to make a `Batch` anew."""

    arguments: dict[str, Any]  # those of `Batch`
    deals: Array  # (n,) of DEAL; with no cards if the row was never reset
    streams: Array  # (n,) int64
    steps: Array  # (n,) int64
    moves: list[bytes]  # the actions that each row has played


def sealed(contents: dict[str, Any]) -> dict[str, Any]:
    """A state to pickle, with a checksum, for anything that compiled code will trust."""
    data = pickle.dumps(contents)
    return {"format": FORMAT, "data": data, "checksum": hashlib.sha256(data).digest()}


def unsealed(state: dict[str, Any], what: str) -> dict[str, Any]:
    if state.get("format") != FORMAT:
        raise ValueError(f"the pickled {what} is damaged, or of a newer release's format")
    data = state.get("data")
    if not isinstance(data, bytes) or hashlib.sha256(data).digest() != state.get("checksum"):
        raise damaged(what, "its checksum does not match")
    contents: dict[str, Any] = pickle.loads(data)
    return contents


def saved_batch(state: dict[str, Any]) -> SavedBatch:
    """Read what this release or release 0.1 pickled, or raise a ValueError."""
    if "episodes" not in state:
        return SavedBatch(**unsealed(state, "env"))
    from solitario_env.migrations import batch_of_release_1

    try:
        return SavedBatch(*batch_of_release_1(state))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged("env", str(error)) from None


def damaged(what: str, cause: str) -> ValueError:
    return ValueError(f"the pickled {what} is damaged: {cause}")
