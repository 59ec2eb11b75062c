"""NumPy reference for turning each open node's winning entry into a split."""

import numpy as np

from tritonboost_kernels.common.routing.reference import encode_candidate, encode_split
from tritonboost_kernels.exact.entries.reference import LAST_RANK, read_rows, runs_of
from tritonboost_kernels.records import (
    TILE,
    Gradients,
    Layout,
    Level,
    Nodes,
    SortedColumns,
    TileRuns,
)

CLEARANCE = 1e-6  # XGBoost's, for a threshold beyond all of a node's values


def read_splits(
    layout: Layout,
    columns: SortedColumns,
    runs: TileRuns,
    gradients: Gradients,
    level: Level,
    winners: np.ndarray,
    nodes: Nodes,
    thresholds: np.ndarray,
    *,
    max_open: int,
) -> None:
    """Turn each open node's winner into a split with a threshold.

    The threshold lies midway between the winning value and the node's next, or beyond the value if
    the node has no next. A node whose winner is 0 is left alone.

    - `layout`, `columns`, `runs`, `gradients`, `winners`: as `find_best_splits` left them.
    - `level`: the open nodes, at most `max_open`.
    - `nodes`: `best` and `left_sums` are written.
    - `thresholds`: float32 (capacity,), written. Values below a node's threshold go left.
    """
    for node in level.node[0, : level.size[0]].tolist():
        if not (winner := winners[node]):
            continue
        visit, step = divmod(LAST_RANK - int(winner & LAST_RANK), TILE)
        feature = int(layout.feature[visit // 2])
        own = runs_of(layout, feature)
        n_tiles = (own.stop - own.start) // 2
        missing_left, tile = divmod(visit - own.start, n_tiles)
        run = own.start + (~node & 1) * n_tiles + (n_tiles - 1 - tile if missing_left else tile)
        stride = 1 - 2 * missing_left
        first = int(runs.start[run] + missing_left * (runs.size[run] - 1))
        rows, values = columns.row[layout.start[feature] :], layout.by_column[feature]

        owner, derivatives = read_rows(gradients, rows[first + stride * np.arange(step + 1)])
        passed = derivatives[:, owner == node].sum(axis=1)
        if runs.carried_node[missing_left, run] == node:
            passed += runs.carried_sums[missing_left, run]
        nodes.left_sums[0, node] = nodes.sums[0, node] - passed if missing_left else passed
        gain = np.array(winner >> 32, np.int32).view(np.float32)
        nodes.best[0, node] = encode_candidate(gain, encode_split(feature, missing_left, 0))

        place = first + stride * step
        has_next = 0 <= place + stride < columns.lengths[feature]
        with np.errstate(over="ignore", invalid="ignore"):
            if has_next and read_rows(gradients, rows[[place + stride]])[0] == node:
                thresholds[node] = _between(*sorted(values[rows[[place, place + stride]]])) + 0
            else:
                thresholds[node] = _beyond(values[rows[place]], stride) + 0


def _between(low: np.float32, high: np.float32) -> np.float32:
    middle = (low + high) * np.float32(0.5)
    return middle if low < middle <= high else high


def _beyond(value: np.float32, stride: int) -> np.float32:
    """A threshold past `value` in the direction of the scan, or 0 when leaving an infinity."""
    threshold = value + stride * (np.abs(value) + np.float32(CLEARANCE))
    return np.float32(0) if np.isnan(threshold) else threshold
