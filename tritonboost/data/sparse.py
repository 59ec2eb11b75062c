"""A sparse X, kept as its stored entries. Only the rows or columns asked for are made dense."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from tritonboost.backends.base import to_host
from tritonboost.backends.host_memory import available_bytes
from tritonboost_kernels.records import Array

# A table that stores a greater share of its cells trains faster as a dense one, to the same model.
MOST_STORED_SHARE = 0.1
_BLOCK_CELLS = 1 << 22


class AbsentIsMissing(csr_array):
    """A float32 sparse matrix whose absent entries are missing, as in XGBoost, and not zeros."""

    @staticmethod
    def of(matrix: Any) -> "AbsentIsMissing":
        """The same entries, of a sparse matrix in any format. It may share their memory."""
        with np.errstate(over="ignore"):
            return AbsentIsMissing(as_csr(matrix).astype(np.float32, copy=False))

    def toarray(self) -> np.ndarray:
        """The dense form, with NaN for the absent entries. A stored zero stays zero."""
        return SparseValues.of(self)[:]


class NamedMatrix(csr_array):
    """A sparse matrix whose columns have names, as a frame's do. A part of it has none."""

    column_names: tuple[str, ...] = ()

    @staticmethod
    def of(matrix: Any, names: Iterable[str]) -> "NamedMatrix":
        """The same entries, with a name for each column."""
        named = NamedMatrix(matrix)
        named.column_names = tuple(names)
        return named


def is_sparse(X: Any) -> bool:
    """Whether X is a SciPy sparse matrix."""
    return hasattr(X, "toarray")


def is_thin(n_stored: int, shape: tuple[int, ...]) -> bool:
    """Whether a table stores so few of its cells that trees are to grow on just those."""
    return n_stored <= MOST_STORED_SHARE * shape[0] * shape[1]


def as_csr(matrix: Any) -> csr_array:
    """A sparse matrix by row, with each row's columns rising and distinct. It may share memory."""
    by_row = matrix if isinstance(matrix, csr_array) else csr_array(matrix)
    if not by_row.has_canonical_format:
        by_row = by_row.copy()  # the caller's arrays are never changed
        by_row.sum_duplicates()
    return by_row


def check_dense_room(shape: tuple[int, ...], needed_bytes: int, cause: str) -> None:
    """Raise `MemoryError` if the dense form of a sparse table cannot fit. `cause` says when."""
    if needed_bytes > available_bytes():
        raise MemoryError(
            f"Sparse X of shape {shape} is made dense {cause}. That needs "
            f"{needed_bytes / 1e9:,.1f} GB, more than this machine has free."
        )


class SparseValues:
    """A float32 (rows, columns) table on the host, in which each column has one absent value.

    That is 0, or NaN, or the rank of 0 in a column of ranks. Indexing gives dense NumPy arrays, so
    code that reads a table a block at a time serves this one too. `take` and `select` stay sparse.
    """

    def __init__(self, entries: csr_array, absent: np.ndarray) -> None:
        """`entries` is float32 and as from `as_csr`, and `absent` is float32 (columns,)."""
        self.entries, self.absent, self.shape = entries, absent, entries.shape

    @staticmethod
    def of(matrix: Any, copy: bool = False) -> "SparseValues":
        """Convert a sparse matrix. Unless it is to `copy`, the result may share its memory."""
        absent = np.nan if isinstance(matrix, AbsentIsMissing) else 0
        with np.errstate(over="ignore"):
            entries = csr_array(as_csr(matrix)).astype(np.float32, copy=copy)
        return SparseValues(entries, np.full(matrix.shape[1], absent, np.float32))

    @staticmethod
    def of_dense(values: Array) -> "SparseValues":
        """The values other than 0 of a float32 table, on the host or a GPU."""
        step = max(_BLOCK_CELLS // values.shape[1], 1)
        blocks = (to_host(values[first : first + step]) for first in range(0, len(values), step))
        return SparseValues.of(vstack(list(map(csr_array, blocks))))

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        """The dense form, for `Backend.upload`."""
        return self[:]

    def __getitem__(self, index: Any) -> np.ndarray:
        """Some rows, or with `[:, columns]` some columns or one, as a dense array."""
        if not isinstance(index, tuple):
            part = self.take(index)
            dense = np.tile(self.absent, (len(part), 1))
            dense[part.list_rows(), part.entries.indices] = part.entries.data
            return dense
        if isinstance(index[1], slice | list | np.ndarray):
            return self.select(index[1])[index[0]]
        places = self._by_column[:, [index[1]]]
        dense = np.full(len(self), self.absent[index[1]])
        dense[places.indices] = self.entries.data[places.data]
        return dense[index[0]]

    def __setitem__(self, index: tuple[slice, int], dense: np.ndarray) -> None:
        """`[:, column] = dense`, which must have one value in all rows that store none."""
        places = self._by_column[:, [index[1]]]
        self.entries.data[places.data] = dense[places.indices]
        if len(others := np.delete(dense, places.indices)):
            self.absent[index[1]] = others[0]

    def take(self, rows: slice | np.ndarray) -> "SparseValues":
        """Some of the rows."""
        is_all = isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1)
        return self if is_all else SparseValues(self.entries[rows], self.absent.copy())

    def select(self, columns: Any) -> "SparseValues":
        """Some of the columns, in rising order."""
        return SparseValues(self.entries[:, columns], self.absent[columns])

    def with_zeros(self, columns: list[int]) -> "SparseValues":
        """A copy with 0 for NaN in these columns."""
        entries, is_chosen = self.entries.copy(), np.isin(np.arange(self.shape[1]), columns)
        entries.data[np.isnan(entries.data) & is_chosen[entries.indices]] = 0
        absent = np.where(np.isnan(self.absent) & is_chosen, np.float32(0), self.absent)
        return SparseValues(entries, absent)

    def list_rows(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(len(self)), np.diff(self.entries.indptr))

    def count(self, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """How many values of each column pass a test that maps floats to booleans."""
        column, width = self.entries.indices, self.shape[1]
        n_absent = len(self) - np.bincount(column, minlength=width)
        n_passed = np.bincount(column[test(self.entries.data)], minlength=width)
        return n_passed + n_absent * test(self.absent)

    @cached_property
    def _by_column(self) -> Any:
        """A CSC matrix of each entry's place in `entries`."""
        places = np.arange(self.entries.nnz), self.entries.indices, self.entries.indptr
        return csr_array(places, self.shape).tocsc()


class SparseSource:
    """A sparse matrix in its own type. Indexing makes some rows or one column dense."""

    def __init__(self, matrix: Any) -> None:
        self._given, self.shape = matrix, matrix.shape
        self.dtype, self.itemsize = matrix.dtype, matrix.dtype.itemsize

    def __getitem__(self, index: Any) -> np.ndarray:
        if not isinstance(index, tuple):
            return self.matrix[index].toarray()
        column = self._by_column[:, [index[1]]]
        dense = np.zeros(self.shape[0], self.dtype)
        if isinstance(self._given, AbsentIsMissing):
            dense[:] = np.nan
        dense[column.indices] = column.data
        return dense

    @cached_property
    def matrix(self) -> csr_array:
        """The matrix, as from `as_csr`."""
        return as_csr(self._given)

    @cached_property
    def _by_column(self) -> Any:
        return self.matrix.tocsc()


def take_values(values: Array, rows: np.ndarray) -> Array:
    """Some rows of a dense table or of `SparseValues`, in the same form."""
    return values.take(rows) if isinstance(values, SparseValues) else values[rows]
