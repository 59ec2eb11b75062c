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
    """Sum the scan's `gains` over the open nodes, in order, and find the best total.

    `totals` is float64 (trees, missing left, bins, features); with `resume` it already holds the
    sums of the level's earlier batches. `best`, int64 (trees,), gets the best candidate, or 0.
    """
    if not resume:
        totals[:] = 0
    missing_left, position, feature = np.ix_(*map(np.arange, totals.shape[1:]))
    splits = encode_split(feature, missing_left, position + 1 - missing_left)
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
    """If the level's `best` gains enough, make it the candidate of every open node.

    Each node must have its own histogram in its slot.
    """
    totals, splits = decode_candidate(best)
    for tree, size in enumerate(level.size):
        if totals[tree] > rules.least_gain[tree] and totals[tree] >= rules.gamma[tree]:
            node, split = level.node[tree, :size], splits[tree]
            feature, missing_left, boundary = decode_split(split)
            sums = histograms[level.slot[tree, :size], tree, :, :, feature]
            nodes.left_sums[tree, node] = sums[:, goes_left(np.arange(N_BINS), split)].sum(axis=1)
            gain = gains[tree, :size, missing_left, boundary - 1 + missing_left, feature]
            nodes.best[tree, node] = encode_candidate(np.maximum(gain, 0), split)
