"""Whatever comes with X row by row, as checked arrays on the host."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import column_or_1d

from tritonboost.backends.threads import map_blocks
from tritonboost.data.foreign import on_host
from tritonboost.data.objects import as_array, is_missing


def read_targets(data: Any, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """Read labels or numbers, (rows,) or (rows, columns). None may be missing or infinite.

    Only the second of two columns may be inf, as an upper bound. Other losses refuse it later.
    """
    values = _read_rows(data, name, table_shape)
    if values.dtype == object and values.ndim == 2:
        values = np.column_stack([_unbox(column, name) for column in values.T])
    elif values.dtype == object:
        values = _unbox(values, name)
    return _refuse_gaps(values, name)


def as_labels(values: np.ndarray, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """The result of `read_targets` as (rows,). It must have one column."""
    if values.shape[1:] not in ((), (1,)):
        raise _shape_error(name, "one value", values.shape, table_shape)
    return column_or_1d(values, warn=True)


def as_numbers(values: np.ndarray, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """The result of `read_targets` as (columns, rows), in float32 or else float64.

    All that are finite are within the range of float32.
    """
    values = values.reshape(table_shape[0], values.shape[1] if values.ndim == 2 else 1)
    narrow = _to_float32(values, name)
    return np.ascontiguousarray(values.T, np.float32 if narrow is values else np.float64)


def read_vector(data: Any, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """One value for each row of X, none of them missing or infinite."""
    return as_labels(read_targets(data, name, table_shape), name, table_shape)


def read_numbers(data: Any, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """One or more numbers for each row of X, in the form that `as_numbers` gives."""
    values = read_targets(data, name, table_shape)
    if values.shape[1:] == (2,):
        _refuse_gaps(values[:, 1], name)
    return as_numbers(values, name, table_shape)


def read_weights(data: Any, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    """Read float32 (rows,) weights, which must be finite, not negative, and not all zero."""
    weights = _to_float32(read_vector(data, name, table_shape), name)
    refuse_rows(weights < 0, f"{name} is negative")
    if not weights.any():
        raise ValueError(f"Every {name} is zero.")
    return weights


def name_targets(y: Any) -> list[str]:
    """The names of y's columns if it is a frame of several, and else none."""
    frame = nw.from_native(y, eager_only=True, pass_through=True)
    has_several = isinstance(frame, nw.DataFrame) and len(frame.columns) > 1
    return list(map(str, frame.columns)) if has_several else []


def refuse_rows(is_bad: np.ndarray, problem: str, first_row: int = 0) -> None:
    """Raise `problem` with the first row in which the mask `is_bad` is set, if there is one."""
    if is_bad.any():
        raise ValueError(f"{problem}, first in row {first_row + np.argwhere(is_bad)[0, 0]}.")


def _read_rows(data: Any, name: str, table_shape: tuple[int, ...]) -> np.ndarray:
    data = data.toarray() if issparse(data) else on_host(data)  # as a multi-label y may be
    frame = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, nw.Series):
        refuse_rows(frame.is_null().to_numpy(), f"{name} is missing (NaN)")
    if isinstance(frame, nw.Series | nw.DataFrame):
        data = frame.to_numpy()
    elif np.ma.is_masked(data):
        refuse_rows(data.mask, f"{name} is missing (masked)")
    values = np.asarray(as_array(data))
    if values.ndim not in (1, 2) or len(values) != table_shape[0] or 0 in values.shape[1:]:
        raise _shape_error(name, "a value", values.shape, table_shape)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in {name}.")
    return values


def _shape_error(name: str, wanted: str, shape: object, table_shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{name} must have {wanted} for each row, but has shape {shape} while X has shape "
        f"{tuple(table_shape)}."
    )


def _unbox(values: np.ndarray, name: str) -> np.ndarray:
    """Python objects as an array of numbers, or left as they are if all are strings."""
    if all(issubclass(kind, str) for kind in set(map(type, values.tolist()))):
        return values
    is_text = np.array([isinstance(value, str) for value in values])
    is_number = np.array([hasattr(value, "__float__") for value in values])
    like_the_first = is_text if is_text[0] else is_number
    if not (like_the_first[0] or is_missing(values[0])):
        kind = type(values[0]).__name__
        raise ValueError(f"{name} has values of the type {kind}. Convert it to numbers or strings.")
    refuse_rows(~like_the_first, f"{name} is missing or of another type")
    numbers = np.array(values.tolist())
    return numbers.astype(np.float64) if numbers.dtype == object else numbers


def _refuse_gaps(values: np.ndarray, name: str) -> np.ndarray:
    def is_finite(rows: slice) -> bool:
        return bool(np.isfinite(values[rows]).all())

    if values.dtype.kind == "f" and not all(map_blocks(is_finite, len(values))):
        is_bad = ~np.isfinite(values)
        if values.shape[1:] == (2,):
            is_bad[:, 1] &= values[:, 1] != np.inf
        refuse_rows(is_bad, f"{name} is NaN or infinite")
    return values


def _to_float32(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind not in "biuf" and values.size:
        raise ValueError(f"{name} must be numbers, but starts with {values.flat[0]!r}.")
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32, copy=False)
    if narrow is not values:
        is_large = np.isinf(narrow) & (values != np.inf)
        refuse_rows(is_large, f"{name} is too large for float32 and needs rescaling")
    return narrow
