"""The columns of a pandas, Polars or Arrow frame, each reached in constant time.

Narwhals lists all the names to find a column by its position, and its wrapper of a short column
costs more than the column's values do. So columns come from the frame's own library.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series, is_pyarrow_chunked_array

from tritonboost.data.views import without_views

Series = Any  # of pandas or Polars, or Arrow's chunked array

_CELLS_AT_ONCE = 1 << 18
_FIT_FLOAT32 = "?efbBhH"
_PLAIN = "?efd" + np.typecodes["AllInteger"]


class Frame:
    """A view of a data frame whose columns are reached by position."""

    def __init__(self, frame: nw.DataFrame, order: Sequence[int] | None = None) -> None:
        """`order` selects and reorders the columns of `frame`. None keeps them all."""
        self._frame, self._native = frame, frame.to_native()
        self._library = frame.implementation
        n_rows, width = frame.shape
        self._order = range(width) if order is None else order
        self.shape = n_rows, len(self._order)
        self._keys = frame.columns if self._library.is_pandas_like() else range(width)
        self._groups = _group_numbers(self._native) if self._library.is_pandas() else [None] * width
        self._series: dict[int, Series] = {}  # pandas is slow to make one

    def __getitem__(self, rows: slice | np.ndarray) -> "Frame":
        return Frame(self._frame[rows], self._order)

    def select(self, columns: Sequence[int]) -> "Frame":
        """A view of the columns at these positions."""
        return Frame(self._frame, [self._order[each] for each in columns])

    def column(self, column: int) -> Series:
        """The column at this position, as a series of the frame's own library."""
        if column not in self._series:
            get = self._native.to_series if self._library.is_polars() else self._native.__getitem__
            self._series[column] = get(self._keys[self._order[column]])
        return self._series[column]

    def is_plain(self, column: int) -> bool:
        """Whether the column's type is one of integers, floats or booleans."""
        return self._groups[self._order[column]] is not None or _is_plain(self.column(column))

    def list_inexact(self, columns: Sequence[int]) -> list[int]:
        """Those of `columns` that are not known to fit float32."""

        def fits(column: int) -> bool:
            if (group := self._groups[self._order[column]]) is not None:
                return group in _FIT_FLOAT32
            return str(getattr(series := self.column(column), "type", None) or series.dtype) in (
                "float",
                "Float32",
            )

        return [column for column in columns if not fits(column)]

    def read_plain(self, columns: Sequence[int]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Yield a few of `columns` at a time, with their values as an array (columns, rows).

        Those that `plain_numbers` does not read are left out.
        """
        groups = defaultdict(list)
        for column in columns:
            if (group := self._groups[self._order[column]]) is not None:
                groups[group].append(column)
            elif (values := plain_numbers(self.column(column))) is not None:
                yield [column], values[None]
        step = max(_CELLS_AT_ONCE // max(self.shape[0], 1), 1)
        for alike in groups.values():
            for some in (alike[first : first + step] for first in range(0, len(alike), step)):
                yield some, self._native.iloc[:, [self._order[each] for each in some]].to_numpy().T


def plain_numbers(series: Series) -> np.ndarray | None:
    """The values, with NaN for nulls, if the series' library gives them as NumPy's numbers."""
    if not _is_plain(series):
        return None
    values = series.to_numpy()
    return values if values.dtype.kind in "biuf" else None


def wrap(series: Series) -> nw.Series:
    """Wrap a series of any library in Narwhals' common interface."""
    return nw.from_native(without_views(series), series_only=True)


def every_nth(column: Series | np.ndarray, step: int) -> Series | np.ndarray:
    """Rows 0, `step`, 2 * `step` and so on of a series or an array."""
    column = without_views(column)
    return column.iloc[::step] if is_pandas_series(column) else column[::step]


def has_categorical_type(column: Series | np.ndarray) -> bool:
    """Whether the column's type is a categorical, an enum or an Arrow dictionary."""
    if isinstance(column, np.ndarray):
        return False
    kind = column.type if is_pyarrow_chunked_array(column) else column.dtype
    if is_polars_series(column):  # to print an Enum would list its categories
        return type(kind).__name__ in ("Categorical", "Enum")
    return str(kind).startswith(("category", "dictionary"))


def _is_plain(series: Series) -> bool:
    if is_pyarrow_chunked_array(series):
        from pyarrow import types

        kind = series.type
        return types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind)
    if is_polars_series(series):
        kind = series.dtype
        return kind.is_float() or kind.is_integer() or kind.to_python() is bool
    # The nullable types and Arrow's. A sparse column has no such attribute.
    return (
        is_pandas_series(series)
        and hasattr(series.dtype, "numpy_dtype")
        and series.dtype.kind in "biuf"
    )


def _group_numbers(frame: Any) -> list[str | None]:
    """A key for each column of a pandas frame that NumPy holds as numbers, the same for one type.

    pandas keeps such columns in matrices, and gives many of them as quickly as one.
    """
    return [
        each.char if isinstance(each, np.dtype) and each.isnative and each.char in _PLAIN else None
        for each in frame.dtypes.tolist()
    ]
