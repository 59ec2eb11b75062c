"""Numba code for turning stored values into byte bins. Each thread takes a range of entries."""

import numpy as np

from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.records import MISSING_BIN
from tritonboost_kernels.sparse.records import SparseCuts


@threaded
def _bin_entries(task, n_tasks, values, column, start, cuts, bins):
    for entry in range(*share_of(task, n_tasks, len(values))):
        value, first = values[entry], start[column[entry]]
        low, count = first, start[column[entry] + 1] - first
        while count:  # a binary search, with a product in place of each branch
            half = count >> 1
            low += (count - half) * (cuts[low + half] <= value)
            count = half
        bins[entry] = low - first if value == value else MISSING_BIN


def bin_entries(values: np.ndarray, column: np.ndarray, cuts: SparseCuts, bins: np.ndarray) -> None:
    """Bin each value by its column's cuts; see the reference."""
    _bin_entries(plan_tasks(len(values), 4096), *map(read_only, (values, column, *cuts)), bins)
