import numpy as np

from tritonboost_kernels.records import MISSING_BIN, Bins


def bin_features(features: np.ndarray, cuts: np.ndarray, first_row: int, bins: Bins) -> None:
    """Write the bins of a block of rows, and flag the features in which it has NaN.

    `features` is float32 (rows, features). `cuts` is (features, 256), rising and padded with NaN.
    A value's bin is the number of cuts at or below it. `bins` may have further columns.
    """
    rows = slice(first_row, first_row + len(features))
    for feature, values in enumerate(features.T):
        column = np.searchsorted(cuts[feature], values, side="right")
        missing = np.isnan(values)
        column[missing] = MISSING_BIN
        bins.by_column[feature, rows] = column
        bins.has_missing[feature] |= missing.any()
    bins.by_row[rows, : len(cuts)] = bins.by_column[: len(cuts), rows].T
