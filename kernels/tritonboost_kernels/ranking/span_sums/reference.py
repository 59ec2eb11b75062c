"""NumPy reference for summing floats by span."""

import numpy as np


def sum_spans(
    bounds: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray | None,
    longest: int,
    sums: np.ndarray,
) -> None:
    """Sum each span's `values * factors` in float64, from its first position to its last.

    - `bounds`: integers (spans + 1,), each span's first position, then the end. They need not have
      been checked: a span that runs backwards, leaves `values` or exceeds `longest` is empty.
    - `values`, `factors`: floats by position. None stands for factors of 1.
    - `sums`: floats (spans,), filled.
    """
    first, stop = bounds[:-1], bounds[1:]
    is_valid = (first >= 0) & (first <= stop) & (stop <= len(values)) & (stop - first <= longest)
    length = np.where(is_valid, stop - first, 0)
    span = np.repeat(np.arange(len(first)), length)
    position = np.arange(len(span)) + (first - (np.cumsum(length) - length))[span]
    terms = values[position].astype(np.float64)
    with np.errstate(over="ignore"):
        terms = terms if factors is None else terms * factors[position]
        sums[:] = np.bincount(span, terms, len(sums))
