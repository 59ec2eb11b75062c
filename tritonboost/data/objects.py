"""Python objects among the values of X, y and the like."""

from typing import Any

import numpy as np


def as_array(data: Any) -> np.ndarray:
    """From a list that mixes text with numbers or NaN, NumPy by itself would make text of all."""
    array = np.asanyarray(data)
    return np.array(data, object) if array is not data and array.dtype.kind == "U" else array


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ == "NAType"
