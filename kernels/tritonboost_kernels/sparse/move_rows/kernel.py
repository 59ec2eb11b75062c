"""Triton code for moving the rows of a sparse table down a level.

Both kernels move only rows that are still in a split node, so tuning may repeat them.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.records import Nodes, Segments
from tritonboost_kernels.sparse.columns.kernel import (
    column_stride,
    count_parts,
    find_strays,
    load_column,
    load_strays,
)
from tritonboost_kernels.sparse.records import SparseColumns
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=1024)]


@tuned(_CONFIGS)
def _move_strays_kernel(
    table, nodes, parents, row_nodes_ptr, stride, n_rows, capacity, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a part of the strays of one split.

    It may read a row that another split's program is moving, but finds it foreign either way.
    """
    index, part, tree = tl.program_id(0), tl.program_id(1), tl.program_id(2).to(tl.int64)
    if index < tl.load(parents.size + tree):
        root = tree * capacity
        parent = tl.load(parents.node + root + index)
        split = tl.load(nodes.split + root + parent)
        column, absent_is_left = load_column(table, tree, stride, split)
        child = tl.load(nodes.left + root + parent) + absent_is_left.to(tl.int32)
        count, ring = find_strays(table, column, split, absent_is_left)
        for first in range(part * BLOCK_ROWS, count.to(tl.int32), tl.num_programs(1) * BLOCK_ROWS):
            stray = first + tl.arange(0, BLOCK_ROWS)
            node_ptr = (
                row_nodes_ptr + tree * n_rows + load_strays(table, ring, stray, stray < count)
            )
            tl.store(node_ptr, child, tl.load(node_ptr, stray < count, -1) == parent)


@tuned(_CONFIGS)
def _move_others_kernel(
    table, nodes, row_nodes_ptr, stride, n_rows, capacity, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of rows in one tree. They go the way of the absent values."""
    tree = tl.program_id(1).to(tl.int64)
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    row_nodes_ptr += tree * n_rows + row
    node = tree * capacity + tl.load(row_nodes_ptr, row < n_rows, 0)
    left = tl.load(nodes.left + node, row < n_rows, 0)
    _, absent_is_left = load_column(table, tree, stride, tl.load(nodes.split + node, left > 0, 0))
    tl.store(row_nodes_ptr, tl.where(absent_is_left, left, left + 1), left > 0)


def move_rows(
    table: SparseColumns,
    nodes: Nodes,
    parents: Segments,
    row_nodes: torch.Tensor,
    *,
    max_parents: int,
) -> None:
    """Move each row of a split node to its child; see `reference.move_rows`."""
    n_trees, n_rows = row_nodes.shape
    sizes = column_stride(table.columns), n_rows, nodes.left.shape[1], size_class(n_rows)
    _move_strays_kernel[max_parents, count_parts(n_rows), n_trees](
        table, nodes, parents, row_nodes, *sizes
    )
    _move_others_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_trees)](
        table, nodes, row_nodes, *sizes
    )
