from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.common.gain.reference import split_gain
from tritonboost_kernels.common.routing.reference import encode_candidate, encode_split
from tritonboost_kernels.records import MISSING_BIN, Bins, Constraints, Level, Nodes, Rules

_CANDIDATES_AT_ONCE = 1 << 15  # keeps the temporaries in the processor's cache


def scan_histograms(
    histograms: np.ndarray,
    bins: Bins,
    level: Level,
    rules: Rules,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: np.ndarray,
    gains: np.ndarray | None,
    *,
    max_open: int,
    n_kept: int,
) -> None:
    """Write each open node's best candidate to `nodes.best`, which must start at 0.

    A node whose sibling was built gets its histogram by subtraction. If its slot is below `n_kept`
    the result replaces the parent's, for the node's own children to subtract from. `max_open`
    bounds the size of the level.

    `left_sums` is int64 (trees, open nodes, features, 2). The sums of the best candidate's left
    child go to the place of its feature; the other places are scratch.

    If `gains` is given, nothing is chosen. It is float32 (trees, open nodes, missing left, bins,
    features) and gets the gain of every candidate, 0 for one that is not valid. Bin b stands for
    the boundary b + 1 with missing values right, and for the boundary b with them left.
    """
    n_used = int(bins.n_cuts.max()) + 1
    position = np.arange(n_used)
    has_missing = bins.has_missing[:, None] == 1
    exists = [position < bins.n_cuts[:, None], (position <= bins.n_cuts[:, None]) & has_missing]
    exists = exists if has_missing.any() else exists[:1]

    for tree, index, sums in _histograms_of(histograms, bins, level, n_kept):
        node = level.node[tree, index]
        left = _left_sums(sums, n_used, len(exists))
        direction = None if constraints.monotone is None else constraints.monotone[:, None, None]
        gain = split_gain(left, tree, node[:, None, None, None], rules, direction, nodes)
        valid = np.broadcast_to(np.stack(exists, axis=1), gain.shape)
        if constraints.allowed is not None:
            valid = valid & (constraints.allowed[tree, index, :, None, None] == 1)
        gain = np.where(valid, gain, 0)
        if gains is not None:
            gains[tree, index] = 0
            gains[tree, index, : len(exists), :n_used] = gain.transpose(0, 2, 3, 1) + 0
            continue
        gain[:, :, 1:] = gain[:, :, 1:, ::-1]  # in the order that breaks ties
        best = gain.reshape(len(node), -1).argmax(axis=1)
        feature, missing_left, rank = np.unravel_index(best, gain.shape[1:])
        place = np.where(missing_left, n_used - 1 - rank, rank)
        each = np.arange(len(node))
        best_gain = gain[each, feature, missing_left, rank]
        split = encode_split(feature, missing_left, place + 1 - missing_left)
        nodes.best[tree, node] = np.where(best_gain > 0, encode_candidate(best_gain, split), 0)
        left_sums[tree, index, feature] = left[:, each, feature, missing_left, place].T


def _histograms_of(
    histograms: np.ndarray, bins: Bins, level: Level, n_kept: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """A tree, some places in its level, and their histograms after subtraction."""
    n_features = len(bins.n_cuts)
    step = max(_CANDIDATES_AT_ONCE // (n_features * (int(bins.n_cuts.max()) + 1)), 1)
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


def _left_sums(sums: np.ndarray, n_used: int, n_directions: int) -> np.ndarray:
    """(gradient or hessian, nodes, features, missing left, bins)."""
    present = np.ascontiguousarray(sums[:, :n_used].transpose(2, 0, 3, 1))[..., None, :]
    left = np.cumsum(present, axis=-1)
    if n_directions == 1:
        return left
    missing = sums[:, MISSING_BIN].transpose(1, 0, 2)[..., None, None]
    return np.concatenate([left, left - present + missing], axis=-2)
