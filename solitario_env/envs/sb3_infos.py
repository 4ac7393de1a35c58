"""SB3 wants a mask and an info for each env at each step, which cost more than the step does.

Making an array for each row is the slowest part. So the rows are made once, as views of one array,
and that is filled again once nobody else holds any of them.
"""

import sys
from typing import Any

import numpy as np

from solitario_env.jit.arrays import Array

Info = dict[str, Any]

_NUMBERS = ("deal", "score", "is_success", "illegal")
_BLANK = {
    "deal": 0,
    "score": 0,
    "is_success": False,
    "illegal": False,
    "TimeLimit.truncated": False,
}
_KEPT = 3


class _SharedKeys:
    """The dicts of one class's objects share their keys (PEP 412), so a copy takes only values."""

    @classmethod
    def info(cls, items: Info) -> Info:
        owner = cls()
        for key, value in items.items():
            setattr(owner, key, value)
        return vars(owner)


class _Rows:
    """A mask and an info for each env, with the values that they last had."""

    def __init__(self, like: Array) -> None:
        self.whole = np.empty_like(like)
        self.masks = list(self.whole)
        self.infos = [_SharedKeys.info({"action_mask": mask} | _BLANK) for mask in self.masks]
        self.columns: dict[str, Any] = dict.fromkeys(_NUMBERS, 0)
        self._unused = self._references()

    def is_free(self) -> bool:
        return self._references() == self._unused

    def _references(self) -> int:
        """A view of a row refers to the whole array, so that counts too."""
        return sys.getrefcount(self.whole) + sum(map(sys.getrefcount, self.masks))


class Lists:
    """Turns the arrays of a vector env into lists. A copy of it begins anew."""

    def __init__(self) -> None:
        self._kept: dict[Any, list[_Rows]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Lists, ()

    def masks(self, masks: Array) -> list[Array]:
        return self._filled(masks).masks.copy()

    def infos(self, columns: Info) -> list[Info]:
        """Most values stay as they were, and copying a dict beats building one."""
        rows = self._filled(columns["action_mask"])
        infos = rows.infos
        for key, last in rows.columns.items():
            (changed,) = (columns[key] != last).nonzero()
            for row, value in zip(changed.tolist(), columns[key][changed].tolist(), strict=True):
                infos[row][key] = value
            rows.columns[key] = columns[key]
        return list(map(dict.copy, infos))

    def _filled(self, masks: Array) -> _Rows:
        """The oldest rows come first, since they are the likeliest to be free."""
        kept = self._kept.setdefault(masks.dtype, [])
        rows = next(filter(_Rows.is_free, kept), None) or _Rows(masks)
        kept[:] = [*(each for each in kept if each is not rows), rows][-_KEPT:]
        rows.whole[:] = masks
        return rows


def some_infos(columns: Info, rows: Array) -> list[Info]:
    """Those of a few envs, with only the env's own keys."""
    values = columns["action_mask"][rows], *(columns[key][rows].tolist() for key in _NUMBERS)
    return [
        {"action_mask": mask, "deal": deal, "score": score, "is_success": won, "illegal": illegal}
        for mask, deal, score, won, illegal in zip(*values, strict=True)
    ]


def as_reset_info(info: Info) -> Info:
    """Make a step's info into that of a new game. It is kept for long, so it gets its own mask."""
    del info["TimeLimit.truncated"]
    info["action_mask"] = info["action_mask"].copy()
    return info
