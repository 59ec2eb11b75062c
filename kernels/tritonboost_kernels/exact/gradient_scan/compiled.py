"""Numba code for the prefix sums of gradients at the start of each run."""

import numpy as np

from tritonboost_kernels.cpu.compiling import internal
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.exact.entries.compiled import (
    LEAST_ENTRIES,
    derivatives_of,
    node_of,
    unpack,
)
from tritonboost_kernels.exact.entries.reference import first_open_node
from tritonboost_kernels.records import (
    FINISHED,
    TILE,
    Gradients,
    Layout,
    Level,
    Nodes,
    SortedColumns,
    TileRuns,
)


@internal
def _note_end(rows, entries, wide, missing_left, run, runs):
    """Note the node in which a scan of one run's `rows` alone ends, and that node's sums."""
    place, stride = (0, 1) if missing_left else (len(rows) - 1, -1)  # from that end backwards
    node, gradient, hessian = node_of(entries, rows[place]), 0, 0
    while 0 <= place < len(rows) and node_of(entries, rows[place]) == node:
        more = derivatives_of(entries, wide, rows[place])
        gradient, hessian, place = gradient + more[0], hessian + more[1], place + stride
    runs.last_node[missing_left, run] = node
    runs.last_sums[missing_left, run, 0], runs.last_sums[missing_left, run, 1] = gradient, hessian


@internal
def _carry(first_run, n_runs, missing_left, runs):
    """Hand the node and its sums on from run to run, in the order of the scan."""
    node, gradient, hessian = -1, 0, 0
    for index in range(n_runs):
        run = first_run + (n_runs - 1 - index if missing_left else index)
        carried, last = runs.carried_sums[missing_left, run], runs.last_sums[missing_left, run]
        runs.carried_node[missing_left, run], carried[0], carried[1] = node, gradient, hessian
        if runs.size[run]:
            if runs.last_node[missing_left, run] != node:
                node, gradient, hessian = runs.last_node[missing_left, run], 0, 0
            gradient, hessian = gradient + last[0], hessian + last[1]


@threaded
def _scan_gradients(task, n_tasks, layout, columns, entries, wide, first_open, runs, new_lengths):
    by_side = np.empty((2, TILE), np.int32)
    for feature in range(*share_of(task, n_tasks, len(new_lengths))):
        feature = np.int64(feature)
        column = slice(layout.start[feature], layout.start[feature] + columns.lengths[feature])
        first_run, first_scan = 2 * layout.first_tile[feature], 1 - layout.tries_right[feature]
        n_tiles = layout.first_tile[feature + 1] - layout.first_tile[feature]
        for tile in range(n_tiles):
            part = slice(tile * TILE, (tile + 1) * TILE)
            rows, sides = columns.row[column][part], runs.sides[column][part]
            n_left = n_right = np.uint64(0)
            for index in range(len(rows)):
                node = node_of(entries, rows[index])
                sides[index] = FINISHED if node < first_open else ~node & 1
            for index in range(len(rows)):
                side = sides[index]
                by_side[0, n_left] = by_side[1, n_right] = rows[index]  # kept on at most one side
                n_left, n_right = n_left + np.uint64(side == 0), n_right + np.uint64(side == 1)
            for side in range(2):
                run, size = first_run + side * n_tiles + tile, n_right if side else n_left
                runs.size[run] = size
                for missing_left in range(first_scan, 2 if size else 0):
                    _note_end(by_side[side][:size], entries, wide, missing_left, run, runs)

        length = 0
        for run in range(first_run, first_run + 2 * n_tiles):
            runs.start[run], length = length, length + runs.size[run]
        new_lengths[feature] = length
        for missing_left in range(first_scan, 2):
            _carry(first_run, 2 * n_tiles, missing_left, runs)


def scan_gradients(
    layout: Layout,
    columns: SortedColumns,
    gradients: Gradients,
    level: Level,
    nodes: Nodes,
    runs: TileRuns,
    new_lengths: np.ndarray,
) -> None:
    """Plan the regrouping of the columns, and sum gradients up to each run; see the reference."""
    n_tasks, first_open = plan_tasks(len(columns.row), LEAST_ENTRIES), first_open_node(level, nodes)
    _scan_gradients(n_tasks, layout, columns, *unpack(gradients), first_open, runs, new_lengths)
