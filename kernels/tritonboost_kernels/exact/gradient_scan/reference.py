"""NumPy reference for the prefix sums of gradients at the start of each run."""

import numpy as np

from tritonboost_kernels.exact.entries.reference import (
    each_column,
    first_open_node,
    read_rows,
    running_sums,
    runs_of,
    scans_of,
)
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


def scan_gradients(
    layout: Layout,
    columns: SortedColumns,
    gradients: Gradients,
    level: Level,
    nodes: Nodes,
    runs: TileRuns,
    new_lengths: np.ndarray,
) -> None:
    """Plan the regrouping of the columns, and sum gradients up to each run.

    One look at each row tells both where regrouping will move its entry and what the entry adds to
    the scan. The scan inside a run is left to `find_best_splits`, which never stores it. Left
    children have odd numbers, so the root's entries all go right and stay where they are.

    - `layout`, `columns`: the sorted columns, still grouped by the parents of the open nodes.
    - `gradients`: each row's entry holds its node, gradient and hessian.
    - `level`, `nodes`: tell which nodes are open. Rows in any other node are `FINISHED`.
    - `runs`: filled. Its `ranges` are the tightest here, wider in the kernel, and left unknown by
      the compiled loop.
    - `new_lengths`: int32 (features,), filled with the columns' lengths after regrouping.
    """
    for feature, column in each_column(layout, columns):
        node, derivatives = read_rows(gradients, columns.row[column])
        side = np.where(node < first_open_node(level, nodes), FINISHED, ~node & 1)
        runs.sides[column] = side
        moved = np.concatenate([np.flatnonzero(side == 0), np.flatnonzero(side == 1)])
        own = runs_of(layout, feature)
        n_tiles = (own.stop - own.start) // 2
        size = np.bincount(side[moved] * n_tiles + moved // TILE, minlength=2 * n_tiles)
        runs.size[own], runs.start[own] = size, np.cumsum(size) - size
        new_lengths[feature] = len(moved)
        runs.ranges[own] = _find_ranges(derivatives.take(moved, axis=1), size)

        for missing_left, order in scans_of(layout, feature):
            n_passed = (np.cumsum(size[order]) - size[order])[order]
            seen = node[moved[order]]
            sums = running_sums(seen, derivatives.take(moved[order], axis=1))
            runs.carried_node[missing_left, own] = np.insert(seen, 0, -1)[n_passed]
            runs.carried_sums[missing_left, own] = np.insert(sums, 0, 0, axis=1)[:, n_passed].T


def _find_ranges(derivatives: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`TileRuns.ranges` of runs that have these sizes and hold `derivatives`, (2, entries)."""
    sums, stop = np.insert(derivatives.cumsum(axis=1), 0, 0, axis=1), size.cumsum()
    ends = [
        extreme(extreme.reduceat(sums, stop - size, axis=1), sums[:, stop]) - sums[:, stop - size]
        for extreme in (np.minimum, np.maximum)
    ]
    return np.array(ends).T
