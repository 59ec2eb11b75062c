"""Numba code for predicting for sparse rows.

A row's entries are written over a copy of the absent values, so that no split has to search.
"""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import compiled, inlined
from tritonboost_kernels.sparse.records import FloatTrees, SparseFloats

_NO_MARGINS, _NO_LEAVES = np.zeros((0, 0)), np.zeros((0, 0), np.int32)


@inlined
def _find_leaf(nodes, root, depth, values):
    """No step branches, so the processor walks several trees at a time."""
    leaf = uint32(0)
    for _ in range(depth):
        node = root + leaf
        value, threshold = values[uint32(nodes[node, 1])], np.int32(nodes[node, 2]).view(np.float32)
        leaf = uint32(nodes[node, 0] + ((value >= threshold) | (value != value) & nodes[node, 3]))
    return leaf


@compiled
def _predict(start, column, stored, absent, roots, depth, nodes, value, first, stop, sums, leaves):
    """Fills `sums` or `leaves`, whichever has rows."""
    values, totals = absent.copy(), np.empty(len(sums), sums.dtype)
    for row in range(len(start) - 1):
        for entry in range(start[row], start[row + 1]):
            values[uint32(column[entry])] = stored[entry]
        for output in range(len(sums)):
            for tree in range(uint64(first + output), uint64(stop), uint64(len(sums))):
                root = uint64(roots[tree])
                totals[output] = value[root + _find_leaf(nodes, root, depth[tree], values)]
                sums[output, row] += totals[output]  # rounded to the type of `sums` first
        for tree in range(first, stop if len(leaves) else first):
            leaves[row, tree - first] = _find_leaf(nodes, uint64(roots[tree]), depth[tree], values)
        for entry in range(start[row], start[row + 1]):
            values[uint32(column[entry])] = absent[uint32(column[entry])]


def add_sparse_leaves(
    table: SparseFloats, forest: FloatTrees, trees: range, margins: np.ndarray
) -> None:
    """Add each row's leaf values to its margins; see the reference."""
    _predict(*map(read_only, (*table, *forest)), trees.start, trees.stop, margins, _NO_LEAVES)


def find_sparse_leaves(
    table: SparseFloats, forest: FloatTrees, trees: range, leaves: np.ndarray
) -> None:
    """Find the leaf that each row reaches in each tree; see the reference."""
    _predict(*map(read_only, (*table, *forest)), trees.start, trees.stop, _NO_MARGINS, leaves)
