"""The numeric columns of a frame, or of a matrix of Python objects, as float32."""

import narwhals as nw
import numpy as np

from tritonboost.data.columns import NUMBER, Columns
from tritonboost.data.frames import Frame, Series, plain_numbers, wrap
from tritonboost.data.narrowing import constant_columns, narrow
from tritonboost.data.numerals import are_strings, read_numerals


def gather_numbers(source: Frame | np.ndarray, columns: Columns, *, training: bool) -> np.ndarray:
    """float32 (rows, columns), with zeros in the columns of other kinds."""
    values = np.zeros(source.shape, np.float32, order="F")
    numeric = columns.of_kind(NUMBER)
    done = _copy_plain(source, numeric, values, training) if isinstance(source, Frame) else set()
    for index in numeric:
        if index not in done:
            label = columns.label(index)
            column = (
                _read_series(source.column(index), label)
                if isinstance(source, Frame)
                else _read_objects(source[:, index], label)
            )
            values[:, index, None] = narrow(column[:, None], [label], training=training)
    return values


def _copy_plain(frame: Frame, numeric: list[int], values: np.ndarray, training: bool) -> set[int]:
    """Returns the columns that are now in `values`, and that `narrow` would not warn about."""
    copied, rounded = [], []
    with np.errstate(over="ignore"):
        for some, block in frame.read_plain(numeric):
            values.T[some[0] if len(some) == 1 else some] = block
            copied += some
            if block.itemsize >= 4 and block.dtype != np.float32:
                rounded += some
    if not rounded:
        return set(copied)
    infinite = np.flatnonzero(np.isinf(values).any(axis=0)).tolist()
    constant = constant_columns(values, np.array(rounded)) if training else []
    return set(copied) - set(rounded).intersection(infinite + constant)


def _read_series(native: Series, label: object) -> np.ndarray:
    if (values := plain_numbers(native)) is not None:
        return values
    series = wrap(native)
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        values = series.to_numpy()
        # Nulls among booleans, and decimals, come out as objects.
        return values if values.dtype.kind in "biuf" else series.cast(nw.Float64).to_numpy()
    if series.dtype in (nw.Object, nw.Unknown, nw.String):
        present = ~series.is_null().to_numpy()
        values = np.full(len(series), np.nan)
        values[present] = _read_objects(series.to_numpy()[present].astype(object), label)
        return values
    raise TypeError(f"Column {label!r} has type {series.dtype}. Convert it to numbers, or drop it.")


def _read_objects(values: np.ndarray, label: object) -> np.ndarray:
    """Python numbers and None are accepted, or strings that spell numbers, but not a mix."""
    if are_strings(values):
        return read_numerals(values, label)
    refused = (str, bytes, np.datetime64, np.timedelta64, complex)
    kinds = {kind.__name__ for kind in set(map(type, values)) if issubclass(kind, refused)}
    try:
        if not kinds:
            return values.astype(np.float64)
        cause = f"it holds {', '.join(sorted(kinds))}"
    except (TypeError, ValueError, OverflowError) as error:
        cause = str(error)
    raise TypeError(f"Column {label!r} is not numeric: {cause}. Convert it to numbers, or drop it.")
