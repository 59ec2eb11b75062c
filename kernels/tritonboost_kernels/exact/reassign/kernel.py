"""Triton code for moving rows from the nodes just split to their children."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import sends_missing_left, split_feature
from tritonboost_kernels.records import Level, Nodes
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@tuned(
    [config(4, BLOCK_ROWS=128), config(4, BLOCK_ROWS=512)],
    restore_value=["entries_ptr"],
    overlapped=True,
)
def _reassign_kernel(
    values_ptr, nodes, thresholds_ptr, n_new_splits_ptr, entries_ptr, level, n_rows, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, and reads one value for each.

    It lists the children in the same launch, since there are never more children than rows.
    """
    await_inputs()
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    entry = tl.load(entries_ptr + row, row < n_rows, 0)
    node = entry.to(tl.int32)
    left, split = tl.load(nodes.left + node), tl.load(nodes.split + node)
    moves = (row < n_rows) & (left > 0)
    value = tl.load(values_ptr + split_feature(split).to(tl.int64) * n_rows + row, moves, 0.0)
    is_left = value < tl.load(thresholds_ptr + node)
    is_left = tl.where(value == value, is_left, sends_missing_left(split))
    tl.store(entries_ptr + row, entry + (tl.where(is_left, left, left + 1) - node), moves)

    size = 2 * tl.load(n_new_splits_ptr)
    tl.store(level.size, size, tl.program_id(0) == 0)
    tl.store(level.node + row, 2 * tl.load(nodes.n_splits) + 1 - size + row, row < size)


def reassign_rows(
    values: torch.Tensor,
    nodes: Nodes,
    thresholds: torch.Tensor,
    n_new_splits: torch.Tensor,
    entries: torch.Tensor,
    level: Level,
) -> None:
    """Move each row of a split node to its child, and open the children; see the reference."""
    n_rows = values.shape[1]
    _reassign_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        values, nodes, thresholds, n_new_splits, entries, level, n_rows, size_class(n_rows)
    )
