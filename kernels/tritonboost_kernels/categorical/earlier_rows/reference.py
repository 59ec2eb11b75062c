"""NumPy reference for the ordered counts of one column."""

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import to_integers


def count_earlier_rows(
    categories: np.ndarray,
    codes: range | None,
    targets: np.ndarray,
    bits: int,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """For each row, sum the targets of the earlier rows of its category, and count those rows.

    - `categories`: integers (rows,).
    - `codes`: a range that holds them all, or None. A short one spares the kernel a sort.
    - `targets`: float32 (rows,). They are multiplied by 2**`bits` and summed as integers, which
      must be below 2**(62 - `rows.bit_length()`).
    - `sums`, `counts`: float64 and int32 (rows,), filled.
    """
    order, scale = np.argsort(categories, kind="stable"), np.array(2.0**bits)
    in_order, steps = categories[order], to_integers(targets[order], scale)
    first, before = np.searchsorted(in_order, in_order), np.cumsum(steps) - steps
    sums[order], counts[order] = (before - before[first]) / scale, np.arange(len(order)) - first
