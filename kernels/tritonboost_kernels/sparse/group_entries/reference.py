"""NumPy reference for grouping a sparse table's entries by column and bin."""

import numpy as np

from tritonboost_kernels.sparse.records import SparseRows


def group_entries(
    table: SparseRows, first_cell: np.ndarray, ends: np.ndarray, rows: np.ndarray
) -> None:
    """Append each entry's row to its cell, unless that is the cell of the absent bin.

    A counting sort calls this twice: to count the cells' entries, and then to place them.

    - `first_cell`: int32 (columns + 1,), as in `SparseColumns`.
    - `ends`: int64 (cells,), where each cell's next entry goes. It is moved past the new ones.
    - `rows`: int32, filled in any order within a cell. If it is empty, entries are only counted.
    """
    is_listed = table.bin != table.absent[table.column]
    column = table.column[is_listed]
    cell = np.minimum(first_cell[column] + table.bin[is_listed], first_cell[column + 1] - 1)
    counts = np.bincount(cell, minlength=len(ends))
    if len(rows):
        row = np.repeat(np.arange(len(table.start) - 1), np.diff(table.start))[is_listed]
        shift = np.repeat(ends - (np.cumsum(counts) - counts), counts)
        rows[np.arange(len(cell)) + shift] = row[np.argsort(cell, kind="stable")]
    ends += counts
