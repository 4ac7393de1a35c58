"""An embedding bag that trains fast on a CPU, and exports to ONNX."""

from typing import Any

import numba
import torch
from torch import Tensor
from torch.nn import functional


def embedding_bag(table: Tensor, indices: Tensor, offsets: Tensor) -> Any:
    """For each bag of indices, the sum of those rows of the table."""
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
        of_table = torch.zeros(context.shape)
        arrays = (each.contiguous().numpy() for each in (*context.saved_tensors, gradients[0]))
        _add_to_rows(of_table.numpy(), *arrays)
        return of_table, None, None


@numba.njit(nogil=True)
def _add_to_rows(table: Any, indices: Any, offsets: Any, of_bags: Any) -> None:
    for bag in range(len(offsets)):
        end = offsets[bag + 1] if bag + 1 < len(offsets) else len(indices)
        for row in indices[offsets[bag] : end]:
            for column in range(table.shape[1]):
                table[row, column] += of_bags[bag, column]
