"""The sums of the network and of its gradient, compiled and cached."""

from solitario_env.jit import Array, kernel
from solitario_env.jit.bits import index
from solitario_env.jit.simd import add, loader, store_vector

_LANES = 32
_load = loader(_LANES)


@kernel
def add_bags(table: Array, indices: Array, offsets: Array, sums: Array) -> None:
    for bag in range(len(offsets)):
        end = offsets[bag + 1] if bag + 1 < len(offsets) else len(indices)
        for i in range(offsets[bag], end):
            row = indices[i]
            for column in range(table.shape[1]):
                sums[bag, column] += table[row, column]


@kernel
def add_product(x: Array, weight: Array, outputs: Array) -> None:
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            unit = x[i, j]
            if unit:
                for k in range(weight.shape[1]):
                    outputs[i, k] += unit * weight[j, k]


@kernel
def add_to_rows(table: Array, indices: Array, offsets: Array, of_bags: Array) -> None:
    """Both matrices are contiguous. Their rows are too short for LLVM's own vectorised loop."""
    width = table.shape[1]
    in_vectors = width - width % _LANES
    for bag in range(len(offsets)):
        end = offsets[bag + 1] if bag + 1 < len(offsets) else len(indices)
        for column in range(0, in_vectors, _LANES):
            added = _load(of_bags, bag * width + column)
            for i in range(offsets[bag], end):
                at = indices[index(i)] * width + column
                store_vector(table, at, add(_load(table, at), added))
        for column in range(in_vectors, width):
            for i in range(offsets[bag], end):
                table[indices[i], column] += of_bags[bag, column]
