"""Numba code for moving the rows of a sparse table down a level.

Threads take whole splits for the strays, and then ranges of the rows for the others.
"""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import Nodes, Segments
from tritonboost_kernels.sparse.columns.compiled import find_strays
from tritonboost_kernels.sparse.records import SparseColumns


@internal
def _move_strays(task, n_tasks, table, lefts, splits, parents, row_nodes, targets):
    for tree in range(len(row_nodes)):
        for index in range((task + tree) % n_tasks, parents.size[tree], n_tasks):
            parent = parents.node[tree, index]
            ranges, absent_is_left = find_strays(table, tree, splits[tree, parent])
            targets[tree, parent] = lefts[tree, parent] + (not absent_is_left)
            for start, stop in ranges:
                for entry in range(uint64(start), uint64(stop)):
                    if row_nodes[tree, uint32(table.row[entry])] == parent:
                        row_nodes[tree, table.row[entry]] = lefts[tree, parent] + absent_is_left


@internal
def _move_others(task, n_tasks, n_parents, row_nodes, targets):
    for tree in range(len(row_nodes)):
        own, target = row_nodes[tree], targets[tree]
        for row in range(*share_of(task, n_tasks, len(own) if n_parents[tree] else 0)):
            own[row] = target[uint32(own[row])]


@compiled
def _move_rows(team, table, n_splits, lefts, splits, parents, row_nodes):
    targets, n_tasks = empty(lefts.shape, np.int32), count_tasks(team, row_nodes.size, 8000)
    for tree in range(len(targets)):
        for node in range(2 * n_splits[tree] + 1):
            targets[tree, node] = node
    run_tasks(team, _move_strays, n_tasks, (table, lefts, splits, parents, row_nodes, targets))
    run_tasks(team, _move_others, n_tasks, (parents.size, row_nodes, targets))


def move_rows(
    table: SparseColumns,
    nodes: Nodes,
    parents: Segments,
    row_nodes: np.ndarray,
    *,
    max_parents: int,
) -> None:
    """Move each row of a split node to its child; see the reference."""
    _move_rows(current_team(), table, nodes.n_splits, nodes.left, nodes.split, parents, row_nodes)
