"""From a table to cuts and byte bins. A host table reaches the device a block at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.sampling import sample_rows
from tritonboost.data.shard import Shard
from tritonboost.data.table import row_blocks
from tritonboost_kernels.records import MISSING_BIN, N_BINS, Array, Bins, padded_width


class BinnedTable(NamedTuple):
    """A table's bins on a device, and the cuts between them."""

    bins: Bins
    cuts: np.ndarray  # float32 (features, 256) on the host, rising and padded with NaN


@dataclass(frozen=True)
class Binning:
    """How a table's cuts are chosen: as weighted quantiles of a random sample of its rows."""

    max_bin: int = N_BINS
    seed: int = 0  # of the sample

    @staticmethod
    def of(parameters: Mapping[str, Any]) -> "Binning":
        """Read the checked parameters `max_bin` and `random_state`, which may be unset."""
        return Binning(parameters.get("max_bin") or N_BINS, parameters.get("random_state") or 0)


def bin_table(
    values: Array, shard: Shard, weights: np.ndarray | None, binning: Binning, backend: Backend
) -> BinnedTable:
    """Choose cuts for float32 (held rows, features) and apply them. `weights` are of all rows."""
    has_missing = np.zeros(values.shape[1], bool)
    if not values.shape[1]:
        cuts = np.zeros((0, N_BINS), np.float32)
        return BinnedTable(apply_cuts(values, cuts, backend), cuts)
    while True:
        cuts = choose_cuts(values, shard, weights, has_missing, binning, backend)
        with shard.together():
            bins = apply_cuts(values, cuts, backend)
        has_missing = to_host(backend.all_reduce(bins.has_missing, "max")) > 0
        # If the sample missed a column's NaN, values may have taken their bin: then bin again.
        if not (has_missing & (to_host(bins.n_cuts) == MISSING_BIN)).any():
            return BinnedTable(bins, cuts)
        del bins


def apply_cuts(values: Array, cuts: np.ndarray, backend: Backend) -> Bins:
    """The bins of float32 (rows, features) under given cuts.

    In an evaluation set NaN may share the last bin with values, since both then go right.
    """
    n_rows, n_features = values.shape
    bins = Bins(
        by_row=backend.zeros((n_rows, padded_width(n_features)), np.uint8),
        by_column=backend.zeros((n_features, n_rows), np.uint8),
        n_cuts=backend.upload(np.count_nonzero(~np.isnan(cuts), axis=1).astype(np.int32)),
        has_missing=backend.zeros(n_features, np.int32),
    )
    cuts = backend.upload(cuts)
    for block in row_blocks(n_rows, n_features) if n_features else ():
        backend.ops.bin_features(backend.upload(values[block]), cuts, block.start, bins)
    return bins


def take_bins(bins: Bins, rows: np.ndarray, backend: Backend) -> Bins:
    """A copy of some of the rows, which never leaves the device."""
    by_row = backend.upload(bins.by_row, rows)
    by_column = backend.upload(by_row[:, : len(bins.by_column)].T)
    return bins._replace(by_row=by_row, by_column=by_column)


def binning_bytes(n_rows: int, n_features: int) -> int:
    """The memory of a table's bins, which are stored both by row and by column."""
    return n_rows * (n_features + padded_width(n_features))


def integer_weights(weights: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    """The weights of `rows` as integers from 1 to 2**32, so running sums are exact everywhere."""
    if weights is None:
        return np.ones(len(rows), np.int64)
    chosen = weights[rows].astype(np.float64)
    if len(rows) < len(weights):
        chosen = np.minimum(chosen, _share_of_a_bin(chosen))
    return np.ceil(chosen / chosen.max() * 2**32).astype(np.int64)


def _share_of_a_bin(weights: np.ndarray) -> float:
    """The weight of one bin once no row has more. A row fills at most one bin, however heavy.

    Uncapped, the few heavy rows that a sample happens to hold would take every quantile.
    """
    rising = np.sort(weights)
    shares = np.cumsum(rising)[-N_BINS:] / np.arange(1, N_BINS + 1)
    return float(shares[np.flatnonzero(rising[-N_BINS:] <= shares)[-1]])


def choose_cuts(
    table: Array,
    shard: Shard,
    weights: np.ndarray | None,
    has_missing: np.ndarray,
    binning: Binning,
    backend: Backend,
) -> np.ndarray:
    """A table's cuts, as in `BinnedTable`. `has_missing` marks columns known to hold NaN."""
    n_rows, n_features, max_bin = shard.n_rows, table.shape[1], binning.max_bin
    rows = sample_rows(n_rows, binning.seed)
    sample_weights = backend.upload(integer_weights(weights, rows))
    cuts = backend.zeros((n_features, N_BINS), np.float32)
    room, least = np.zeros(n_features, np.int32), np.zeros(n_features, np.float32)
    for block in row_blocks(n_features, len(rows)):
        values, order = backend.sort_columns(shard.sample(table[:, block], rows, backend))
        room[block] = N_BINS - (has_missing[block] | np.isnan(to_host(values[:, -1])))
        least[block] = to_host(values[:, 0])
        limits = backend.upload(np.minimum(room[block], max_bin))
        backend.ops.choose_cuts(values, order, sample_weights, limits, cuts[block])

    packed = np.sort(to_host(cuts), axis=1)  # NaN sorts last, which closes the gaps
    if len(rows) < n_rows:  # a spare bin goes to the values below the sample's
        has_spare = np.count_nonzero(~np.isnan(packed), axis=1) < np.minimum(room - 1, max_bin)
        packed[has_spare, -1] = least[has_spare]
        packed.sort(axis=1)
    packed += 0  # turns -0 into 0, since sorts differ on their order
    packed[np.arange(N_BINS) >= room[:, None] - 1] = np.nan  # a closing cut needs a spare bin
    return packed
