import numpy as np


def choose_cuts(
    values: np.ndarray, order: np.ndarray, weights: np.ndarray, limits: np.ndarray, cuts: np.ndarray
) -> None:
    """Fill `cuts`, float32 (features, 256), with rising cuts and NaN in the unused places.

    `values` is a float32 (features, rows) sample with each feature sorted, NaN last; `order` gives
    the row that each value came from, and `weights` the rows' positive int64 weights.

    A feature gets at most its `limits` entry of bins: one for each distinct value if they are
    enough, else bins that end at the weighted quantiles. A bin's cut is the next larger value. The
    last bin has a closing cut well above it, which parts present values from missing ones.
    """
    cuts[:] = np.nan
    for feature, limit in enumerate(limits):
        present = values[feature][~np.isnan(values[feature])]
        if len(present) == 0:
            continue
        tops = np.unique(present)
        places = np.arange(len(tops))
        if len(tops) > limit:
            running = np.cumsum(weights[order[feature, : len(present)]])
            quantile = running * limit // running[-1]
            crosses = np.diff(quantile, prepend=0) > 0
            tops, places = present[crosses], quantile[crosses] - 1
        with np.errstate(over="ignore", invalid="ignore"):
            closing = present[-1] + (np.abs(present[-1]) + np.float32(1e-5))
        following = np.searchsorted(present, tops, side="right")
        cuts[feature, places] = np.append(present, closing)[following]
