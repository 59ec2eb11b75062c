"""Triton code for finding the group of each row."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.ranking.groups import Groups
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def row_at(rows_ptr, position, inside):
    """The row at each position: the position itself if `rows_ptr` is None."""
    if rows_ptr is not None:
        position = tl.load(rows_ptr + position, inside, 0)
    return position


@tuned([config(4, BLOCK_ROWS=512), config(4, BLOCK_ROWS=128)])
def _group_ids_kernel(
    offsets_ptr, rows_ptr, ids_ptr, bias, n_groups, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of positions.

    Each position does a binary search of the offsets, so work is even whatever the groups' sizes.
    """
    position = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    group, n_left = tl.zeros_like(position), n_groups
    while n_left > 1:
        half = n_left // 2
        group += tl.where(tl.load(offsets_ptr + group + half) - bias <= position, half, 0)
        n_left -= half
    tl.store(ids_ptr + row_at(rows_ptr, position, position < n_rows), group, position < n_rows)


def fill_group_ids(groups: Groups, rows: torch.Tensor | None, ids: torch.Tensor) -> None:
    """Write the number of the group that each row belongs to; see `reference.fill_group_ids`."""
    _group_ids_kernel[lambda tile: (triton.cdiv(len(ids), tile["BLOCK_ROWS"]),)](
        groups.offsets, rows, ids, groups.bias, len(groups.sizes), len(ids), size_class(len(ids))
    )
