"""NumPy reference for dividing plain lists of rows between children."""

from itertools import pairwise

import numpy as np

from tritonboost_kernels.common.routing.reference import encode_split, goes_left


def divide_rows(
    bins: np.ndarray,
    feature: np.ndarray,
    boundary: np.ndarray,
    missing_left: np.ndarray | None,
    rows: np.ndarray | None,
    offsets: np.ndarray,
    child_rows: np.ndarray,
    child_offsets: np.ndarray,
    fault: np.ndarray,
) -> None:
    """Divide each node's rows between its two children, as a fit's `partition_rows` does.

    - `bins`: uint8 (rows, features), with any strides.
    - `feature`, `boundary`, `missing_left`: each node's split. None sends missing values right.
    - `rows`, `offsets`: node s has `rows[offsets[s]:offsets[s + 1]]`. None lists all rows.
    - `child_rows`: int64, as long as `rows`, filled. Order within a child is arbitrary.
    - `child_offsets`: int64 (2 * nodes + 1,), filled. It must start as zeros.
    - `fault`: for the splits, `rows` and `offsets`; see `common.faults`.
    """
    rows = np.arange(len(bins)) if rows is None else rows
    child_offsets[::2] = offsets
    for node, (start, stop) in enumerate(pairwise(offsets.tolist())):
        own, direction = rows[start:stop], missing_left is not None and bool(missing_left[node])
        is_left = goes_left(bins[own, feature[node]], encode_split(0, direction, boundary[node]))
        child_rows[start:stop] = np.concatenate([own[is_left], own[~is_left]])
        child_offsets[2 * node + 1] = start + is_left.sum()
