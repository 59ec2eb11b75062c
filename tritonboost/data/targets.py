"""The user's y and sample weights as checked vectors on the host."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils.validation import column_or_1d

from tritonboost.backends.base import to_host
from tritonboost.data.foreign import is_foreign, read_foreign


def read_vector(data: Any, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """One value for each row of X, none of them missing or infinite."""
    if data is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None.")
    if is_foreign(data):
        data = to_host(read_foreign(data))
    series = nw.from_native(data, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        _refuse_rows(series.is_null().to_numpy(), f"{name} of the training set is missing (NaN)")
        data = series.to_numpy()
    elif np.ma.is_masked(data):
        _refuse_rows(data.mask.ravel(), f"{name} of the training set is missing (masked)")

    values = np.asarray(data)
    if values.shape not in (table_shape[:1], (table_shape[0], 1)):
        raise ValueError(
            f"{name} must have one value for each row, but has shape {values.shape} while X has "
            f"shape {tuple(table_shape)}."
        )
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    values = column_or_1d(values, warn=True)
    if values.dtype == object:
        values = _unbox(values, name)
    if values.dtype.kind == "f":
        _refuse_rows(~np.isfinite(values), f"{name} of the training set is NaN or infinite")
    return values


def _unbox(values: np.ndarray, name: str) -> np.ndarray:
    """Python objects as an array of numbers, or left as they are if all are strings."""
    is_text = np.array([isinstance(value, str) for value in values])
    if is_text.all():
        return values
    is_number = np.array([hasattr(value, "__float__") for value in values])
    like_the_first = is_text if is_text[0] else is_number
    _refuse_rows(~like_the_first, f"{name} of the training set is missing or of another type")
    numbers = np.array(values.tolist())
    return numbers.astype(np.float64) if numbers.dtype == object else numbers


def to_float32(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers, but starts with {values[0]!r}.")
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32, copy=False)
    if narrow is not values:
        _refuse_rows(np.isinf(narrow), f"{name} is too large for float32 and needs rescaling")
    return narrow


def read_weights(data: Any, table_shape: tuple[int, ...]) -> np.ndarray:
    weights = to_float32(read_vector(data, "sample_weight", table_shape), "sample_weight")
    _refuse_rows(weights < 0, "sample_weight is negative")
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
    return weights


def encode_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them as float32."""
    if labels.dtype.kind not in "biufUO":
        raise TypeError(f"Class labels must be numbers, booleans or strings, not {labels.dtype}.")
    classes = np.unique(labels)
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; a classifier needs two.")
    if labels.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise ValueError(
            "Unknown label type: y is continuous. Use TritonBoostRegressor, or whole numbers."
        )
    places = labels == classes[1] if len(classes) == 2 else np.searchsorted(classes, labels)
    return classes, places.astype(np.float32)


def _refuse_rows(is_bad: np.ndarray, problem: str) -> None:
    if is_bad.any():
        raise ValueError(f"{problem}, first in row {is_bad.argmax()}.")
