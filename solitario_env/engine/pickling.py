"""What a pickled env keeps: its arguments, and each episode's start, stream and moves.

Compiled code trusts its arrays, so none of its working memory is ever taken from a pickle.
`Batch` makes it anew, by playing the moves.
"""

import hashlib
import pickle
from typing import Any, NamedTuple

import numpy as np

from solitario_env.engine.observation.fields import VIEWS
from solitario_env.engine.packing import pack, unpack
from solitario_env.engine.pool import Pool
from solitario_env.engine.state import DEAL
from solitario_env.game.rules import Rules
from solitario_env.jit.arrays import Array

FORMAT = 2


class SavedBatch(NamedTuple):
    arguments: dict[str, Any]  # those of `Batch`
    deals: Array  # (n,) of DEAL; with no cards if the row was never reset
    streams: Array  # (n,) int64
    steps: Array  # (n,) int64
    moves: list[bytes]  # the actions that each row has played


def to_state(saved: SavedBatch) -> dict[str, Any]:
    data = pickle.dumps(saved._asdict())
    return {"format": FORMAT, "data": data, "checksum": hashlib.sha256(data).digest()}


def from_state(state: dict[str, Any]) -> SavedBatch:
    """Read what `to_state` or release 0.1 wrote, or raise a ValueError."""
    try:
        if "episodes" in state:
            return _from_format_1(state)
        if state["format"] != FORMAT:
            raise ValueError(f"its format is {state['format']}, which may need a newer release")
        if hashlib.sha256(state["data"]).digest() != state["checksum"]:
            raise ValueError("its checksum does not match")
        return SavedBatch(**pickle.loads(state["data"]))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(str(error)) from None


def damaged(cause: str) -> ValueError:
    return ValueError(f"the pickled env is damaged: {cause}")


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
        "pool": Pool(entries, _repacked(pool.packed, rules)),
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
