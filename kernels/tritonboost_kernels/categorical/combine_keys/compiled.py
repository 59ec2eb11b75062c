"""Numba code for hashing each row's categories into the label of a key.

Hashes are uint64 here, since only unsigned overflow is sure to wrap around.
"""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.categorical.combine_keys.reference import MULTIPLIER
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, EQUALS, KeyColumns, Keys
from tritonboost_kernels.common.hashing.compiled import random_bits
from tritonboost_kernels.cpu.compiling import inlined, internal
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@inlined
def _extend(hash, value):
    return (hash + uint64(value) * uint64(MULTIPLIER)) * uint64(MULTIPLIER)


@internal
def hash_key(parts, codes, columns, rows, hashes):
    """Extend `hashes` by one key's components in each of `rows`. `columns` is (columns, rows)."""
    for part in range(len(parts)):
        kind, source, code = parts[part, 0], parts[part, 1], parts[part, 2]
        threshold = np.int32(parts[part, 3]).view(np.float32)
        if kind == CATEGORY:
            for time in range(len(rows)):
                hashes[time] = _extend(hashes[time], codes[source, uint32(rows[time])])
        elif kind == EQUALS:
            for time in range(len(rows)):
                hashes[time] = _extend(hashes[time], codes[source, uint32(rows[time])] == code)
        elif kind == AT_LEAST:
            for time in range(len(rows)):
                cell = columns[source, uint32(rows[time])]
                is_below = (cell < threshold) | ((cell != cell) & (code == 1))
                hashes[time] = _extend(hashes[time], not is_below)
        else:  # all NaN are one value, and so are 0 and -0
            for time in range(len(rows)):
                cell = columns[source, uint32(rows[time])]
                bits = -1 if cell != cell else 0 if cell == 0 else np.float32(cell).view(np.int32)
                hashes[time] = _extend(hashes[time], random_bits(0, bits))


@threaded
def _combine_keys(task, n_tasks, bounds, parts, codes, columns, rows, hashes):
    start, stop = share_of(task, n_tasks, len(rows))
    for key in range(len(hashes)):
        own = parts[bounds[key] : bounds[key + 1]]
        hash_key(own, codes, columns, rows[start:stop], hashes[key][start:stop])


def combine_keys(keys: Keys, cells: KeyColumns, rows: np.ndarray, hashes: np.ndarray) -> None:
    """Hash the components of each key into a 64-bit label for each row; see the reference."""
    columns = np.ascontiguousarray(cells.values.T)  # no copy in a fit
    n_tasks = plan_tasks(hashes.size, 10_000)
    _combine_keys(n_tasks, *keys, cells.codes, columns, rows, hashes.view(np.uint64))
