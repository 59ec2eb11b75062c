"""The user's X as a float32 matrix, with any columns that are not numbers beside it."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from tritonboost.backends.base import to_host
from tritonboost.data.breaks import Breaks
from tritonboost.data.categories import Coded, holds_labels, read_labels, read_vectors
from tritonboost.data.columns import (
    CATEGORY,
    EMBEDDING,
    NUMBER,
    TEXT,
    Columns,
    as_list,
    read_declared,
)
from tritonboost.data.foreign import is_foreign, read_foreign
from tritonboost.data.frames import Frame, Series
from tritonboost.data.numeric import Numbers, is_numeric_matrix
from tritonboost.data.objects import as_array
from tritonboost.data.sparse import (
    NamedMatrix,
    SparseSource,
    SparseValues,
    check_dense_room,
    is_sparse,
    is_thin,
)
from tritonboost.data.times import find_time_unit
from tritonboost.data.views import without_views
from tritonboost_kernels.records import MAX_FEATURES, MAX_ROWS, Array

_BLOCK_CELLS = 1 << 23
_CACHED_CELLS = 1 << 18
_LEAST_FRAME_ROWS = 1024  # the fewest rows of a frame to convert at once


@dataclass(frozen=True)
class Table:
    """A set's features, on the host or a GPU. The memory may be the caller's: never write to it."""

    # float32 (rows, features): a NumPy array or a GPU tensor with any strides, or `SparseValues`
    values: Array
    columns: Columns
    # The columns of other kinds. What `values` holds in their places means nothing.
    coded: Mapping[int, Coded] = field(default_factory=dict)
    vectors: Mapping[int, np.ndarray] = field(default_factory=dict)

    def take(self, rows: slice | np.ndarray) -> "Table":
        """Select rows of all columns. Sparse values become dense."""
        coded = {column: each.take(rows) for column, each in self.coded.items()}
        vectors = {column: each[rows] for column, each in self.vectors.items()}
        return Table(self.values[rows], self.columns, coded, vectors)

    def without_numbers(self) -> "Table":
        """Drop the numeric columns: `values` keeps its number of rows, but has no columns."""
        return replace(self, values=np.zeros((len(self.values), 0), np.float32))

    @cached_property
    def n_present(self) -> np.ndarray:
        """How many values of each column are not missing."""
        if isinstance(self.values, SparseValues):
            return len(self.values) - self.values.count(np.isnan)
        blocks = (self.values[rows] for rows in row_blocks(*self.values.shape))
        return np.sum([to_host((block == block).sum(0)) for block in blocks], axis=0)


def row_blocks(
    n_rows: int, n_columns: int, most: int = MAX_ROWS, cells: int | None = None
) -> Iterator[slice]:
    """Ranges of rows small enough to pass through a device one at a time."""
    step = max(min((cells or _BLOCK_CELLS) // max(n_columns, 1), most), 1)
    return (slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step))


def read_training_table(
    X: Any,
    columns: Columns | None,
    declaring: Mapping[str, Any],
    *,
    least_rows: int = 1,
    keeps_sparse: bool = False,
) -> Table:
    """Check and convert all of X for training or evaluation. It must match any `columns`.

    `declaring` holds the parameters that give columns their kinds. If it `keeps_sparse`, a matrix
    that stores few of its cells gives `SparseValues`.
    """
    source, names = _open(X)
    if columns is not None:
        source = _match(source, names, columns)
    n_rows, n_features = shape = tuple(source.shape)
    if n_rows < least_rows or n_features == 0:
        lacking = "feature" if n_features == 0 else "sample"
        raise ValueError(f"X has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required.")
    if n_rows > MAX_ROWS or n_features > MAX_FEATURES:
        raise ValueError(
            f"X has shape {shape}; the limits are {MAX_ROWS:,} rows and {MAX_FEATURES:,} features."
        )
    if columns is None:
        columns = _find_kinds(source, Columns(n_features, names), declaring)
    for column, kind in read_declared(declaring, columns).items():
        if columns.kinds is None or columns.kinds[column] != kind:
            raise ValueError(f"Column {columns.label(column)!r} is no {kind} in init_model.")
    return _read(SparseSource(source) if keeps_sparse and _is_thin(source) else source, columns)


def open_matched(X: Any, columns: Columns) -> Any:
    """X as a `Frame` or a matrix, with these columns in their order. No value is converted."""
    return _match(*_open(X), columns)


def open_numbers(X: Any, columns: Columns, kept: np.ndarray | None) -> Numbers:
    """Open the numeric columns of an X that was read with `columns`, in their original types."""
    source = open_matched(X, columns)
    return Numbers(SparseSource(source) if is_sparse(source) else _densify(source), columns, kept)


def read_column(X: Any, column: int) -> Series | np.ndarray:
    """One of X's columns by its position, in its own type and on the host."""
    return _column(_open(X)[0], column)


