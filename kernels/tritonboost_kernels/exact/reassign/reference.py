"""NumPy reference for moving rows from the nodes just split to their children."""

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.exact.entries.reference import each_column
from tritonboost_kernels.records import Layout, Level, Nodes, SortedColumns


def reassign_rows(
    layout: Layout,
    columns: SortedColumns,
    nodes: Nodes,
    thresholds: np.ndarray,
    n_new_splits: np.ndarray,
    strays: np.ndarray,
    entries: np.ndarray,
    level: Level,
) -> None:
    """Move each row of a split node to its child, and open the children.

    A row goes the way of missing values, the default direction, unless its entry in the split's
    column says otherwise. Such a row is a *stray*.

    - `layout`, `columns`: the sorted columns.
    - `nodes`, `thresholds`: the splits, and their float32 (capacity,) thresholds.
    - `n_new_splits`: int32 (1,), how many nodes were just split.
    - `strays`: uint8 (rows,), scratch that is all zero before and after.
    - `entries`: int64 (1, rows). Each row's node, in the low 32 bits, is updated.
    - `level`: filled with the new children.
    """
    node = entries[0].astype(np.int32)
    left = nodes.left[0, node]
    split_feature, missing_left, _ = decode_split(np.where(left > 0, nodes.split[0, node], -1))
    is_left = missing_left == 1
    for feature, column in each_column(layout, columns):
        is_used = split_feature[columns.row[column]] == feature
        rows = columns.row[column][is_used]
        is_left[rows] = columns.value[column][is_used] < thresholds[node[rows]]
    entries[0] += np.where(left > 0, left + ~is_left - node, 0)

    level.size[0] = size = 2 * n_new_splits[0]
    level.node[0, :size] = 2 * nodes.n_splits[0] + 1 - size + np.arange(size)
