"""NumPy reference for the range of an array's values."""

import numpy as np


def find_ranges(values: np.ndarray, ends: np.ndarray) -> None:
    """Write the least and the greatest value of each part of an array, or NaN if it has one.

    - `values`: numbers (values,), cut into parts of one length, the shortest that covers them.
      The last part may be shorter, but not empty.
    - `ends`: float64 (parts, 2), filled. Zeros are positive.
    """
    starts = np.arange(0, len(values), -(-len(values) // len(ends)))
    ends.T[:] = np.minimum.reduceat(values, starts) + 0, np.maximum.reduceat(values, starts) + 0
