"""NumPy reference for moving the rows of a sparse table down a level."""

import numpy as np

from tritonboost_kernels.records import Nodes, Segments
from tritonboost_kernels.sparse.columns.reference import find_strays
from tritonboost_kernels.sparse.records import SparseColumns


def move_rows(
    table: SparseColumns,
    nodes: Nodes,
    parents: Segments,
    row_nodes: np.ndarray,
    *,
    max_parents: int,
) -> None:
    """Move each row of a split node to its child: first the strays, and then all that remain.

    - `table`, `nodes`: the table, and the splits to apply to it.
    - `parents`: the nodes just split, at most `max_parents` in each tree.
    - `row_nodes`: int32 (trees, rows), each row's node, updated in place.
    """
    for tree, size in enumerate(parents.size):
        own, target = row_nodes[tree], np.arange(nodes.left.shape[1])
        for parent in parents.node[tree, :size]:
            rows, absent_is_left = find_strays(table, tree, nodes.split[tree, parent])
            own[rows[own[rows] == parent]] = nodes.left[tree, parent] + absent_is_left
            target[parent] = nodes.left[tree, parent] + (not absent_is_left)
        own[:] = target[own]
