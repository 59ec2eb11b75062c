"""NumPy reference for agreeing on splits when workers scan different features."""

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.records import Level, Nodes


def offer_splits(
    level: Level, nodes: Nodes, left_sums: np.ndarray, first_feature: int, offers: np.ndarray
) -> None:
    """Pack this worker's best split of each open node, for the others.

    - `level`, `nodes`, `left_sums`: as `scan_histograms` left them.
    - `first_feature`: the feature that the scan numbered 0. Candidates are renumbered to all
      features, where a later feature has a lower rank.
    - `offers`: int64 (trees, open nodes, 3), zero before. It gets each candidate with its left
      gradient and hessian, and stays 0 for a node without one.
    """
    for tree, size in enumerate(level.size):
        index = np.flatnonzero(best := nodes.best[tree, level.node[tree, :size]])
        feature = decode_split(decode_candidate(best[index])[1])[0]
        offers[tree, index, 0] = best[index] - (first_feature << 9)
        offers[tree, index, 1:] = left_sums[tree, index, feature]


def accept_splits(offers: np.ndarray, level: Level, nodes: Nodes) -> None:
    """Give each open node the best of all workers' offers.

    `offers` is int64 (workers, trees, open nodes, 3), gathered from `offer_splits`. `nodes.best`
    and `nodes.left_sums` are written for the nodes of `level`, and are 0 where no worker has a
    split.
    """
    for tree, size in enumerate(level.size):
        node, own = level.node[tree, :size], offers[:, tree, :size]
        best = own[own[..., 0].argmax(axis=0), np.arange(size)]
        nodes.best[tree, node], nodes.left_sums[tree, node] = best[:, 0], best[:, 1:]
