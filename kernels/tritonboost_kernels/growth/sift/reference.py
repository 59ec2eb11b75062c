"""NumPy reference for moving rows down a level while they stay in place."""

import numpy as np

from tritonboost_kernels.common.routing.reference import goes_left, is_smaller_sibling, split_column
from tritonboost_kernels.records import N_BINS, Bins, Gradients, Nodes, Segments

_ROWS_AT_ONCE = 1 << 15  # keeps the temporaries in the processor's cache


def sift_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    gradients: Gradients,
    row_nodes: np.ndarray,
    child_sizes: np.ndarray,
    *,
    depth: int,
) -> None:
    """Move rows to their child nodes, and list those of the lighter children.

    A partition copies every entry, though only one of two siblings is read again before the next.
    Here just the rows of the *lighter* child, whose hessian is less, get entries: at the start of
    its parent's range and in any order. Rows whose pair is 0 add nothing to a histogram, and get
    none.

    - `bins`, `nodes`: the table, and the splits to apply to it.
    - `to_partition`: the nodes just split.
    - `gradients`: `pairs` is read, and `entries` written.
    - `row_nodes`: uint8 (trees, rows), each row's node, updated in place.
    - `child_sizes`: int32 (trees, capacity, 2). The number of each segment's new entries is added
      to the first of its two.
    - `depth`: at 0 all rows start from the root, whatever `row_nodes` holds.
    """
    assert gradients.pairs is not None
    for tree, size in enumerate(to_partition.size):
        if depth == 0:
            row_nodes[tree] = 0
        parents = to_partition.node[tree, :size]
        _descend(bins, nodes, tree, parents, row_nodes[tree])

        children = nodes.left[tree, parents, None] + np.arange(2)
        is_listed = np.zeros(nodes.left.shape[1], bool)
        is_listed[children] = is_smaller_sibling(nodes.sums[tree, children, 1])
        rows = np.flatnonzero(is_listed.take(row_nodes[tree]) & (gradients.pairs[tree] != 0))
        listed = row_nodes[tree].take(rows)
        rows = rows.take(np.argsort(listed, kind="stable"))
        entries = gradients.pairs[tree].take(rows).astype(np.int64) << 32 | rows
        counts = np.bincount(listed, minlength=len(is_listed))[is_listed]
        child_sizes[tree, :size, 0] += counts
        for start, count, stop in zip(
            to_partition.start[tree], counts, np.cumsum(counts), strict=False
        ):
            gradients.entries[tree, start : start + count] = entries[stop - count : stop]


def _descend(
    bins: Bins, nodes: Nodes, tree: int, parents: np.ndarray, row_nodes: np.ndarray
) -> None:
    n_rows, width = bins.by_row.shape
    n_nodes, split = 2 * nodes.n_splits[tree] + 1, nodes.split[tree, parents]
    # Where each bin leads from each node.
    child = np.repeat(np.arange(n_nodes, dtype=np.uint8), N_BINS).reshape(n_nodes, N_BINS)
    child[parents] = nodes.left[tree, parents, None] + ~goes_left(np.arange(N_BINS), split[:, None])
    column = np.zeros(n_nodes, np.intp)
    column[parents] = split_column(bins, tree, split)
    row_starts = np.arange(min(n_rows, _ROWS_AT_ONCE)) * width
    for first in range(0, n_rows, _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        node = row_nodes[rows].astype(np.intp)
        row_bin = bins.by_row[rows].take(row_starts[: len(node)] + column.take(node))
        row_nodes[rows] = child.take(node * N_BINS + row_bin)
