"""The rows that stand for the whole table where cuts and the like are chosen."""

import numpy as np

from tritonboost_kernels.common.hashing.reference import Purpose, random_bits, stream_key

SAMPLE_ROWS = 1 << 17  # 512 for each bin
_DIGIT_ROWS, _SCALE_ROWS = 4096, 256
_ZERO_CELLS = 1 << 18  # so that tables with few zeros cost next to nothing


def sample_rows(n_rows: int, seed: int) -> np.ndarray:
    """A stratified sample: one row of each of `SAMPLE_ROWS` equal stretches, or all rows.

    It covers a sorted table too.
    """
    if n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    bounds = np.arange(SAMPLE_ROWS + 1) * n_rows // SAMPLE_ROWS
    noise = random_bits(stream_key(seed, Purpose.CUT_SAMPLE), np.arange(SAMPLE_ROWS))
    return bounds[:-1] + noise % np.diff(bounds)


def digit_rows(n_rows: int) -> np.ndarray:
    """The rows that show whether float32 would damage a column."""
    return np.unique(np.arange(_DIGIT_ROWS) * n_rows // _DIGIT_ROWS)


def zero_rows(n_rows: int, n_columns: int) -> np.ndarray:
    """The rows that show whether a table has many zeros."""
    return np.arange(0, n_rows, max(n_rows // max(_ZERO_CELLS // n_columns, 64), 1))


def scale_rows(n_rows: int) -> np.ndarray:
    """The rows by which an evaluation set's ranges are compared with training's."""
    return np.arange(0, n_rows, max(n_rows // _SCALE_ROWS, 1))


def all_sampled_rows(n_rows: int, n_columns: int, seed: int) -> np.ndarray:
    """The rows of all these samples, rising. A table of batches fetches them in one pass."""
    spaced = digit_rows(n_rows), zero_rows(n_rows, n_columns), scale_rows(n_rows)
    return np.unique(np.concatenate([sample_rows(n_rows, seed), *spaced]))
