"""NumPy reference for finding each open node's best split among all its values."""

import numpy as np

from tritonboost_kernels.common.gain.reference import split_gain
from tritonboost_kernels.exact.entries.reference import (
    LAST_RANK,
    each_column,
    first_open_node,
    read_rows,
    running_sums,
    runs_of,
    scans_of,
)
from tritonboost_kernels.records import (
    TILE,
    Constraints,
    Gradients,
    Layout,
    Level,
    Nodes,
    Regularisation,
    SortedColumns,
    TileRuns,
)


def find_best_splits(
    layout: Layout,
    columns: SortedColumns,
    runs: TileRuns,
    gradients: Gradients,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    winners: np.ndarray,
) -> None:
    """Score every boundary between values, and keep each node's best.

    A scan may split after an entry if the next differs in value or node. The entries passed so far
    make one child, and the rest of the node, with its missing values, makes the other.

    - `layout`, `columns`: the sorted columns, after `regroup_columns`.
    - `runs`, `gradients`, `level`: as for `scan_gradients`.
    - `rules`, `constraints`, `nodes`: what makes a split valid, and its gain. See `common.gain`.
    - `winners`: int64 (capacity,). Each open node's is raised to its best, and left alone if no
      split gains anything. See `exact.entries` for its bits.
    """
    for feature, column in each_column(layout, columns):
        in_order = read_rows(gradients, columns.row[column])
        values = layout.by_column[feature].take(columns.row[column])
        direction = None if constraints.monotone is None else constraints.monotone[feature]
        for missing_left, order in scans_of(layout, feature):
            node, value = in_order[0][order], values[order]
            is_boundary = np.ones(len(node), bool)
            is_boundary[:-1] = (value[1:] != value[:-1]) | (node[1:] != node[:-1])
            if not missing_left:
                is_boundary &= value < np.inf  # no threshold lies above it
            if constraints.allowed is not None:
                index = node - first_open_node(level, nodes)
                is_boundary &= constraints.allowed[0, index, feature] > 0
            step = np.flatnonzero(is_boundary)
            passed, node = running_sums(node, in_order[1][:, order]).take(step, axis=1), node[step]
            left = nodes.sums[0].T[:, node] - passed if missing_left else passed
            gain = split_gain(left, 0, node, rules, direction, nodes)
            rank = _ranks(layout, runs, feature, missing_left, order)[step]
            winner = gain.view(np.int32).astype(np.int64) << 32 | LAST_RANK - rank
            np.maximum.at(winners, node, np.where(gain > 0, winner, 0))


def _ranks(
    layout: Layout, runs: TileRuns, feature: int, missing_left: int, order: slice
) -> np.ndarray:
    """Of each entry in the order of the scan: the visit to its run's tile, then its place there."""
    own = runs_of(layout, feature)
    size, n_tiles = runs.size[own][order], (own.stop - own.start) // 2
    visit = own.start + missing_left * n_tiles + np.arange(2 * n_tiles) % n_tiles
    return np.repeat(visit * TILE - (np.cumsum(size) - size), size) + np.arange(size.sum())
