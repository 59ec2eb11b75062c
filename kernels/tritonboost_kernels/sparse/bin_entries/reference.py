"""NumPy reference for turning stored values into byte bins."""

import numpy as np

from tritonboost_kernels.records import MISSING_BIN
from tritonboost_kernels.sparse.records import SparseCuts


def bin_entries(values: np.ndarray, column: np.ndarray, cuts: SparseCuts, bins: np.ndarray) -> None:
    """Give each value the number of its column's cuts at or below it, and NaN `MISSING_BIN`.

    - `values`, `column`: float32 and int32 (entries,).
    - `bins`: uint8 (entries,), filled.
    """
    first, stop = cuts.start[column], cuts.start[column + 1]
    padded, found = np.append(cuts.value, np.float32("nan")), np.zeros(len(values), np.int32)
    for step in 128 >> np.arange(8):
        place = first + found + step - 1
        found += step * (padded[np.where(place < stop, place, -1)] <= values)
    bins[:] = np.where(np.isnan(values), MISSING_BIN, found)
