"""A binary heap of nodes that gives the highest value first. The caller keeps count of its size."""

from solitario_env.jit import Array, inlined, record_type
from solitario_env.jit.bits import index

QUEUED = record_type(value="f4", node="i4")


@inlined
def _copy(heap: Array, source: int, destination: int) -> None:
    # Numba would copy a whole record byte by byte.
    entry, place = heap[index(source)], heap[index(destination)]
    place.value, place.node = entry.value, entry.node


@inlined
def push(heap: Array, size: int, value: float, node: int) -> None:
    while size and heap[index(size - 1) >> 1].value < value:
        _copy(heap, (size - 1) >> 1, size)
        size = (size - 1) >> 1
    heap[index(size)].value, heap[index(size)].node = value, node


@inlined
def pop(heap: Array, size: int) -> int:
    best: int = heap[0].node
    last = index(size - 1)
    hole = 0
    while 2 * hole + 1 < last:
        child = index(2 * hole + 1)
        child += child + 1 < last and heap[index(child + 1)].value > heap[child].value
        if heap[index(child)].value <= heap[last].value:
            break
        _copy(heap, child, hole)
        hole = child
    _copy(heap, last, hole)
    return best
