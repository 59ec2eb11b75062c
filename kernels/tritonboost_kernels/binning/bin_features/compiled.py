"""Numba code for turning feature values into byte bins. Each thread takes a range of rows."""

import numpy as np
from numba import uint8, uint32, uint64

from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import MISSING_BIN, Bins

_BLOCK_ROWS = 256


@internal
def _bin_rows(task, n_tasks, features, cuts, first_row, by_row, by_column, has_missing):
    values, found = np.empty(_BLOCK_ROWS, np.float32), np.empty(_BLOCK_ROWS, np.uint32)
    start, stop = share_of(task, n_tasks, len(features))
    for first in range(start, stop, uint64(_BLOCK_ROWS)):
        n_rows, target = min(stop - first, uint64(_BLOCK_ROWS)), uint64(first_row) + first
        for feature in range(uint64(len(cuts))):
            for row in range(n_rows):
                values[row], found[row] = features[first + row, feature], 0
            # All rows take each step of the binary search together, so none waits for its loads.
            for bit in range(7, -1, -1):
                step = uint32(1 << bit)
                for row in range(n_rows):
                    cut = cuts[feature, uint32(found[row] + step - uint32(1))]
                    found[row] += step * uint32(cut <= values[row])
            any_missing = False
            for row in range(n_rows):
                is_missing = values[row] != values[row]
                bin = uint8(MISSING_BIN) if is_missing else uint8(found[row])
                by_column[feature, target + row] = by_row[target + row, feature] = bin
                any_missing |= is_missing
            if any_missing:
                has_missing[feature] = 1  # threads can only agree


@compiled
def _bin_features(team, features, cuts, first_row, by_row, by_column, has_missing):
    arguments = features, cuts, first_row, by_row, by_column, has_missing
    run_tasks(team, _bin_rows, count_tasks(team, features.size, 4096), arguments)


def bin_features(features: np.ndarray, cuts: np.ndarray, first_row: int, bins: Bins) -> None:
    """Bin a block of rows, and flag the features that have missing values; see the reference."""
    _bin_features(
        current_team(), features, cuts, first_row, bins.by_row, bins.by_column, bins.has_missing
    )
