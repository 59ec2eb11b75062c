"""The numeric columns of a frame or a matrix: as float32, or one at a time in their own type."""

from typing import Any

import narwhals as nw
import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.breaks import NUMBERS, Breaks
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.data.frames import Frame, Series, plain_numbers, wrap
from tritonboost.data.numerals import are_strings, read_numerals
from tritonboost.data.sparse import SparseSource, SparseValues
from tritonboost.data.times import read_times
from tritonboost_kernels.records import Array


def is_numeric_matrix(source: Any) -> bool:
    """Whether `source` is a matrix of numbers, and no frame or matrix of other values."""
    if isinstance(source, np.ndarray):
        return source.dtype.kind in "biuf"
    return not isinstance(source, Frame)


def unmask(array: Array) -> Array:
    """A masked array of numbers as a plain one with NaN. Anything else as it is."""
    if isinstance(array, np.ma.MaskedArray) and is_numeric_matrix(array):
        return np.where(array.mask, np.nan, array.data)
    return array


class Numbers:
    """The numeric columns of a frame, a NumPy array, a `SparseSource` or a GPU tensor."""

    def __init__(self, source: Any, columns: Columns, kept: np.ndarray | None = None) -> None:
        """All methods but `to_float32` see only the rows `kept`, if those are given."""
        self._source, self._columns, self._kept = source, columns, kept

    def to_float32(self) -> Array:
        """Convert to float32 (rows, columns), with ranks in the columns that have breaks.

        The result may be the source itself. That of a `SparseSource` is `SparseValues`.
        """
        source, breaks = self._source, self._columns.breaks or {}
        values: Array
        with np.errstate(over="ignore"):
            if not is_numeric_matrix(source):
                values = self._gather([n for n in self._columns.of_kind(NUMBER) if n not in breaks])
            elif isinstance(source, SparseSource):
                values = SparseValues.of(source.matrix, copy=bool(breaks))
            elif isinstance(source, np.ma.MaskedArray):
                values = source.data.astype(np.float32)
                np.copyto(values, np.nan, where=source.mask)
            elif isinstance(source, np.ndarray):
                values = source.astype(np.float32, order="F" if breaks else "K", copy=bool(breaks))
            else:
                values = source.float().clone() if breaks else source.float()
        for column, own in breaks.items():
            self.write_ranks(column, own, values)
        return values

    def list_inexact(self) -> list[int]:
        """The columns whose type holds numbers that float32 does not."""
        source = self._source
        if isinstance(source, Frame):
            return source.list_inexact(self._columns.of_kind(NUMBER))
        is_exact = str(source.dtype).endswith("float32") or source.itemsize < 4
        return [] if is_exact and is_numeric_matrix(source) else self._columns.of_kind(NUMBER)

    def take(self, rows: np.ndarray, columns: list[int]) -> np.ndarray:
        """Some rows of some columns, as float64 (rows, columns) on the host."""
        rows, source = rows if self._kept is None else self._kept[rows], self._source
        if is_numeric_matrix(source):
            return to_host(unmask(source[rows]))[:, columns].astype(np.float64)
        return Numbers(source[rows], self._columns)._gather(columns, np.float64)[:, columns]

    def take_entries(self, rows: np.ndarray, columns: list[int]) -> Any:
        """Like `take`, from a `SparseSource` to a CSR matrix."""
        rows = rows if self._kept is None else self._kept[rows]
        return self._source.matrix[rows][:, columns].astype(np.float64)

    def read(self, column: int, unit: str) -> tuple[np.ndarray, np.ndarray]:
        """Which rows have a value, and those values as float64 or 64-bit integers, on the host."""
        source, label = self._source, self._columns.label(column)
        if isinstance(source, Frame):
            given = source.column(column)
        else:
            given = to_host(unmask(source[:, column]))
        if unit != NUMBERS:
            is_present, values = read_times(given, unit, label)
        elif not isinstance(given, np.ndarray) and (series := wrap(given)).dtype.is_integer():
            is_present, values = ~series.is_null().to_numpy(), series.drop_nulls().to_numpy()
        else:
            values = given if is_numeric_matrix(source) else self._read_floats(column)
            is_present = values == values
            values = values[is_present]
            if str(getattr(given, "dtype", "")) == "object":
                whole = np.array(np.asarray(given)[is_present].tolist())  # Python's are exact
                values = whole if whole.dtype.kind in "iu" else values
        if self._kept is not None:
            is_kept = np.zeros(len(is_present), bool)
            is_kept[self._kept] = True
            is_present, values = is_present[self._kept], values[is_kept[is_present]]
        if values.dtype.kind == "f" or values.dtype == np.uint64:
            return is_present, values.astype(np.float64) + 0 if values.dtype.kind == "f" else values
        return is_present, values.astype(np.int64)

    def write_ranks(self, column: int, breaks: Breaks, values: Array) -> None:
        """Write a column's ranks among `breaks` into that column of `values`, (rows, columns)."""
        if breaks.unit == NUMBERS and is_numeric_matrix(self._source):
            own = unmask(self._source[:, column])
            values[:, column] = breaks.rank(own if self._kept is None else own[self._kept])
        else:
            is_present, present = self.read(column, breaks.unit)
            values[:, column] = np.nan
            if len(present):
                values[is_present, column] = breaks.rank(present)

    def _gather(self, numeric: list[int], dtype: type = np.float32) -> np.ndarray:
        """An array of the source's shape with the `numeric` columns filled, and zeros elsewhere."""
        values, left = np.zeros(self._source.shape, dtype, order="F"), dict.fromkeys(numeric)
        for some, block in (
            self._source.read_plain(numeric) if isinstance(self._source, Frame) else ()
        ):
            values.T[some[0] if len(some) == 1 else some] = block
            for column in some:
                del left[column]
        for column in left:
            values[:, column] = self._read_floats(column)
        return values

    def _read_floats(self, column: int) -> np.ndarray:
        source, label = self._source, self._columns.label(column)
        if isinstance(source, Frame):
            return _read_series(source.column(column), label)
        return _read_objects(source[:, column], label)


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
