"""The cast of features to float32, and warnings about what it loses."""

import warnings
from collections.abc import Container, Sequence

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost_kernels.records import Array

_ROWS_AT_ONCE = 4096


def narrow(
    source: Array, labels: Sequence[object], *, training: bool, ignored: Container[int] = ()
) -> Array:
    """A matrix on the host or a GPU as float32. `labels` name its columns in warnings."""
    if isinstance(source, np.ndarray):
        with np.errstate(over="ignore"):
            values = source.astype(np.float32, copy=False)
    else:
        values = source.float()
    if values is source or source.itemsize < 4:
        return values

    def warn(column: int, problem: str) -> None:
        if column not in ignored:
            warnings.warn(f"Column {labels[column]!r} {problem}. Rescale it.", stacklevel=2)

    infinite = np.isinf(values) if isinstance(values, np.ndarray) else values.isinf()
    if infinite.any():
        for column in np.flatnonzero(to_host(infinite.any(0))).tolist():
            if np.isfinite(to_host(source[:, column][infinite[:, column]])).any():
                warn(column, "has values too large for float32, which become infinite")
    if training:
        for column in constant_columns(values, np.arange(values.shape[1])):
            original = to_host(source[:, column])
            if np.fmin.reduce(original) < np.fmax.reduce(original):
                warn(column, "varies, but is constant as float32, so no tree can use it")
    return values


def constant_columns(values: Array, columns: np.ndarray) -> list[int]:
    """Among `columns`. Most vary within their leading rows, so this seldom reads much."""
    low = high = np.full(len(columns), np.nan, np.float32)
    for first in range(0, len(values), _ROWS_AT_ONCE):
        block = to_host(values[first : first + _ROWS_AT_ONCE, columns])
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        constant = ~(low < high)
        columns, low, high = columns[constant], low[constant], high[constant]
        if len(columns) == 0:
            break
    return columns.tolist() if len(values) else []