def find_names(X: Any) -> list[str] | None:
    """The names of X's columns, if it is a frame."""
    names = _open(X)[1]
    return None if names is None else list(names)


def find_columns(X: Any, declaring: Mapping[str, Any]) -> Columns:
    """The names and kinds of X's columns. `declaring` holds `cat_features` and its kin."""
    source, names = _open(X)
    return _find_kinds(source, Columns(source.shape[1], names), declaring)


class Source:
    """An X to predict for. It is converted a block at a time, so memory does not grow with it."""

    is_sparse = False  # whether X is a sparse matrix that stores few of its cells

    def __init__(self, X: Any, columns: Columns, layout: Any = None, dialect: Any = None) -> None:
        """`layout` is `feature_layout`, and `dialect` is that of the model's features."""
        (source, names), self._dialect = _open(X), dialect
        self._layout = None if layout is None else _read_layout(layout, columns, source.shape[1])
        source = _match(source, names, columns) if layout is None else source
        self._source = source.tocsr() if hasattr(source, "tocsr") else source
        self.is_sparse = _is_thin(self._source)
        self._columns, self.shape = columns, (source.shape[0], columns.count)
        self.tensor = source if hasattr(source, "is_cuda") else None  # if it is on a GPU
        # The latest conversions with their first rows: two, since a thread may lag behind.
        self._stretches: deque[tuple[int, Table]] = deque(maxlen=2)
        self._lock = Lock()

    def read(self, rows: slice) -> Table:
        """Convert a range of rows to a `Table`. Threads may call this at the same time."""
        n_rows = rows.stop - rows.start
        is_short = 0 < n_rows < min(_LEAST_FRAME_ROWS, self.shape[0]) and rows.step is None
        if not (is_short and isinstance(self._source, Frame)):
            return self._convert(rows)
        # Each conversion pays a fixed price for each of a frame's columns, and the more columns
        # there are, the shorter the blocks. So neighbouring blocks share one.
        with self._lock:
            first, table = self._stretch_around(rows)
        return table.take(slice(rows.start - first, rows.stop - first))

    @property
    def n_stored(self) -> int:
        """The number of entries, if X `is_sparse`."""
        return int(self._source.nnz)

    def read_sparse(self, rows: slice) -> SparseValues:
        """Convert a range of rows without making them dense, if X `is_sparse`."""
        return Numbers(SparseSource(self._translate(rows)), self._columns).to_float32()

    def narrow(self, kept: list[int], columns: Columns) -> "Source":
        """The source of just the columns `kept`, which `columns` describes, if X `is_sparse`."""
        places = kept if self._layout is None else [self._layout[each] for each in kept]
        return Source(self._source[:, places], columns, None, self._dialect)

    def _stretch_around(self, rows: slice) -> tuple[int, Table]:
        for first, table in self._stretches:
            if first <= rows.start and rows.stop <= first + len(table.values):
                return first, table
        n_rows = rows.stop - rows.start
        length = -(-_LEAST_FRAME_ROWS // n_rows) * n_rows
        first = rows.start // length * length
        stop = min(max(first + length, rows.stop), self.shape[0])
        self._stretches.append((first, self._convert(slice(first, stop))))
        return self._stretches[-1]

    def _convert(self, rows: slice) -> Table:
        return _read(self._translate(rows), self._columns, first_row=rows.start)

    def _translate(self, rows: slice) -> Any:
        block = self._source if rows == slice(0, self.shape[0]) else self._source[rows]
        block = block if self._layout is None else _select(block, self._layout)
        return block if self._dialect is None else self._dialect.translate(self._columns, block)


class ConvertedSource(Source):
    """An X on the host that has been converted whole."""

    def __init__(self, table: Table) -> None:
        self._table, self.shape, self.tensor = table, table.values.shape, None

    def read(self, rows: slice) -> Table:
        return self._table.take(rows)


def _read_layout(layout: Any, columns: Columns, width: int) -> list[int]:
    places = [
        Columns(width, None).place(each, "feature_layout")
        for each in as_list(layout, "feature_layout")
    ]
    if len(set(places)) != len(places) or len(places) != columns.count:
        raise ValueError(
            f"feature_layout must give {columns.count} different positions, one for each feature."
        )
    return places


def _find_kinds(source: Any, columns: Columns, declaring: Mapping[str, Any]) -> Columns:
    kinds = read_declared(declaring, columns)
    if not is_numeric_matrix(source):
        undeclared = (column for column in range(columns.count) if column not in kinds)
        if isinstance(source, Frame):
            undeclared = (column for column in undeclared if not source.is_plain(column))
        times = {}
        for column in list(undeclared):
            if holds_labels(given := _column(source, column)):
                kinds[column] = CATEGORY
            elif unit := find_time_unit(given):
                times[column] = Breaks.none(unit)
        columns = replace(columns, breaks=times or None)
    if not kinds:
        return columns
    return replace(columns, kinds=tuple(kinds.get(each, NUMBER) for each in range(columns.count)))


def _read(source: Any, columns: Columns, *, first_row: int = 0) -> Table:
    source = source if isinstance(source, Frame) else _densify(source)
    values = Numbers(source, columns).to_float32()
    labelled = columns.of_kind(CATEGORY, TEXT)
    coded = dict(zip(labelled, _read_labelled(source, labelled, columns), strict=True))
    vectors = {
        column: read_vectors(_column(source, column), columns.label(column), first_row)
        for column in columns.of_kind(EMBEDDING)
    }
    return Table(values, columns, coded, vectors)


def _read_labelled(source: Any, labelled: list[int], columns: Columns) -> list[Coded]:
    names = map(columns.label, labelled)
    if source.shape[0] * len(labelled) <= _BLOCK_CELLS:
        return list(map(read_labels, (_column(source, each) for each in labelled), names))
    with ThreadPoolExecutor() as pool:  # a GPU would otherwise wait on this for most of a fit
        if isinstance(source, Frame):  # pandas does not promise that threads may share a frame
            return list(pool.map(read_labels, map(source.column, labelled), names))
        if type(source) is np.ndarray and source.flags.c_contiguous:
            return list(pool.map(read_labels, _transpose(source, labelled, pool), names))
        return list(
            pool.map(lambda each, name: read_labels(_column(source, each), name), labelled, names)
        )


def _transpose(matrix: np.ndarray, columns: list[int], pool: ThreadPoolExecutor) -> np.ndarray:
    """`matrix.T[columns]`, in blocks that stay in the cache, so that memory is read only once."""
    result = np.empty((len(columns), len(matrix)), matrix.dtype)

    def copy(rows: slice) -> None:
        result[:, rows] = matrix[rows].T[columns]

    list(pool.map(copy, row_blocks(len(matrix), matrix.shape[1], cells=_CACHED_CELLS)))
    return result


def _column(source: Any, column: int) -> Series | np.ndarray:
    return source.column(column) if isinstance(source, Frame) else to_host(source[:, column])


def _select(source: Any, columns: list[int]) -> Any:
    return source.select(columns) if isinstance(source, Frame) else source[:, columns]


def _match(source: Any, found: tuple[str, ...] | None, columns: Columns) -> Any:
    """Columns are matched by name if both sides have names, else by position."""
    if columns.names is not None and found is not None:
        if found == columns.names:
            return source
        spelled = tuple(name.replace(" ", "_") for name in found)  # as in LightGBM's files
        found = spelled if sorted(spelled) == sorted(columns.names) else found
        if missing_or_extra := _describe_difference(columns.names, found):
            raise ValueError(f"X's columns are not those of training: {missing_or_extra}.")
        place = {name: index for index, name in enumerate(found)}
        return _select(source, [place[name] for name in columns.names])
    if source.shape[1] != columns.count:
        raise ValueError(
            f"X has {source.shape[1]} features, but TritonBoost is expecting {columns.count} "
            "features as input."
        )
    return source


def _describe_difference(expected: Sequence[str], found: Sequence[str]) -> str:
    differences = {"missing": set(expected) - set(found), "extra": set(found) - set(expected)}
    return "; ".join(f"{kind} {sorted(names)}" for kind, names in differences.items() if names)


def _open(X: Any) -> tuple[Any, tuple[str, ...] | None]:
    """A two-dimensional frame, sparse matrix or array, and the names of its columns."""
    try:
        frame = X if type(X) is np.ndarray else nw.from_native(without_views(X), pass_through=True)
    except DuplicateError as error:
        raise ValueError(f"X has duplicate column names. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    if isinstance(frame, nw.DataFrame):
        names = tuple(str(name) for name in frame.columns)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"X has duplicate column names: {repeated}.")
        return Frame(frame), names

    if is_foreign(X):
        X = read_foreign(X)
    elif not is_sparse(X):
        X = as_array(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must have two dimensions, rows and features, but has shape {tuple(X.shape)}. "
            "Reshape your data: X.reshape(-1, 1) for one feature, X.reshape(1, -1) for one row."
        )
    if X.dtype.kind == "c" if hasattr(X.dtype, "kind") else X.is_complex():
        raise ValueError("Complex data not supported.")
    return X, (X.column_names or None) if isinstance(X, NamedMatrix) else None


def _is_thin(source: Any) -> bool:
    return is_sparse(source) and is_thin(source.nnz, source.shape)


def _densify(source: Any) -> Array:
    if is_sparse(source):
        needed = source.shape[0] * source.shape[1] * (source.dtype.itemsize + 4)
        check_dense_room(source.shape, needed, "in a process_group, or if over a tenth is stored")
        return source.toarray()
    is_subclass = isinstance(source, np.ndarray) and not isinstance(source, np.ma.MaskedArray)
    return np.asarray(source) if is_subclass else source
