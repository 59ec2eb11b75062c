"""NumPy reference for turning feature values into byte bins."""

import numpy as np

from tritonboost_kernels.records import MISSING_BIN, Bins


def bin_features(features: np.ndarray, cuts: np.ndarray, first_row: int, bins: Bins) -> None:
    """Bin a block of rows, and flag the features that have missing values.

    A value's bin is the number of cuts at or below it, and NaN gets `MISSING_BIN`.

    - `features`: float32 (rows, features), the block.
    - `cuts`: float32 (features, 256), rising and padded with NaN.
    - `first_row`: the row of `bins` at which the block starts.
    - `bins`: `by_row`, `by_column` and `has_missing` are written. It may have further columns.
    """
    rows = slice(first_row, first_row + len(features))
    for feature, values in enumerate(features.T):
        column = np.searchsorted(cuts[feature], values, side="right")
        missing = np.isnan(values)
        column[missing] = MISSING_BIN
        bins.by_column[feature, rows] = column
        bins.has_missing[feature] |= missing.any()
    bins.by_row[rows, : len(cuts)] = bins.by_column[: len(cuts), rows].T
