"""NumPy reference for hashing each row's categories into the label of a key."""

from itertools import pairwise

import numpy as np

from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, EQUALS, KeyColumns, Keys
from tritonboost_kernels.common.hashing.reference import random_bits

MULTIPLIER = 0x4906BA494954CB65  # CatBoost's, so that its models' tables can be read as they are


def combine_keys(keys: Keys, cells: KeyColumns, rows: np.ndarray, hashes: np.ndarray) -> None:
    """Hash the components of each key into a 64-bit label for each row.

    - `keys`, `cells`: the keys, and the columns that their components read.
    - `rows`: integers (times,), the rows to hash.
    - `hashes`: int64 (keys, times), extended in place. A label's hash starts from 0; one that
      starts from another key's hash is that of their combination.
    """
    for own, (first, last) in zip(hashes, pairwise(keys.bounds), strict=True):
        own[:] = hash_key(keys.parts[first:last], cells, rows, own)


def hash_key(
    parts: np.ndarray, cells: KeyColumns, rows: np.ndarray | slice, hashes: np.ndarray
) -> np.ndarray:
    """Return int64 `hashes` extended by one key's components in each of `rows`.

    `parts` is int32 (components, 4); `categorical.records` describes a component.
    """
    for kind, source, code, threshold in parts:
        if kind in (CATEGORY, EQUALS):
            value = cells.codes[source][rows]
            value = value == code if kind == EQUALS else value
        elif kind == AT_LEAST:
            cell = cells.values[:, source][rows]
            value = ~((cell < threshold.view(np.float32)) | (np.isnan(cell) & (code == 1)))
        else:  # all NaN are one value, and so are 0 and -0
            cell = cells.values[:, source][rows]
            value = np.where(np.isnan(cell), -1, np.where(cell == 0, 0, cell.view(np.int32)))
            value = random_bits(0, value)  # or the low bits of whole numbers would all be 0
        hashes = extend_hashes(hashes, value)
    return hashes


def extend_hashes(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Mix one more integer into each int64 hash, as CatBoost does. Overflow wraps around."""
    return (hashes + values.astype(np.int64) * MULTIPLIER) * MULTIPLIER
