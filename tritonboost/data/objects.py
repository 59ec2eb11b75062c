"""Python objects among the values of X, y and the like."""

from typing import Any

import numpy as np


def as_array(data: Any) -> np.ndarray:
    """Convert to an array. A list with text stays objects, or NumPy would make text of NaN."""
    array = np.asanyarray(data)
    return np.array(data, object) if array is not data and array.dtype.kind == "U" else array


def is_missing(value: Any) -> bool:
    """Whether a Python value is None, NaN or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ == "NAType"
