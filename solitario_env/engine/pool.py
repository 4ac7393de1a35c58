"""Pools: checked starts in the form that the kernels read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from solitario_env.engine.packing import pack
from solitario_env.engine.state import DEAL
from solitario_env.game.game import Game
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start
from solitario_env.jit.arrays import Array, Record


class Pool(NamedTuple):
    entries: Array  # (n,) int64: a deal's number, or ~i for `packed[i]`
    packed: Array  # of DEAL: the starts that have no number


NO_POOL = Pool(np.zeros(0, np.int64), np.zeros(0, DEAL))


def pool_of(starts: Iterable[Start], rules: Rules) -> Pool:
    """Check and pack starts, refusing any that is already over."""
    entries = []
    packed: list[Record] = []
    for unchecked in starts:
        start = checked_start(unchecked, rules)
        if isinstance(start, int):
            entries.append(start)
            continue
        game = Game(start, rules)
        if game.is_won or game.is_stuck:
            raise ValueError(f"this start is already {'won' if game.is_won else 'stuck'}")
        entries.append(~len(packed))
        packed.append(pack(game.table, rules))
    return Pool(np.array(entries, np.int64), np.array(packed, DEAL))


def pool_of_deals(deals: Array) -> Pool:
    """The pool of an array of `DEAL`, in its order."""
    return Pool(~np.arange(len(deals)), deals)
