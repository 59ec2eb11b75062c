"""Numba code for moving rows from the nodes just split to their children."""

import numpy as np

from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.exact.entries.compiled import LEAST_ENTRIES, node_of
from tritonboost_kernels.records import Layout, Level, Nodes, SortedColumns


@threaded
def _mark_strays(
    task, n_tasks, features, starts, columns, left, split, thresholds, entries, strays
):
    """Only the column of its node's split marks a row, so threads mark different rows."""
    for index in range(*share_of(task, n_tasks, len(features))):
        feature = features[index]
        column = slice(starts[feature], starts[feature] + columns.lengths[feature])
        rows, values = columns.row[column], columns.value[column]
        for entry in range(len(rows)):
            node = node_of(entries, rows[entry])
            if left[node] > 0 and split[node] >> 9 == feature:
                strays[rows[entry]] = (values[entry] < thresholds[node]) != split[node] >> 8 & 1


@threaded
def _move_rows(task, n_tasks, left, split, entries, strays):
    for row in range(*share_of(task, n_tasks, len(strays))):
        node = node_of(entries, row)
        if left[node] > 0:
            entries[row] += left[node] + (split[node] >> 8 & 1 == strays[row]) - node
        strays[row] = 0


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
    """Move each row of a split node to its child, and open the children; see the reference."""
    level.size[0] = size = 2 * n_new_splits[0]
    level.node[0, :size] = children = 2 * nodes.n_splits[0] + 1 - size + np.arange(size)
    left, split = nodes.left[0], nodes.split[0]
    features = np.unique(split[nodes.parent[0, children[::2]]] >> 9)
    n_tasks = plan_tasks(len(strays), LEAST_ENTRIES)
    _mark_strays(
        n_tasks, features, layout.start, columns, left, split, thresholds, entries[0], strays
    )
    _move_rows(n_tasks, left, split, entries[0], strays)
