"""What makes the network fast on a CPU: one thread, and an embedding bag of our own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from solitario_agents.ppo.kernels import add_to_rows


@contextmanager
def one_thread() -> Iterator[None]:
    """Its operations are too small to gain from threads, which wait for one another at each.

    With one core busy elsewhere, all of them would stand still.
    """
    before = torch.get_num_threads()
    if before == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def embedding_bag(table: Tensor, indices: Tensor, offsets: Tensor) -> Any:
    """For each bag of indices, the sum of those rows of the table. It exports to ONNX."""
    if torch.onnx.is_in_onnx_export():  # ONNX has no embedding bag.
        starts = offsets.new_zeros(indices.shape[0] + 1).index_add(
            0, offsets, torch.ones_like(offsets)
        )
        bags, rows = starts.cumsum(0)[:-1] - 1, table[indices]
        sums = rows.new_zeros(offsets.shape[0], rows.shape[1])
        return sums.scatter_add(0, bags[:, None].expand_as(rows), rows)
    if table.is_cpu and table.dtype == torch.float32:
        return _CpuEmbeddingBag.apply(table, indices, offsets)  # type: ignore[no-untyped-call]
    return functional.embedding_bag(indices, table, offsets, mode="sum")


class _CpuEmbeddingBag(torch.autograd.Function):
    """torch's own gradient sorts the indices, which takes longer than all the rest of a step."""

    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
        context.save_for_backward(indices, offsets)
        context.shape = table.shape
        return functional.embedding_bag(indices, table.detach(), offsets, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        of_table = gradients[0].new_zeros(context.shape)
        arrays = (each.contiguous().numpy() for each in (*context.saved_tensors, gradients[0]))
        add_to_rows(of_table.numpy(), *arrays)
        return of_table, None, None
