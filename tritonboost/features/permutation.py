"""The random order of the training rows for ordered statistics, as in CatBoost.

A feature that uses the target is computed, in training, from earlier rows alone. With its own
target left in, or merely left out, the trees could read that target back from it.
"""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost_kernels.categorical.records import Permutation
from tritonboost_kernels.common.hashing.reference import Purpose, random_bits, stream_key

_N_STRETCHES = 32


def draw_permutation(units: np.ndarray, seed: int, backend: Backend) -> Permutation:
    """Shuffle the rows, on the host. `units` is int32 (rows,); a unit's rows stay together."""
    noise = random_bits(stream_key(seed, Purpose.TIME), units)  # one to one, so units never tie
    rows = to_host(backend.sort_keys(backend.upload(noise.astype(np.int64)))[1])
    return Permutation(rows.astype(np.int32), units.take(rows))


def cut_stretches(permutation: Permutation, most: int) -> list[slice]:
    """Cut the first `most` or so positions into slices of whole units, the early ones shorter."""
    n_rows = len(permutation.rows)
    cuts = min(most, n_rows) * np.arange(_N_STRETCHES + 1) ** 2 // _N_STRETCHES**2
    starts = np.append(np.flatnonzero(np.diff(permutation.units, prepend=-1)), n_rows)
    bounds = np.unique(starts[np.searchsorted(starts, cuts)]).tolist()
    return list(map(slice, bounds[:-1], bounds[1:]))
