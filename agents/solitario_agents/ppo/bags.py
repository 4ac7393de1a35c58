"""Bags: lists of rows to add up. The network reads its facts, and pools its moves, as bags."""

from typing import NamedTuple

import numpy as np

from solitario_env.engine.bits import index
from solitario_env.engine.compiling import kernel
from solitario_env.engine.float_lanes import add, loader, put
from solitario_env.engine.layout import Array

_BLOCK = 32
_block = loader(_BLOCK)


class Bags(NamedTuple):
    """Bag `i` holds `rows[starts[i] : starts[i + 1]]`."""

    rows: Array
    starts: Array

    def sums(self, table: Array) -> Array:
        """For each bag, the sum of its rows of a float32 table."""
        sums = np.zeros((len(self.starts) - 1, table.shape[1]), np.float32)
        _add_rows(self.rows, self.starts, table.shape[1], table.ravel(), sums.ravel())
        return sums

    def gradient(self, of_sums: Array, height: int) -> Array:
        """The gradient of a table of that height, given the gradient of its `sums`."""
        table = np.zeros((height, of_sums.shape[1]), np.float32)
        _add_to_rows(self.rows, self.starts, table.shape[1], table.ravel(), of_sums.ravel())
        return table


@kernel
def _add_rows(rows: Array, starts: Array, width: int, table: Array, sums: Array) -> None:
    for bag in range(len(starts) - 1):
        members = rows[starts[bag] : starts[bag + 1]]
        for column in range(0, width - _BLOCK + 1, _BLOCK):
            total = _block(sums, bag * width + column)
            for i in range(len(members)):
                total = add(total, _block(table, members[i] * width + column))
            put(sums, bag * width + column, total)
        for column in range(width - width % _BLOCK, width):
            for i in range(len(members)):
                sums[index(bag * width + column)] += table[index(members[i] * width + column)]


@kernel
def _add_to_rows(rows: Array, starts: Array, width: int, table: Array, sums: Array) -> None:
    for bag in range(len(starts) - 1):
        for i in range(starts[bag], starts[bag + 1]):
            at, own = rows[index(i)] * width, bag * width
            for column in range(0, width - _BLOCK + 1, _BLOCK):
                total = add(_block(table, at + column), _block(sums, own + column))
                put(table, at + column, total)
            for column in range(width - width % _BLOCK, width):
                table[index(at + column)] += sums[index(own + column)]
