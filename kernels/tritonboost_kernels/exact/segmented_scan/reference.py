"""NumPy reference for running sums that start again in each segment."""

import numpy as np

from tritonboost_kernels.exact.entries.reference import running_sums


def scan_segments(
    values: np.ndarray, offsets: np.ndarray, running: np.ndarray, fault: np.ndarray
) -> None:
    """Write the inclusive running sums of each segment.

    A fit makes this scan inside `find_best_splits`, and never stores it.

    - `values`: integers (rows,).
    - `offsets`: integers (segments + 1,), rising from 0 to the number of rows.
    - `running`: int64 (rows,), filled.
    - `fault`: for `offsets`; see `common.faults`.
    """
    segment = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    running[:] = running_sums(segment, values[None].astype(np.int64))[0]
