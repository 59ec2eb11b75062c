"""NumPy reference for summing floats by span."""

import numpy as np


def sum_spans(
    first: np.ndarray,
    length: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray | None,
    sums: np.ndarray,
) -> None:
    """Sum each span's `values * factors` in float64, from its first position to its last.

    - `first`, `length`: int32 (spans,).
    - `values`, `factors`: floats by position. None stands for factors of 1.
    - `sums`: float64 (spans,), filled.
    """
    span = np.repeat(np.arange(len(first)), length)
    position = np.arange(len(span)) + (first - (np.cumsum(length) - length))[span]
    terms = values[position].astype(np.float64)
    sums[:] = np.bincount(span, terms if factors is None else terms * factors[position], len(sums))
