"""Numba code for grouping entries by column and bin. One thread keeps each cell's rows in order."""

import numpy as np

from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import brief
from tritonboost_kernels.sparse.records import SparseRows


@brief
def _group_entries(start, columns, bins, absent, first_cell, ends, rows):
    for row in range(len(start) - 1):
        for entry in range(start[row], start[row + 1]):
            column = columns[entry]
            if bins[entry] != absent[column]:
                cell = min(first_cell[column] + bins[entry], first_cell[column + 1] - 1)
                if len(rows):
                    rows[ends[cell]] = row
                ends[cell] += 1


def group_entries(
    table: SparseRows, first_cell: np.ndarray, ends: np.ndarray, rows: np.ndarray
) -> None:
    """Append each entry's row to its cell, or only count; see the reference."""
    _group_entries(*map(read_only, (*table[:4], first_cell)), ends, rows)
