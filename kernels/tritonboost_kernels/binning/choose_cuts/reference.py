"""NumPy reference for choosing each feature's cuts from a sorted sample."""

import numpy as np


def choose_cuts(
    values: np.ndarray, order: np.ndarray, weights: np.ndarray, limits: np.ndarray, cuts: np.ndarray
) -> None:
    """Choose each feature's cuts at the weighted quantiles of a sample.

    A feature gets one bin for each distinct value if its limit allows, else bins that end at the
    weighted quantiles. A bin's cut is the next larger value. The last bin has a closing cut well
    above it, which parts present values from missing ones. A feature of only NaN gets no cut.

    - `values`: float32 (features, rows), each feature sorted, NaN last.
    - `order`: integers (features, rows), the row that each value came from.
    - `weights`: int64 (rows,), positive.
    - `limits`: integers (features,), the most bins of each feature.
    - `cuts`: float32 (features, 256), filled with rising cuts. Unused places are NaN, and may lie
      between cuts, where one row's weight spans several quantiles.
    """
    cuts[:] = np.nan
    for feature, limit in enumerate(limits):
        present = values[feature][~np.isnan(values[feature])]
        if len(present) == 0:
            continue
        bin_maxima = np.unique(present)
        places = np.arange(len(bin_maxima))
        if len(bin_maxima) > limit:
            running = np.cumsum(weights[order[feature, : len(present)]])
            quantile = running * limit // running[-1]
            crosses = np.diff(quantile, prepend=0) > 0
            bin_maxima, places = present[crosses], quantile[crosses] - 1
        with np.errstate(over="ignore", invalid="ignore"):
            closing = present[-1] + (np.abs(present[-1]) + np.float32(1e-5))
        following = np.searchsorted(present, bin_maxima, side="right")
        cuts[feature, places] = np.append(present, closing)[following]
