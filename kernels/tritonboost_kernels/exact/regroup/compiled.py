"""Numba code for regrouping each sorted column by node."""

import numpy as np

from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.exact.entries.compiled import LEAST_ENTRIES
from tritonboost_kernels.records import FINISHED, Layout, SortedColumns, TileRuns


@threaded
def _regroup_columns(task, n_tasks, layout, columns, runs, regrouped):
    for feature in range(*share_of(task, n_tasks, len(columns.lengths))):
        start = np.uint64(layout.start[feature])
        # The first run that goes right follows one run for each of the column's tiles.
        first_right = layout.first_tile[feature] + layout.first_tile[np.int64(feature) + 1]
        left, right = start, start + np.uint64(runs.start[first_right])
        for entry in range(start, start + np.uint64(columns.lengths[feature])):
            side = np.uint64(runs.sides[entry])
            if side != FINISHED:
                place = left + side * (right - left)  # a branch would be mispredicted
                regrouped.row[place] = columns.row[entry]
                left, right = left + np.uint64(1) - side, right + side


def regroup_columns(
    layout: Layout, columns: SortedColumns, runs: TileRuns, regrouped: SortedColumns
) -> None:
    """Stably partition each sorted column by the side that its rows took; see the reference."""
    _regroup_columns(plan_tasks(len(columns.row), LEAST_ENTRIES), layout, columns, runs, regrouped)
