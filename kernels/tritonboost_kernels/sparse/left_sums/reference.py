"""NumPy reference for the sums of the left children that a scan of sparse columns has chosen."""

import numpy as np

from tritonboost_kernels.common.gain.reference import split_gain
from tritonboost_kernels.common.routing.reference import (
    decode_candidate,
    decode_split,
    encode_candidate,
)
from tritonboost_kernels.records import Gradients, Level, Nodes, Regularisation
from tritonboost_kernels.sparse.columns.reference import find_strays, read_pairs
from tritonboost_kernels.sparse.records import SparseColumns


def sum_left_children(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: np.ndarray,
    level: Level,
    rules: Regularisation,
    monotone: np.ndarray | None,
    nodes: Nodes,
    level_best: np.ndarray | None,
    stray_sums: np.ndarray,
    *,
    max_open: int,
) -> None:
    """Fill `nodes.left_sums` for each open node that has a best split.

    Reading one column again is cheaper than keeping sums for every node and feature. The first
    arguments are those of `scan_columns`.

    - `level_best`: for symmetric trees `LevelSplits.best`, else None. If it gains enough, every
      open node adopts it, with its own gain, as in `adopt_level_split`.
    - `stray_sums`: int64 (trees, open nodes, 2), scratch.
    """
    for tree, size in enumerate(level.size):
        for node in level.node[tree, :size]:
            candidate = nodes.best[tree, node] if level_best is None else level_best[tree]
            total, split = decode_candidate(candidate)
            is_enough = total > rules.min_gain[tree] and total >= rules.gamma[tree]
            if not (candidate if level_best is None else is_enough):
                continue
            rows, absent_is_left = find_strays(table, tree, int(split))
            sums = read_pairs(gradients, tree, rows[row_nodes[tree, rows] == node]).sum(axis=0)
            left = nodes.sums[tree, node] - sums if absent_is_left else sums
            nodes.left_sums[tree, node] = left
            if level_best is not None:
                direction = None if monotone is None else monotone[decode_split(split)[0]]
                gain = split_gain(left[:, None], tree, np.array([node]), rules, direction, nodes)
                nodes.best[tree, node] = encode_candidate(np.maximum(gain, 0) + 0, split)[0]
