"""Pools: checked starts in the form that the kernels read.

A game in progress is packed as its position after the last irreversible move, and
its *trail*, the work-to-work actions since. That is all the history that the repeat rule needs.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from solitario_env.engine.packing import pack
from solitario_env.engine.position import DEAL
from solitario_env.game.game import Game, last_move
from solitario_env.game.moves import ACTIONS, is_rearrangement
from solitario_env.game.rules import Rules
from solitario_env.game.starts import Start, checked_start
from solitario_env.jit.arrays import Array, Record


class Pool(NamedTuple):
    """The starts that episodes are drawn from."""

    entries: Array  # (n,) int64: a deal's number, or ~i for `packed[i]`
    packed: Array  # (k,) of DEAL: the starts that have no number
    #: (k, width) uint8: the trail of each. Every trail ends in a 0, which is no rearrangement.
    trails: Array = np.zeros((0, 1), np.uint8)
    #: Whether an episode that is drawn from the pool gets its stock in a new order.
    shuffles: bool = False


NO_POOL = Pool(np.zeros(0, np.int64), np.zeros(0, DEAL))


def pool_of(
    starts: Iterable[Game | Start], rules: Rules, allow_repeats: bool, may_be_over: bool = False
) -> Pool:
    """Check and pack starts."""
    entries, trails = [], []
    packed: list[Record] = []
    for unchecked in starts:
        start = unchecked if isinstance(unchecked, Game) else checked_start(unchecked, rules)
        if isinstance(start, int):
            entries.append(start)
            continue
        game = Game(start, rules)
        if game.rules != rules:
            raise ValueError(f"the game has {game.rules}, not {rules}")
        if not may_be_over and (game.is_won or game.is_stuck):
            raise ValueError(f"this start is already {'won' if game.is_won else 'stuck'}")
        entries.append(~len(packed))
        trails.append([] if allow_repeats else _undo_trail(game))
        packed.append(pack(game.table, rules))
        if isinstance(start, Game) and last_move(game) is None and isinstance(game.start, int):
            packed[-1]["number"] = game.start
    return Pool(np.array(entries, np.int64), np.array(packed, DEAL), _padded(trails))


def pool_of_deals(deals: Array, trails: Array | None = None) -> Pool:
    """The pool of an array of `DEAL`, in its order."""
    trails = np.zeros((len(deals), 1), np.uint8) if trails is None else trails
    return Pool(~np.arange(len(deals)), np.ascontiguousarray(deals), trails)


def _undo_trail(game: Game) -> list[int]:
    trail = []
    while (move := last_move(game)) and is_rearrangement(move):
        trail.append(ACTIONS.index(game.undo()))
    return trail[::-1]


def _padded(trails: Sequence[list[int]]) -> Array:
    array = np.zeros((len(trails), max(map(len, trails), default=0) + 1), np.uint8)
    for row, trail in zip(array, trails, strict=True):
        row[: len(trail)] = trail
    return array
