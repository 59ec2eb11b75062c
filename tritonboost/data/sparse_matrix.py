"""The bins of a `FeatureMatrix` in sparse form. Its dense columns store all bins other than 0."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.matrix import FeatureMatrix, Flag
from tritonboost.data.sparse import SparseValues
from tritonboost.data.sparse_binning import (
    bin_rows,
    drop_zero_bins,
    group_rows,
    join_cuts,
    join_rows,
)
from tritonboost.data.stored import StoredTable
from tritonboost_kernels.records import Array
from tritonboost_kernels.sparse.records import SparseColumns, SparseCuts, SparseRows


class MatrixCuts(NamedTuple):
    """The cuts of a training matrix."""

    by_table: list[SparseCuts | np.ndarray]  # in the form of each table's own bins
    joined: SparseCuts  # of all columns, those of the levels included


def bin_sparse_matrix(
    matrix: FeatureMatrix, max_bin: int, backend: Backend
) -> tuple[SparseColumns, MatrixCuts]:
    """The bins and cuts to train on. A table of only numbers shares its own, without a copy."""
    by_table = [
        each.choose_sparse_cuts(max_bin, backend)
        if each.is_sparse
        else each.origin.bin(max_bin, backend).cuts
        for each in matrix.tables
    ]
    of_levels = np.repeat(matrix.level_cuts, list(map(len, matrix.levels)), axis=0)
    cuts = MatrixCuts(by_table, join_cuts([*by_table, of_levels]))
    if len(matrix.tables) == 1 and not matrix.levels:
        return matrix.tables[0].bin_sparse(max_bin, backend), cuts
    return group_rows(apply_sparse_cuts(matrix, cuts, backend), cuts.joined, backend), cuts


def apply_sparse_cuts(matrix: FeatureMatrix, cuts: MatrixCuts, backend: Backend) -> SparseRows:
    """The bins of any set, dense or sparse, under the cuts of training's matrix."""
    parts = [_bin_table(*each, backend) for each in zip(matrix.tables, cuts.by_table, strict=True)]
    if len(parts) == 1 and not matrix.levels:
        return parts[0]
    n_rows, n_features = matrix.shape
    if matrix.levels:
        parts.append(_join_levels([each for own in matrix.levels for each in own], n_rows))
    counts = np.ones(n_features, np.int32)  # of each feature's columns
    counts[n_features - len(matrix.levels) :] = list(map(len, matrix.levels))
    columns = np.cumsum(counts) - counts + np.arange(counts.max())[:, None] % counts
    return join_rows(parts, columns.astype(np.int32), backend)


def _bin_table(
    table: StoredTable, cuts: SparseCuts | np.ndarray, backend: Backend
) -> SparseRows | csr_array:
    if isinstance(cuts, np.ndarray):
        return drop_zero_bins(table.apply_cuts(cuts, backend).by_column)
    values = table.numbers()
    return bin_rows(values if table.is_sparse else SparseValues.of_dense(values), cuts, backend)


def _join_levels(columns: list[Array | Flag], n_rows: int) -> csr_array:
    rows, levels = [], []
    for column in columns:
        if isinstance(column, Flag):
            rows.append(column.rows)
            levels.append(np.ones(len(column.rows), np.uint8))
        else:
            rows.append(np.flatnonzero(dense := to_host(column)))
            levels.append(dense[rows[-1]])
    entries = np.concatenate(levels), np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    return csc_array(entries, (n_rows, len(columns))).tocsr()
