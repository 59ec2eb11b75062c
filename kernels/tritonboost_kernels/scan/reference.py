import numpy as np

from tritonboost_kernels.common.gain.reference import leaf_score, rules_of
from tritonboost_kernels.common.routing.reference import encode_candidate, encode_split
from tritonboost_kernels.records import MISSING_BIN, Bins, Level, Nodes, Rules

_CANDIDATES_AT_ONCE = 1 << 15  # keeps the temporaries in the processor's cache


def scan_histograms(
    histograms: np.ndarray,
    bins: Bins,
    level: Level,
    rules: Rules,
    nodes: Nodes,
    left_sums: np.ndarray,
    *,
    max_open: int,
    n_kept: int,
    clip: bool,
) -> None:
    """Write each open node's best candidate to `nodes.best`, which must start at 0.

    A node whose sibling was built gets its histogram by subtraction. If its slot is below `n_kept`
    the result replaces the parent's, for the node's own children to subtract from.

    `left_sums` is int64 (trees, open nodes, features, 2). The sums of the best candidate's left
    child go to the place of its feature; the other places are scratch. `max_open` bounds the size
    of the level, and `clip` says that `max_delta_step` is in force.
    """
    n_features = len(bins.n_cuts)
    step = max(_CANDIDATES_AT_ONCE // (n_features * (int(bins.n_cuts.max()) + 1)), 1)
    for tree, size in enumerate(level.size):
        for first in range(0, size, step):
            index = np.arange(first, min(first + step, size))
            node, slot, sibling = (each[tree, index] for each in level[1:])
            sums = histograms[slot, tree, :, :, :n_features]
            sums[sibling >= 0] -= histograms[sibling[sibling >= 0], tree, :, :, :n_features]
            kept = (sibling >= 0) & (slot < n_kept)
            histograms[slot[kept], tree, :, :, :n_features] = sums[kept]

            left, splits, allowed = _list_candidates(sums, bins)
            with np.errstate(all="ignore"):  # candidates with an empty child are dropped below
                gain = _gain(left, nodes.sums[tree, node], rules_of(rules, tree, np.float32), clip)
            gain = np.where(allowed & np.isfinite(gain), gain, 0)
            best = gain.argmax(axis=1)
            each = np.arange(len(index))
            found = gain[each, best] > 0
            nodes.best[tree, node] = encode_candidate(gain[each, best], splits[best]) * found
            feature = best // (len(splits) // n_features)
            left_sums[tree, index, feature] = left[:, each, best].T


def _list_candidates(sums: np.ndarray, bins: Bins) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Left sums (2, nodes, candidates), splits, and which are allowed; ties go to the earliest."""
    n_used = int(bins.n_cuts.max()) + 1
    missing = sums[:, MISSING_BIN].transpose(1, 0, 2)[..., None]
    sums = np.ascontiguousarray(sums[:, :n_used].transpose(2, 0, 3, 1))
    left = np.cumsum(sums, axis=-1)
    boundary = np.arange(1, n_used + 1)
    missing_left = np.zeros(n_used, np.int64)
    allowed = boundary <= bins.n_cuts[:, None]
    if bins.has_missing.any():
        with_missing = (left - sums + missing)[..., ::-1]
        falling = np.arange(n_used)[::-1]
        left = np.concatenate([left, with_missing], axis=-1)
        boundary = np.concatenate([boundary, falling])
        missing_left = np.concatenate([missing_left, missing_left + 1])
        can_miss = (falling <= bins.n_cuts[:, None]) & (bins.has_missing[:, None] == 1)
        allowed = np.concatenate([allowed, can_miss], axis=-1)
    splits = encode_split(np.arange(len(allowed))[:, None], missing_left, boundary)
    return left.reshape(2, left.shape[1], -1), splits.ravel(), allowed.ravel()


def _gain(left: np.ndarray, totals: np.ndarray, rules: Rules, clip: bool) -> np.ndarray:
    parent = totals.T[:, :, None]
    parent, left, right = (sums.astype(np.float32) for sums in (parent, left, parent - left))
    children = leaf_score(left[0], left[1], rules, clip) + leaf_score(
        right[0], right[1], rules, clip
    )
    heavy = np.minimum(left[1], right[1]) >= rules.min_child_weight
    return np.where(heavy, children - leaf_score(parent[0], parent[1], rules, clip), 0)
