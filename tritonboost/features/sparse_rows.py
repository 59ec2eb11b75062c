"""What `units` needs to know of a sparse table's rows, from its entries alone."""

import numpy as np

from tritonboost.data.sparse import SparseValues
from tritonboost_kernels.categorical.combine_keys.reference import MULTIPLIER
from tritonboost_kernels.common.hashing.reference import random_bits


def hash_sparse_rows(values: SparseValues) -> np.ndarray:
    """int64 (rows,): what `combine_keys` gives for a key of all the dense form's values.

    That hash is a sum with a term for each column, so a row's differs from an empty row's only by
    the terms of its entries.
    """
    entries, width = values.entries, values.shape[1]
    factor = np.cumprod(np.full(width + 1, MULTIPLIER, np.int64))[:0:-1]
    absent, stored = (
        random_bits(0, _identify(each)).astype(np.int64) for each in (values.absent, entries.data)
    )
    terms = (stored - absent[entries.indices]) * factor[entries.indices]
    running = np.cumsum(np.insert(terms, 0, 0))
    return np.diff(running[entries.indptr]) + (absent * factor).sum()


def list_tie_chances(values: SparseValues) -> list[float]:
    """For each column, the chance that two of the rows have the same value there."""
    entries, absent = values.entries, _identify(values.absent)
    stored = _identify(entries.data)
    differs = stored != absent[entries.indices]
    column = entries.indices[differs].astype(np.int64)
    keys, counts = np.unique(column << 32 | stored[differs].view(np.uint32), return_counts=True)
    n_absent = len(values) - np.bincount(column, minlength=len(absent))
    n_ties = n_absent * (n_absent - 1)
    np.add.at(n_ties, keys >> 32, counts * (counts - 1))
    return (n_ties / max(len(values) * (len(values) - 1), 1)).tolist()


def _identify(values: np.ndarray) -> np.ndarray:
    """The bits of float32 values, as int32. All NaN are one value, and so are 0 and -0."""
    return np.where(np.isnan(values), np.int32(-1), (values + np.float32(0)).view(np.int32))
