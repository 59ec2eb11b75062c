"""From a table to cuts and byte bins. A host table reaches the device a block at a time."""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.data.expanded import ExpandedTable
from tritonboost.data.sampling import sample_rows
from tritonboost.data.table import Table, row_blocks
from tritonboost_kernels.records import MISSING_BIN, N_BINS, Array, Bins, padded_width


def bin_table(data: Dataset, max_bin: int, seed: int, backend: Backend) -> tuple[Bins, np.ndarray]:
    """The bins, and the cuts as float32 (features, 256) on the host, padded with NaN."""
    table = data.own.table
    if isinstance(table, ExpandedTable):
        numbers = data.with_own(table=table.numbers)
        bins, cuts = table.binned or bin_table(numbers, max_bin, seed, backend)
        return table.join_bins(bins, backend), table.join_cuts(cuts)
    has_missing = np.zeros(table.columns.count, bool)
    if not table.columns.count:
        cuts = np.zeros((0, N_BINS), np.float32)
        return apply_cuts(table, cuts, backend), cuts
    while True:
        cuts = _choose_cuts(data, has_missing, max_bin, seed, backend)
        bins = apply_cuts(table, cuts, backend)
        has_missing = to_host(backend.workers.all_reduce(bins.has_missing, "max")) > 0
        # Only NaN too rare for the sample finds its bin taken, and makes for a second pass.
        if not (has_missing & (to_host(bins.n_cuts) == MISSING_BIN)).any():
            return bins, cuts
        del bins


def apply_cuts(table: Table, cuts: np.ndarray, backend: Backend) -> Bins:
    """In an evaluation set NaN may share the last bin with values, since both then go right."""
    n_rows, n_features = table.values.shape
    if isinstance(table, ExpandedTable):
        return table.join_bins(apply_cuts(table.numbers, cuts[:n_features], backend), backend)
    bins = Bins(
        by_row=backend.zeros((n_rows, padded_width(n_features)), np.uint8),
        by_column=backend.zeros((n_features, n_rows), np.uint8),
        n_cuts=backend.upload(np.count_nonzero(~np.isnan(cuts), axis=1).astype(np.int32)),
        has_missing=backend.zeros(n_features, np.int32),
    )
    cuts = backend.upload(cuts)
    for block in row_blocks(n_rows, n_features) if n_features else ():
        backend.ops.bin_features(backend.upload(table.values[block]), cuts, block.start, bins)
    return bins


def binning_bytes(n_rows: int, n_features: int) -> int:
    return n_rows * (n_features + padded_width(n_features))


def _integer_weights(weights: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    """From 1 to 2**32, so that running sums are exact on every device."""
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


def take_sample(data: Dataset, rows: np.ndarray, columns: slice, backend: Backend) -> Array:
    """The values of some rising `rows`, from whichever workers hold them."""
    values, own = data.own.table.values[:, columns], data.own_rows
    if data.shard is None:
        return backend.upload(values, rows)
    sample = backend.zeros((len(rows), values.shape[1]), np.float32)
    if not data.is_idle:
        places = slice(*np.searchsorted(rows, [own.start, own.stop]).tolist())
        sample[places] = backend.upload(values, rows[places] - own.start)
    return backend.workers.all_reduce(sample)


def _choose_cuts(
    data: Dataset,
    has_missing: np.ndarray,
    max_bin: int,
    seed: int,
    backend: Backend,
) -> np.ndarray:
    n_rows, n_features = data.n_rows, data.own.table.values.shape[1]
    rows = sample_rows(n_rows, seed)
    sample_weights = backend.upload(_integer_weights(data.weights, rows))
    cuts = backend.zeros((n_features, N_BINS), np.float32)
    room, least = np.zeros(n_features, np.int32), np.zeros(n_features, np.float32)
    for block in row_blocks(n_features, len(rows)):
        values, order = backend.sort_columns(take_sample(data, rows, block, backend))
        room[block] = N_BINS - (has_missing[block] | np.isnan(to_host(values[:, -1])))
        least[block] = to_host(values[:, 0])
        limits = backend.upload(np.minimum(room[block], max_bin))
        backend.ops.choose_cuts(values, order, sample_weights, limits, cuts[block])

    packed = np.sort(to_host(cuts), axis=1)  # this closes the gaps
    if len(rows) < n_rows:  # a spare bin goes to the values below the sample's
        has_spare = np.count_nonzero(~np.isnan(packed), axis=1) < np.minimum(room - 1, max_bin)
        packed[has_spare, -1] = least[has_spare]
        packed.sort(axis=1)
    packed += 0  # turns -0 into 0, since sorts differ on their order
    packed[np.arange(N_BINS) >= room[:, None] - 1] = np.nan  # a closing cut needs a spare bin
    return packed
