"""Numba code for moving rows from the nodes just split to their children."""

import numpy as np

from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.exact.entries.compiled import LEAST_ENTRIES, node_of
from tritonboost_kernels.records import Level, Nodes


@threaded
def _reassign_rows(task, n_tasks, values, left, split, thresholds, entries):
    for row in range(*share_of(task, n_tasks, len(entries))):
        node = node_of(entries, row)
        if left[node] > 0:
            value, missing_left = values[split[node] >> 9, row], split[node] >> 8 & 1 == 1
            is_left = (value < thresholds[node]) | (np.isnan(value) & missing_left)
            entries[row] += left[node] + (not is_left) - node


def reassign_rows(
    values: np.ndarray,
    nodes: Nodes,
    thresholds: np.ndarray,
    n_new_splits: np.ndarray,
    entries: np.ndarray,
    level: Level,
) -> None:
    """Move each row of a split node to its child, and open the children; see the reference."""
    n_tasks = plan_tasks(entries.size, LEAST_ENTRIES)
    _reassign_rows(n_tasks, values, nodes.left[0], nodes.split[0], thresholds, entries[0])
    level.size[0] = size = 2 * n_new_splits[0]
    level.node[0, :size] = 2 * nodes.n_splits[0] + 1 - size + np.arange(size)
