"""From columns to what trees split on: bins of numbers, and ordered counts of categories."""

import math
from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.plain.arrays import Arrays, plain
from tritonboost_kernels.records import MISSING_BIN, N_BINS, Array, Bins


class OrderedCounts(NamedTuple):
    """The result of `ordered_counts`: for each row, of the earlier rows of its category."""

    sums: Array  # float64 (rows,): of their targets
    counts: Array  # int32 (rows,)


@plain
def bin_features(features: Any, cuts: Any) -> Array:
    """Count the cuts at or below each value: uint8 (rows, features). NaN gets the bin 255.

    - `features`: numbers (rows, features), read as float32.
    - `cuts`: numbers (features, up to 255), read as float32. Each feature's rise, and may be padded
      at the end with NaN. A feature with missing values may have 254, so that bin 255 is theirs.
    """
    on = Arrays(features)
    features = on.floats("features", features, ["rows", "features"])
    n_rows, n_features = features.shape
    cuts = on.floats("cuts", cuts, [n_features, "cuts"])
    if cuts.shape[1] > MISSING_BIN:
        raise ValueError(f"A feature may have {MISSING_BIN} cuts, not {cuts.shape[1]}.")
    padded = on.full((n_features, N_BINS), math.nan, np.float32)
    padded[:, : cuts.shape[1]] = cuts
    bins = Bins(
        on.empty((n_rows, n_features), np.uint8), on.empty((n_features, n_rows), np.uint8),
        on.empty(n_features, np.int32), on.zeros(n_features, np.int32),
    )  # fmt: skip
    if n_rows:
        on.ops.bin_features(features, padded, 0, bins)

    # Wrong cuts cannot lead the op astray, so one wait for the device serves both checks.
    is_cut = padded == padded
    falls = (is_cut[:, 1:] & ~(padded[:, :-1] <= padded[:, 1:])).any(1)
    is_crowded = is_cut[:, MISSING_BIN - 1] & (bins.has_missing > 0)
    for is_wrong, fault in zip(
        on.xp.stack([falls, is_crowded]).tolist(),
        ["must rise, with any NaN at the end", "may be at most 254, since it has missing values"],
        strict=True,
    ):
        if any(is_wrong):
            raise ValueError(f"The cuts of feature {is_wrong.index(True)} {fault}.")
    return bins.by_row


@plain
def ordered_counts(categories: Any, targets: Any) -> OrderedCounts:
    """For each row, sum the targets of the earlier rows of its category, and count those rows.

    CatBoost's ordered target statistic is `(sums + prior) / (counts + 1)`, on shuffled rows.

    - `categories`: integers (rows,): codes or hashes.
    - `targets`: finite numbers (rows,), read as float32. They are summed in fixed point, with at
      least 31 bits of the largest.
    """
    on = Arrays(categories)
    categories = on.indices("categories", categories, ["rows"])
    targets = on.floats("targets", targets, [n_rows := categories.shape[0]])
    result = OrderedCounts(on.empty(n_rows, np.float64), on.empty(n_rows, np.int32))
    if not n_rows:
        return result
    on.expect("categories", categories, -math.inf, math.inf)
    on.expect_finite("targets", targets)
    ends = on.settle()
    bits = 62 - n_rows.bit_length() - math.frexp(max(map(abs, ends["targets"])))[1]
    least, most = map(int, ends["categories"])
    is_exact = max(-least, most) < 2**53  # as float64, which the ends came in
    on.ops.count_earlier_rows(
        categories, range(least, most + 1) if is_exact else None, targets, bits, *result
    )
    return result
