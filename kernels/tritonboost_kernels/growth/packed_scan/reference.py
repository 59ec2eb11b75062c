"""NumPy reference for split evaluation from packed histograms."""

import numpy as np

from tritonboost_kernels.common.packing.reference import pack, unpack
from tritonboost_kernels.growth.scan.reference import scan_histograms
from tritonboost_kernels.records import N_BINS, Bins, Constraints, Level, Nodes, Regularisation


def scan_packed_histograms(
    histograms: np.ndarray,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: np.ndarray,
    *,
    max_open: int,
    n_kept: int,
    small_rows: int,
) -> None:
    """`scan_histograms` for the `histograms` of `common.packing`. It gives no `gains`.

    A node is small if its range in `nodes` has at most `small_rows` entries. Siblings are
    neighbours, and the left one's number is odd.
    """
    n_trees, _, n_features, _ = left_sums.shape
    is_small = nodes.stop - nodes.start <= small_rows
    sums = np.zeros((max_open, n_trees, N_BINS, 2, n_features), np.int64)
    for tree, size in enumerate(level.size):
        for index in range(size):
            node, slot, sibling_slot = (each[tree, index] for each in level[1:])
            own = histograms[slot, tree]
            if sibling_slot < 0:
                sums[index, tree] = unpack(own, is_small[tree, node], bins)
                continue
            sibling = node + 1 if node % 2 else node - 1
            parent = unpack(own, is_small[tree, nodes.parent[tree, node]], bins)
            other = unpack(histograms[sibling_slot, tree], is_small[tree, sibling], bins)
            sums[index, tree] = parent - other
            if slot < n_kept:
                pack(sums[index, tree], is_small[tree, node], own)
    in_order = np.broadcast_to(np.arange(level.slot.shape[1]), level.slot.shape)
    level = level._replace(slot=in_order, sibling_slot=np.full_like(level.slot, -1))
    scan_histograms(
        sums, bins, level, rules, constraints, nodes, left_sums, None, max_open=max_open, n_kept=0
    )
