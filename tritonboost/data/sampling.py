"""The rows that stand for the whole table where cuts and precision are chosen."""

import numpy as np

from tritonboost_kernels.common.hashing.reference import Purpose, random_bits, stream_key

SAMPLE_ROWS = 1 << 17  # 512 for each bin


def sample_rows(n_rows: int, seed: int) -> np.ndarray:
    """A stratified sample: one row of each of `SAMPLE_ROWS` equal stretches, or all rows.

    It covers a sorted table too.
    """
    if n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    bounds = np.arange(SAMPLE_ROWS + 1) * n_rows // SAMPLE_ROWS
    noise = random_bits(stream_key(seed, Purpose.CUT_SAMPLE), np.arange(SAMPLE_ROWS))
    return bounds[:-1] + noise % np.diff(bounds)
