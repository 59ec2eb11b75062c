"""NumPy reference for summing gradients and hessians by node, feature and bin."""

import numpy as np

from tritonboost_kernels.records import N_BINS, PLANE_ROWS, Bins, Gradients, Segments

_CELLS_AT_ONCE = 1 << 17  # keeps the temporaries in the processor's cache


def build_histograms(
    bins: Bins, gradients: Gradients, to_build: Segments, histograms: np.ndarray
) -> None:
    """Sum each listed node's gradients and hessians by feature and bin.

    - `bins`: the table, of which `by_row` is read.
    - `gradients`: the entries, each a row with its fixed-point gradient and hessian.
    - `to_build`: each tree's nodes, as segments of the entries. An empty segment gives zeros.
    - `histograms`: int64 (slots, trees, 256, 2, padded width). Segment s overwrites slot s. The
      padding, and the slots past a tree's last segment, hold nothing of use afterwards. Bins that
      no row can have, by `n_cuts`, must start as zeros: the CPU's loop leaves them alone.
    """
    n_features = len(bins.n_cuts)
    step = min(PLANE_ROWS, max(_CELLS_AT_ONCE // n_features, 1024))
    for tree, size in enumerate(to_build.size):
        wide = None if gradients.wide is None else gradients.wide[tree]
        columns = slice(n_features) if bins.columns is None else bins.columns[tree]
        for segment in range(size):
            start, stop = to_build.start[tree, segment], to_build.stop[tree, segment]
            sums = np.zeros((2, n_features * N_BINS), np.int64)
            for first in range(start, stop, step):
                places = slice(first, min(first + step, stop))
                entries = gradients.entries[tree, places]
                if gradients.pairs is not None and to_build.node[tree, segment] == 0:
                    entries = gradients.pairs[tree, places].astype(np.int64) << 32
                    entries |= np.arange(places.start, places.stop)
                own_bins = bins.by_row.take(entries & 0xFFFFFFFF, axis=0)[:, columns]
                _add_rows(own_bins, entries, wide, sums)
            by_bin = sums.reshape(2, n_features, N_BINS).transpose(2, 0, 1)
            histograms[segment, tree, :, :, :n_features] = by_bin


def _add_rows(
    bins: np.ndarray, entries: np.ndarray, wide: np.ndarray | None, sums: np.ndarray
) -> None:
    n_features = bins.shape[1]
    cells = bins.T.astype(np.intp, order="C")
    cells += np.arange(n_features)[:, None] * N_BINS

    def add(total: np.ndarray, values: np.ndarray) -> None:
        np.add.at(total, cells.ravel(), np.tile(values, n_features))

    if wide is not None:
        rows = entries & 0xFFFFFFFF
        add(sums[0], wide[rows, 0])
        add(sums[1], wide[rows, 1])
        return
    # One pass sums both: for so few rows each sum fits its half of the word.
    pairs = np.zeros_like(sums[0])
    add(pairs, (entries >> 48 << 32) + (entries << 16 >> 48))
    hessian = pairs.astype(np.int32)
    sums[0] += (pairs - hessian) >> 32
    sums[1] += hessian
