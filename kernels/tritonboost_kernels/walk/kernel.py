import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import goes_left, split_feature
from tritonboost_kernels.records import Bins, Nodes
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned(
    [config(4, BLOCK_ROWS=128), config(4, BLOCK_ROWS=512)],
    restore_value=["margins_ptr"],
)
def _walk_kernel(
    by_column_ptr, nodes, values_ptr, margins_ptr, depth, n_rows, capacity, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and tree. Rows that reach a leaf early wait there."""
    tree = tl.program_id(1).to(tl.int64)
    lefts_ptr, splits_ptr = nodes.left + tree * capacity, nodes.split + tree * capacity
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    margins_ptr += tree * n_rows + row
    margin = tl.load(margins_ptr, inside)
    node = tl.zeros([BLOCK_ROWS], tl.int32)
    for _ in range(depth):
        left, split = tl.load(lefts_ptr + node), tl.load(splits_ptr + node)
        cell = by_column_ptr + row + split_feature(split).to(tl.int64) * n_rows
        is_left = goes_left(tl.load(cell, inside & (left > 0), 0), split)
        node = tl.where(left > 0, tl.where(is_left, left, left + 1), node)
    tl.store(margins_ptr, margin + tl.load(values_ptr + tree * capacity + node), inside)


def walk_trees(
    bins: Bins, nodes: Nodes, values: torch.Tensor, depth: int, margins: torch.Tensor
) -> None:
    n_trees, n_rows = margins.shape
    _walk_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        bins.by_column, nodes, values, margins, depth, n_rows, nodes.left.shape[1],
        size_class(n_trees * n_rows),
    )  # fmt: skip
