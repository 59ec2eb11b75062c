"""NumPy reference for split evaluation: from histograms to each open node's best split."""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.common.gain.reference import split_gain
from tritonboost_kernels.common.routing.reference import encode_candidate, encode_split
from tritonboost_kernels.records import (
    MISSING_BIN,
    N_BINS,
    Bins,
    Constraints,
    Level,
    Nodes,
    Regularisation,
)

_CANDIDATES_AT_ONCE = 1 << 15  # keeps the temporaries in the processor's cache


def scan_histograms(
    histograms: np.ndarray,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: np.ndarray,
    gains: np.ndarray | None,
    *,
    max_open: int,
    n_kept: int,
) -> None:
    """Find each open node's best split from its histogram.

    Every boundary of every feature is tried with missing values on the right, and on the left too
    if the feature has any. A node whose sibling was built first gets its histogram by subtraction.

    - `histograms`: int64 (slots, trees, 256, 2, padded width). If a subtracted node's slot is below
      `n_kept`, the result replaces the parent's, for the node's own children to subtract from.
    - `bins`: only `n_cuts` and `has_missing` are read.
    - `level`: the open nodes, at most `max_open` in each tree.
    - `rules`, `constraints`: what makes a split valid, and its gain. See `common.gain`.
    - `nodes`: `best` gets each open node's best candidate. It must start at 0, and stays 0 if no
      split gains anything.
    - `left_sums`: int64 (trees, open nodes, features, 2). The sums of the best candidate's left
      child go to the place of its feature; the other places are scratch.
    - `gains`: None, or for symmetric trees float32 (trees, open nodes, missing left, bins,
      features). Then nothing is chosen, and it gets the gain of every candidate, 0 for one that is
      not valid. Bin b stands for the boundary b + 1 with missing values right, and for the boundary
      b with them left.
    """
    candidates = Candidates(bins)
    feature, missing_left, place = candidates.feature, candidates.missing_left, candidates.place
    direction = None if constraints.monotone is None else constraints.monotone[feature]
    cell = (missing_left * N_BINS + place) * len(bins.n_cuts) + feature  # in a node's gains
    step = max(_CANDIDATES_AT_ONCE // max(len(feature), 1), 1)
    for tree, index, sums in histograms_of(histograms, bins, level, n_kept, step):
        node, left = level.node[tree, index], candidates.sum_left(sums)
        gain = split_gain(left, tree, node[:, None], rules, direction, nodes)
        if constraints.allowed is not None:
            gain = np.where(constraints.allowed[tree, index].take(feature, axis=1) == 1, gain, 0)
        if gains is not None:
            for own, found in zip(index, gain + 0, strict=True):
                gains[tree, own] = 0
                gains[tree, own].reshape(-1)[cell] = found
        elif len(feature):
            each, best = np.arange(len(node)), gain.argmax(axis=1)
            boundary = place[best] + 1 - missing_left[best]
            split = encode_split(feature[best], missing_left[best], boundary)
            winner = encode_candidate(gain[each, best], split)
            nodes.best[tree, node] = np.where(gain[each, best] > 0, winner, 0)
            left_sums[tree, index, feature[best]] = left[:, each, best].T


class Candidates:
    """The splits that exist, in the order that breaks ties. Many features have only a few bins."""

    def __init__(self, bins: Bins) -> None:
        counts = np.c_[bins.n_cuts, (bins.n_cuts + 1) * bins.has_missing].ravel()
        firsts, scan = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
        self.feature, self.missing_left = scan >> 1, scan & 1
        self._first = firsts[scan]
        rank = np.arange(len(scan)) - self._first
        self.place = np.where(self.missing_left, counts[scan] - 1 - rank, rank)
        self._stop = self._first + self.place + 1
        # Both scans of a feature add bins from the lowest up. One starts with the missing values.
        added = rank - self.missing_left
        added[added < 0] = MISSING_BIN
        self._cell = (2 * added + np.arange(2)[:, None]) * len(bins.n_cuts) + self.feature

    def sum_left(self, sums: np.ndarray) -> np.ndarray:
        """Every candidate's left sums, (2, nodes, candidates), from one running sum."""
        running = np.zeros((2, len(sums), len(self.feature) + 1), np.int64)
        added = sums.reshape(len(sums), -1).take(self._cell, axis=1)
        np.cumsum(added.swapaxes(0, 1), axis=-1, out=running[..., 1:])
        return running.take(self._stop, axis=-1) - running.take(self._first, axis=-1)


def histograms_of(
    histograms: np.ndarray, bins: Bins, level: Level, n_kept: int, step: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """A tree, `step` places in its level, and their histograms after subtraction."""
    n_features = len(bins.n_cuts)
    for tree, size in enumerate(level.size):
        own = histograms[:, tree, :, :, :n_features]
        for first in range(0, size, step):
            index = np.arange(first, min(first + step, size))
            slot, sibling = level.slot[tree, index], level.sibling_slot[tree, index]
            sums = own[slot]
            sums[sibling >= 0] -= own[sibling[sibling >= 0]]
            kept = (sibling >= 0) & (slot < n_kept)
            own[slot[kept]] = sums[kept]
            yield tree, index, sums
