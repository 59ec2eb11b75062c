"""Numba code for turning feature values into byte bins. Each thread takes a range of rows."""

import numpy as np
from numba import uint64

from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import brief, internal
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import MISSING_BIN, Bins

_BLOCK_ROWS = 256


@internal
def _bin_rows(task, n_tasks, features, cuts, first_row, by_row, by_column, has_missing):
    start, stop = share_of(task, n_tasks, len(features))
    for first in range(start, stop, uint64(_BLOCK_ROWS)):
        for feature in range(uint64(len(cuts))):
            own = cuts[feature]
            for row in range(first, min(first + uint64(_BLOCK_ROWS), stop)):
                value, bin = features[row, feature], uint64(0)
                for bit in range(8):  # a binary search, with a product in place of each branch
                    step = uint64(128 >> bit)
                    bin += step * uint64(own[bin + step - uint64(1)] <= value)
                if value != value:
                    bin = uint64(MISSING_BIN)
                    if not has_missing[feature]:
                        has_missing[feature] = 1  # threads can only agree
                target = uint64(first_row) + row
                by_column[feature, target] = by_row[target, feature] = bin


@brief
def _bin_features(team, features, cuts, first_row, by_row, by_column, has_missing):
    arguments = features, cuts, first_row, by_row, by_column, has_missing
    run_tasks(team, _bin_rows, count_tasks(team, features.size, 4096), arguments)


def bin_features(features: np.ndarray, cuts: np.ndarray, first_row: int, bins: Bins) -> None:
    """Bin a block of rows, and flag the features that have missing values; see the reference."""
    _bin_features(
        current_team(), read_only(features), read_only(cuts), first_row, bins.by_row,
        bins.by_column, bins.has_missing,
    )  # fmt: skip
