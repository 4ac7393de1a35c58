"""SB3 wants lists with an item for each env, which take longer to make than the step does."""

import functools
from typing import Any

import numpy as np

from solitario_env.engine.actions import ACTION_COUNT
from solitario_env.jit.arrays import Array
from solitario_env.support.recycler import Recycler

Info = dict[str, Any]
_NUMBERS = ("deal", "score", "is_success", "illegal")
_USUAL_INFO = dict.fromkeys(("action_mask", *_NUMBERS, "TimeLimit.truncated"), False)


def listed_masks(masks: Array) -> list[Array]:
    """`list(masks.copy())`. Making an array for each row is slow, so they are recycled."""
    whole, *rows = _recycler(len(masks), masks.dtype).take()
    whole[:] = masks
    return rows


@functools.lru_cache(maxsize=8)
def _recycler(size: int, kind: Any) -> Recycler:
    def whole_and_rows() -> tuple[Array, ...]:
        whole = np.empty((size, ACTION_COUNT), kind)
        return whole, *whole

    return Recycler(whole_and_rows)


def step_infos(columns: Info) -> list[Info]:
    """Each env's own info, from the infos of a vector env. Copying a dict beats building one."""
    masks, infos = listed_masks(columns["action_mask"]), []
    deals, scores = columns["deal"].tolist(), columns["score"].tolist()
    for mask, deal, score in zip(masks, deals, scores, strict=True):
        infos.append(info := _USUAL_INFO.copy())
        info["action_mask"], info["deal"], info["score"] = mask, deal, score
    for key in ("is_success", "illegal"):
        for row in columns[key].nonzero()[0].tolist():
            infos[row][key] = True
    return infos


def some_infos(columns: Info, rows: Array) -> list[Info]:
    """Those of a few envs, with only the env's own keys."""
    values = columns["action_mask"][rows], *(columns[key][rows].tolist() for key in _NUMBERS)
    return [
        {"action_mask": mask, "deal": deal, "score": score, "is_success": won, "illegal": illegal}
        for mask, deal, score, won, illegal in zip(*values, strict=True)
    ]
