"""From sparse values and their cuts to bins, by row and by column."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.sparse import SparseValues
from tritonboost.data.table import row_blocks
from tritonboost_kernels.records import Array
from tritonboost_kernels.sparse.columns.reference import number_cells
from tritonboost_kernels.sparse.records import SparseColumns, SparseCuts, SparseRows


def bin_rows(values: SparseValues, cuts: SparseCuts, backend: Backend) -> SparseRows:
    """Bin a table under `cuts`, on the host. Its floats reach the device a block at a time."""
    entries, placed = values.entries, backend.upload_all(cuts)
    column = backend.upload(entries.indices.astype(np.int32, copy=False))
    every = backend.upload(np.arange(values.shape[1], dtype=np.int32))
    bins, absent = backend.zeros(len(column), np.uint8), backend.zeros(len(every), np.uint8)
    for block in row_blocks(len(column), 1):
        floats = backend.upload(entries.data[block])
        backend.ops.bin_entries(floats, column[block], placed, bins[block])
    backend.ops.bin_entries(backend.upload(values.absent), every, placed, absent)
    start = backend.upload(entries.indptr.astype(np.int64))
    return SparseRows(start, column, bins, absent, every[None])


def group_rows(table: SparseRows, cuts: SparseCuts, backend: Backend) -> SparseColumns:
    """The same table by column, for trees to grow on."""
    first_cell = number_cells(cuts)
    counts, first_cell = backend.zeros(int(first_cell[-1]), np.int64), backend.upload(first_cell)
    backend.ops.group_entries(table, first_cell, counts, backend.zeros(0, np.int32))
    start = np.cumsum(np.insert(to_host(counts), 0, 0))
    rows = backend.zeros(int(start[-1]), np.int32)
    backend.ops.group_entries(table, first_cell, backend.upload(start[:-1].copy()), rows)
    return SparseColumns(first_cell, backend.upload(start), rows, table.absent, table.columns)


def join_rows(
    parts: Sequence[SparseRows | csr_array], columns: np.ndarray, backend: Backend
) -> SparseRows:
    """Tables side by side, which trees read by `columns`. A uint8 matrix's absent bins are 0."""
    matrices, absent = [], []
    for part in parts:
        if isinstance(part, SparseRows):
            start, column, bins, own, _ = map(to_host, part)
            matrices.append(csr_array((bins, column, start), (len(start) - 1, len(own))))
        else:
            own = np.zeros(part.shape[1], np.uint8)
            matrices.append(part)
        absent.append(own)
    joined = hstack(matrices, "csr")
    entries = joined.indptr.astype(np.int64), joined.indices.astype(np.int32), joined.data
    return backend.upload_all(SparseRows(*entries, np.concatenate(absent), columns))


def drop_zero_bins(by_column: Array) -> csr_array:
    """Dense uint8 bins (columns, rows) of any device, as a sparse matrix (rows, columns)."""
    return csr_array(to_host(by_column).T)


def join_cuts(parts: Sequence[SparseCuts | np.ndarray]) -> SparseCuts:
    """The cuts of several tables, end to end. A dense table's are padded with NaN."""
    counts, values = [np.zeros(1, np.int32)], []
    for part in parts:
        if isinstance(part, SparseCuts):
            counts.append(np.diff(part.start))
            values.append(part.value)
        else:
            counts.append(np.count_nonzero(is_cut := ~np.isnan(part), axis=1))
            values.append(part[is_cut])
    return SparseCuts(np.cumsum(np.concatenate(counts), dtype=np.int32), np.concatenate(values))


def sparse_binning_bytes(n_rows: int, n_stored: int) -> int:
    """The memory of a sparse table's bins while they are grouped, when both forms exist."""
    return 8 * n_rows + 9 * n_stored
