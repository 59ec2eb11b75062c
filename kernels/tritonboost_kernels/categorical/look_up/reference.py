"""NumPy reference for reading target statistics from a model's tables."""

from itertools import pairwise

import numpy as np

from tritonboost_kernels.categorical.combine_keys.reference import hash_key
from tritonboost_kernels.categorical.records import KeyColumns, Tables


def look_up_statistics(tables: Tables, cells: KeyColumns, features: np.ndarray) -> None:
    """Look up each row's label under every key, and write its statistics.

    A label that training never saw gets its table's last entry.

    - `tables`: the model's. None of them is empty.
    - `cells`: the rows' categories and values.
    - `features`: float32 or uint8 (rows, columns), with any strides. Only the columns that
      `tables.columns` names are written.
    """
    zeros = np.zeros(len(features), np.int64)
    for key, (starts, stops) in enumerate(pairwise(tables.bounds)):
        hashes, entries, columns = map(slice, starts, stops)
        parts = tables.keys.parts[tables.keys.bounds[key] : tables.keys.bounds[key + 1]]
        known, wanted = tables.hashes[hashes], hash_key(parts, cells, slice(None), zeros)
        place = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        place[known[place] != wanted] = len(known)
        found = tables.entries[entries].reshape(-1, len(known) + 1).take(place, axis=1)
        features[:, tables.columns[columns]] = found.T
