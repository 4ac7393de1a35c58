"""What a pickled env keeps: its arguments, and each episode's start, stream and moves.

Compiled code trusts its arrays, so none of its working memory is ever taken from a pickle.
`Batch` makes it anew, by playing the moves.
"""

import hashlib
import pickle
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.packing import pack, unpack
from solitario_env.engine.pool import pool_of_deals
from solitario_env.engine.position import DEAL
from solitario_env.game.rules import Rules
from solitario_env.game.variant import VIEWS
from solitario_env.jit.arrays import Array

FORMAT = 2


class SavedBatch(NamedTuple):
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
    try:
        return _from_format_1(state)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged("env", str(error)) from None


def damaged(what: str, cause: str) -> ValueError:
    return ValueError(f"the pickled {what} is damaged: {cause}")


def _from_format_1(state: dict[str, Any]) -> SavedBatch:
    """Release 0.1 pickled all of its memory, with no checksum."""
    episodes, settings, pool = state["episodes"], state["_settings"][0], state["_pool"]
    rules = Rules(state["rules"].ranks, state["rules"].work_piles)
    entries = np.array(pool.entries, np.int64).ravel()
    if (entries < -len(pool.packed)).any():
        raise ValueError("its pool lacks a deal")
    arguments = {
        "size": len(episodes),
        "rules": rules,
        "view": VIEWS[settings["view_kind"]],
        "allow_repeats": bool(settings["allow_repeats"]),
        "reward": "win" if settings["win_reward"] else "cards",
        "pool": pool_of_deals(_repacked(pool.packed, rules))._replace(entries=entries),
        "step_limit": int(settings["step_limit"]),
        "threads": state["crew"].size,
    }
    deals, begun = np.zeros(len(episodes), DEAL), episodes["deal"]["deck"] != 0
    deals[begun] = _repacked(episodes["deal"][begun], rules)
    logs = zip(state["_logs"], episodes["moves"], strict=True)
    moves = [log[:length].tobytes() for log, length in logs]
    return SavedBatch(arguments, deals, episodes["stream"], episodes["steps"], moves)


def _repacked(deals: Array, rules: Rules) -> Array:
    """The same deals, once `pack` has checked that each is a position of these rules."""
    checked = np.array([pack(unpack(deal), rules) for deal in deals], DEAL)
    checked["number"] = deals["number"]
    return checked
