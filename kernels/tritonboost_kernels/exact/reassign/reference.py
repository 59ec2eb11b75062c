"""NumPy reference for moving rows from the nodes just split to their children."""

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import Level, Nodes


def reassign_rows(
    values: np.ndarray,
    nodes: Nodes,
    thresholds: np.ndarray,
    n_new_splits: np.ndarray,
    entries: np.ndarray,
    level: Level,
) -> None:
    """Move each row of a split node to its child, and open the children.

    - `values`: float32 (features, rows), NaN where missing.
    - `nodes`, `thresholds`: the splits, and their float32 (capacity,) thresholds.
    - `n_new_splits`: int32 (1,), how many nodes were just split.
    - `entries`: int64 (1, rows). Each row's node, in the low 32 bits, is updated.
    - `level`: filled with the new children.
    """
    node = entries[0].astype(np.int32)
    rows = np.flatnonzero(nodes.left[0, node] > 0)
    node = node[rows]
    feature, missing_left, _ = decode_split(nodes.split[0, node])
    value = values[feature, rows]
    is_left = np.where(np.isnan(value), missing_left == 1, value < thresholds[node])
    entries[0, rows] += nodes.left[0, node] + ~is_left - node

    level.size[0] = size = 2 * n_new_splits[0]
    level.node[0, :size] = 2 * nodes.n_splits[0] + 1 - size + np.arange(size)
