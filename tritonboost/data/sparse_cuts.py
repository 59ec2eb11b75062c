"""The cuts of a sparse table: those of its dense form, found from the stored entries alone.

A column's absent values are one distinct value, with the weight of all rows that store none. Where
a value spans several quantiles, the dense form repeats its cut. Here the repeats are only counted,
since they move no threshold.
"""

from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.binning import Binning, choose_cuts, integer_weights
from tritonboost.data.sampling import sample_rows
from tritonboost.data.shard import Shard
from tritonboost.data.sparse import SparseValues
from tritonboost.data.table import row_blocks
from tritonboost_kernels.records import MISSING_BIN, N_BINS
from tritonboost_kernels.sparse.records import SparseCuts


class _Distinct(NamedTuple):
    """The distinct values of a sample's columns, sorted by column and value. NaN is left out."""

    column: np.ndarray
    value: np.ndarray
    weight: np.ndarray  # int64: of all rows that hold it
    is_tied: np.ndarray  # whether several rows hold it
    heaviest: np.ndarray  # int64: no row that holds it weighs more


def choose_sparse_cuts(
    values: SparseValues, weights: np.ndarray | None, binning: Binning, backend: Backend
) -> SparseCuts:
    """The distinct cuts that `bin_table` would choose for the dense form, on the host."""
    rows = sample_rows(len(values), binning.seed)
    is_sampled = len(rows) < len(values)
    sample = values.take(rows) if is_sampled else values
    distinct = _find_distinct(sample, None if weights is None else integer_weights(weights, rows))
    in_table = values.count(np.isnan) > 0
    # As there, only the sample's missing values get a bin, unless other values took theirs.
    for has_missing in sample.count(np.isnan) > 0, in_table:
        room = N_BINS - has_missing
        column, value, n_cuts, unsure = _cut(distinct, room, binning.max_bin, is_sampled)
        is_sure = ~np.isin(column, unsure)
        parts = [(column[is_sure], value[is_sure])]
        for own in (unsure[block] for block in row_blocks(len(unsure), len(values))):
            shard = Shard(len(values))
            cuts = choose_cuts(values[:, own], shard, weights, has_missing[own], binning, backend)
            n_cuts[own] = np.count_nonzero(is_cut := ~np.isnan(cuts), axis=1)
            parts.append((np.repeat(own, n_cuts[own]), cuts[is_cut]))
        if not (in_table & (n_cuts == MISSING_BIN)).any():
            break
    keys = np.sort(np.concatenate([_encode(*each) for each in parts]))
    column, value = _decode(keys[np.diff(keys, prepend=-1) > 0])
    return SparseCuts(np.searchsorted(column, np.arange(len(room) + 1)).astype(np.int32), value)


def _encode(column: np.ndarray, value: np.ndarray) -> np.ndarray:
    """int64 keys that sort by column and then by float32 value, with -0 as 0."""
    bits = (value + np.float32(0)).view(np.int32)
    return (column.astype(np.int64) << 32) + (1 << 31) + (bits ^ (bits >> 31 & 0x7FFFFFFF))


def _decode(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bits = (keys - (1 << 31)).astype(np.int32)
    return keys >> 32, (bits ^ (bits >> 31 & 0x7FFFFFFF)).view(np.float32)


def _find_distinct(sample: SparseValues, weights: np.ndarray | None) -> _Distinct:
    """`weights` are int64, for each row of the sample."""
    entries, width = sample.entries, sample.shape[1]
    n_absent = len(sample) - np.bincount(entries.indices, minlength=width)
    filled = np.flatnonzero((n_absent > 0) & ~np.isnan(sample.absent))
    is_present = ~np.isnan(entries.data)
    keys = _encode(entries.indices[is_present], entries.data[is_present])
    keys = np.append(keys, absent_keys := _encode(filled, sample.absent[filled]))
    if weights is None:
        keys.sort()
    else:
        own, stored = weights[sample.list_rows()], np.zeros(width, np.int64)
        np.add.at(stored, entries.indices, own)
        order = np.argsort(keys)
        keys, own = keys[order], np.append(own[is_present], weights.sum() - stored[filled])[order]
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    count, absent = np.diff(first, append=len(keys)), np.searchsorted(keys[first], absent_keys)
    count[absent] += n_absent[filled] - 1
    if weights is None:
        return _Distinct(*_decode(keys[first]), count, count > 1, np.ones_like(count))
    heaviest = np.minimum(np.maximum.reduceat(own, first), weights.max())
    return _Distinct(*_decode(keys[first]), np.add.reduceat(own, first), count > 1, heaviest)


def _cut(
    distinct: _Distinct, room: np.ndarray, max_bin: int, is_sampled: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The cuts' columns and values, each column's count with repeats, and the unsure columns.

    In those, a tied row outweighs a quantile. The repeats then depend on the order in which a sort
    leaves the ties, so only the dense form can tell.
    """
    column, value, weight, is_tied, heaviest = distinct
    bounds = np.searchsorted(column, np.arange(len(room) + 1))
    first, stop, limit = bounds[column], bounds[column + 1], np.minimum(room, max_bin)[column]
    running = _sum_before(weight)
    total, is_long = running[stop] - running[first], stop - first > limit
    before = running[:-1] - running[first]
    n_quantiles = (before + weight) * limit // total - before * limit // total
    repeats = np.where(is_long, np.where(is_tied, n_quantiles, n_quantiles > 0), 1)
    unsure = np.unique(column[is_long & is_tied & (heaviest * limit > total)])

    with np.errstate(over="ignore", invalid="ignore"):
        closing = value + (np.abs(value) + np.float32(1e-5))
    cut = np.where(np.arange(len(value)) + 1 == stop, closing, np.roll(value, -1))
    repeats[np.isnan(cut)] = 0
    rank = _sum_before(repeats)
    n_cuts = np.minimum(np.diff(rank[bounds]), room - 1)  # a closing cut needs a spare bin
    is_kept = (repeats > 0) & (rank[:-1] - rank[first] < n_cuts[column])
    # A spare bin goes to the values below the sample's.
    has_spare = is_sampled & (np.diff(bounds) > 0) & (n_cuts < np.minimum(room - 1, max_bin))
    least = bounds[:-1][has_spare]
    columns = np.append(column[is_kept], column[least])
    return columns, np.append(cut[is_kept], value[least]), n_cuts + has_spare, unsure


def _sum_before(values: np.ndarray) -> np.ndarray:
    return np.cumsum(np.insert(values, 0, 0))
