import numpy as np

from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.records import Level, Nodes


def offer_splits(
    level: Level, nodes: Nodes, left_sums: np.ndarray, first_feature: int, offers: np.ndarray
) -> None:
    """Fill `offers`, int64 (trees, open nodes, 3) and zero, with each candidate and its left sums.

    The scan numbered its features from `first_feature`. A later feature has a lower rank.
    """
    for tree, size in enumerate(level.size):
        index = np.flatnonzero(best := nodes.best[tree, level.node[tree, :size]])
        feature = decode_split(decode_candidate(best[index])[1])[0]
        offers[tree, index, 0] = best[index] - (first_feature << 9)
        offers[tree, index, 1:] = left_sums[tree, index, feature]


def accept_splits(offers: np.ndarray, level: Level, nodes: Nodes) -> None:
    """`offers` has an axis of workers in front."""
    for tree, size in enumerate(level.size):
        node, own = level.node[tree, :size], offers[:, tree, :size]
        best = own[own[..., 0].argmax(axis=0), np.arange(size)]
        nodes.best[tree, node], nodes.left_sums[tree, node] = best[:, 0], best[:, 1:]
