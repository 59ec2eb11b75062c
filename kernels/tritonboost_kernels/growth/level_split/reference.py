"""NumPy reference for choosing the one split that a level of a symmetric tree shares."""

import numpy as np

from tritonboost_kernels.common.routing.reference import (
    decode_candidate,
    decode_split,
    encode_candidate,
    encode_split,
    goes_left,
)
from tritonboost_kernels.records import N_BINS, Level, Nodes, Regularisation


def sum_level_gains(
    gains: np.ndarray, level: Level, totals: np.ndarray, best: np.ndarray, *, resume: bool
) -> None:
    """Sum each split's gain over the open nodes, and find the best total.

    Nodes are added in their order in `level`, so that the float sums agree on every device.

    - `gains`: from `scan_histograms`, float32 (trees, open nodes, missing left, bins, features).
    - `totals`: float64 (trees, missing left, bins, features), filled with the sums. With `resume`
      it already holds those of the level's earlier batches.
    - `best`: int64 (trees,), filled with the best candidate, or 0 if no total is positive.
    """
    if not resume:
        totals[:] = 0
    missing_left, bin_index, feature = np.ix_(*map(np.arange, totals.shape[1:]))
    splits = encode_split(feature, missing_left, bin_index + 1 - missing_left)
    for tree, size in enumerate(level.size):
        for node_gains in gains[tree, :size]:
            totals[tree] += node_gains
        gain = totals[tree].astype(np.float32)
        best[tree] = encode_candidate(gain, splits).max(initial=0, where=gain > 0)


def adopt_level_split(
    histograms: np.ndarray,
    gains: np.ndarray,
    best: np.ndarray,
    level: Level,
    rules: Regularisation,
    nodes: Nodes,
    *,
    max_open: int,
) -> None:
    """Give the level's best split to every open node, if it gains enough.

    It must exceed `rules.min_gain` and reach `rules.gamma`, or nothing is written.

    - `histograms`: as for `scan_histograms`. Each node must have its own in its slot.
    - `gains`, `best`: as for `sum_level_gains`.
    - `level`: the open nodes, at most `max_open` in each tree.
    - `nodes`: `left_sums` is written, and `best` with each node's own gain, or a gain of 0 if that
      is negative.
    """
    totals, splits = decode_candidate(best)
    for tree, size in enumerate(level.size):
        if totals[tree] > rules.min_gain[tree] and totals[tree] >= rules.gamma[tree]:
            node, split = level.node[tree, :size], splits[tree]
            feature, missing_left, boundary = decode_split(split)
            sums = histograms[level.slot[tree, :size], tree, :, :, feature]
            nodes.left_sums[tree, node] = sums[:, goes_left(np.arange(N_BINS), split)].sum(axis=1)
            gain = gains[tree, :size, missing_left, boundary - 1 + missing_left, feature]
            nodes.best[tree, node] = encode_candidate(np.maximum(gain, 0), split)
