"""NumPy reference for choosing each open node's split by the gains of several trees together."""

import numpy as np

from tritonboost_kernels.common.gain.reference import regularisation_of, weight_and_score
from tritonboost_kernels.common.routing.reference import encode_candidate, encode_split
from tritonboost_kernels.growth.scan.reference import Candidates, histograms_of
from tritonboost_kernels.records import N_BINS, Bins, Constraints, Level, Nodes, Regularisation


def scan_joint_histograms(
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
    n_directions: int,
) -> None:
    """`scan_histograms` for trees that have the same nodes and the same fixed-point units.

    A split's gain is the float32 sum of its gains in all trees, in their order, and every tree gets
    that sum and the same best candidate. So they go on to split alike. A side whose hessian is not
    positive scores 0. The other arguments are those of `scan_histograms`, except:

    - `rules`: the first tree's `min_child_weight` bounds a child's hessian summed over the trees.
    - `constraints`: only the first tree's `allowed` is read. `monotone` says just whether the
      nodes' bounds apply.
    - `n_directions`: 2 if any feature has missing values, else 1.
    """
    candidates, size = Candidates(bins), level.size[0]
    feature, missing_left, place = candidates.feature, candidates.missing_left, candidates.place
    node, is_bounded = level.node[0, :size], constraints.monotone is not None
    lefts = np.zeros((len(level.size), 2, size, len(feature)), np.int64)
    for tree, index, sums in histograms_of(histograms, bins, level, n_kept, max(size, 1)):
        lefts[tree][:, index] = candidates.sum_left(sums)

    gain = np.zeros((size, len(feature)), np.float32)
    with np.errstate(all="ignore"):
        for tree, left in enumerate(lefts):
            own = regularisation_of(rules, tree, np.float32)
            parent = nodes.sums[tree].T[:, node, None]
            bounds = nodes.bounds[tree].T[:, node, None].astype(np.float32) if is_bounded else None
            scores = [_score(sums, own, bounds) for sums in (left, parent - left, parent)]
            gain += scores[0] + scores[1] - scores[2]
        left_hessian = lefts[:, 1].sum(axis=0)
        lighter = np.minimum(left_hessian, nodes.sums[:, node, 1:].sum(axis=0) - left_hessian)
        is_valid = lighter.astype(np.float32) >= np.float32(rules.min_child_weight[0])
    if constraints.allowed is not None:
        is_valid &= constraints.allowed[0, :size].take(feature, axis=1) == 1
    gain = np.where(is_valid & np.isfinite(gain), gain, 0)

    if gains is not None:
        gains[:, :size] = 0
        cell = (missing_left * N_BINS + place) * len(bins.n_cuts) + feature
        gains.reshape(*gains.shape[:2], -1)[:, :size, cell] = gain
    elif len(feature):
        each, best = np.arange(size), gain.argmax(axis=1)
        boundary = place[best] + 1 - missing_left[best]
        split = encode_split(feature[best], missing_left[best], boundary)
        winner = encode_candidate(gain[each, best], split)
        nodes.best[:, node] = np.where(gain[each, best] > 0, winner, 0)
        left_sums[:, each, feature[best]] = lefts[:, :, each, best].swapaxes(1, 2)


def _score(sums: np.ndarray, rules: Regularisation, bounds: np.ndarray | None) -> np.ndarray:
    gradient, hessian = sums.astype(np.float32)
    return np.where(hessian > 0, weight_and_score(gradient, hessian, rules, bounds)[1], 0)
