"""In a table with many zeros, a column that lacks missing values treats them as it does zero.

Nothing is learned about their side there, so any will do. This one makes an export score a sparse
matrix as we do, although XGBoost takes its absent entries as missing. The rule looks only at the
values, so that a sparse matrix and its dense form still give one model.
"""

from typing import Any

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.sampling import zero_rows
from tritonboost.data.shard import Shard
from tritonboost.data.sparse import AbsentIsMissing, SparseValues, as_csr, is_sparse, take_values
from tritonboost.data.table import Table, row_blocks
from tritonboost_kernels.records import Array

_LEAST_ZEROS = 1 / 3  # from here on, a sparse matrix of float64 saves memory


def find_sparse_columns(X: Any) -> tuple[int, ...]:
    """The columns in which a sparse matrix leaves out zeros. A dense table has none."""
    if not is_sparse(X) or isinstance(X, AbsentIsMissing):
        return ()
    n_stored = np.bincount(as_csr(X).indices, minlength=X.shape[1])
    return tuple(np.flatnonzero(n_stored < X.shape[0]).tolist())


def find_zero_columns(table: Table, shard: Shard) -> list[int]:
    """The columns that hold zeros and no missing value, if the table has many zeros."""
    if table.columns.kinds is not None:  # XGBoost needs a frame for such a model's labels
        return []
    sample = zero_rows(shard.n_rows, table.columns.count)
    n_zeros = sum(shard.collect(_count_zeros(take_values(table.values, shard.find(sample)))))
    if n_zeros < _LEAST_ZEROS * len(sample) * table.columns.count:
        return []
    zeros, missing = _count(table.values[:0] if shard.is_empty else table.values, shard)
    ranked = table.columns.breaks or {}  # their zeros are no zeros of X
    return [
        each for each in np.flatnonzero((zeros > 0) & (missing == 0)).tolist() if each not in ranked
    ]


def fill_with_zeros(table: Table, columns: list[int]) -> Array:
    """An evaluation set's values with 0 for NaN in these columns. It is a copy only if need be.

    Growing trees then score the set as the model will, although their sides are not yet set.
    """
    if not (gapped := [each for each in columns if table.n_present[each] < len(table.values)]):
        return table.values
    if isinstance(table.values, SparseValues):
        return table.values.with_zeros(gapped)
    values = table.values * 1  # a copy, on any device
    for column in gapped:
        own = values[:, column]
        own[own != own] = 0
    return values


def _count_zeros(values: Array) -> int:
    if isinstance(values, SparseValues):
        return int(values.count(lambda own: own == 0).sum())
    blocks = (values[rows] for rows in row_blocks(*values.shape))  # which reads those of batches
    return sum(int(np.count_nonzero(to_host(each == 0))) for each in blocks)


def _count(values: Array, shard: Shard) -> np.ndarray:
    """Count each column's zeros and missing values over all shards: int64 (2, columns)."""
    if isinstance(values, SparseValues):  # which one process holds whole
        return np.array([values.count(lambda own: own == 0), values.count(np.isnan)])
    counts = np.zeros((2, values.shape[1]), np.int64)
    for block in (values[rows] for rows in row_blocks(*values.shape)):
        counts += [to_host((block == 0).sum(0)), to_host((block != block).sum(0))]
    return np.sum(shard.collect(counts), axis=0)
