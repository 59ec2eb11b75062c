"""Triton code for predicting for sparse rows. At each split, a row's entries are searched."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.sparse.columns.kernel import find_entries, open_rows
from tritonboost_kernels.sparse.records import FloatTrees, SparseFloats
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(1, BLOCK_ROWS=32), config(4, BLOCK_ROWS=256)]


@triton.jit
def _walk(table, rows, forest, tree):
    """The tree's root, and the leaf of each of `rows` counted from it."""
    root, node = tl.load(forest.roots + tree), tl.zeros_like(rows[1])
    for _ in range(tl.load(forest.depth + tree)):
        node_ptr = forest.nodes + 4 * (root + node)
        column, threshold = tl.load(node_ptr + 1), tl.load(node_ptr + 2)
        entry, is_stored = find_entries(table.column, rows, column)
        stored, absent = tl.load(table.value + entry, is_stored), tl.load(table.absent + column)
        value = tl.where(is_stored, stored, absent)
        is_right = (value >= threshold.to(tl.float32, bitcast=True)).to(tl.int32)
        node = tl.load(node_ptr) + tl.where(value == value, is_right, tl.load(node_ptr + 3))
    return root, node


@tuned(_CONFIGS, restore_value=["margins_ptr"])
def _add_sparse_leaves_kernel(
    table, forest, margins_ptr, first_tree, stop_tree, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program walks a block of rows through all the trees of one output."""
    output, row = tl.program_id(1), tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    rows = open_rows(table.start, row, n_rows)
    margins_ptr += output.to(tl.int64) * n_rows + row
    margin = tl.load(margins_ptr, row < n_rows, 0.0)
    for tree in range(first_tree + output, stop_tree, tl.num_programs(1)):
        root, leaf = _walk(table, rows, forest, tree)
        margin += tl.load(forest.value + root + leaf).to(margin.dtype)
    tl.store(margins_ptr, margin, row < n_rows)


@tuned(_CONFIGS)
def _find_sparse_leaves_kernel(
    table, forest, leaves_ptr, first_tree, n_trees, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of rows in one tree."""
    index = tl.program_id(0) % n_trees
    row = tl.program_id(0) // n_trees * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    _, leaf = _walk(table, open_rows(table.start, row, n_rows), forest, first_tree + index)
    tl.store(leaves_ptr + row.to(tl.int64) * n_trees + index, leaf, row < n_rows)


def add_sparse_leaves(
    table: SparseFloats, forest: FloatTrees, trees: range, margins: torch.Tensor
) -> None:
    """Add each row's leaf values to its margins; see `reference.add_sparse_leaves`."""
    n_outputs, n_rows = margins.shape
    _add_sparse_leaves_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        table, forest, margins, trees.start, trees.stop, n_rows, size_class(margins.numel())
    )


def find_sparse_leaves(
    table: SparseFloats, forest: FloatTrees, trees: range, leaves: torch.Tensor
) -> None:
    """Find the leaf that each row reaches in each tree; see `reference.find_sparse_leaves`."""
    n_rows, n_trees = leaves.shape
    _find_sparse_leaves_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]) * n_trees,)](
        table, forest, leaves, trees.start, n_trees, n_rows, size_class(leaves.numel())
    )
