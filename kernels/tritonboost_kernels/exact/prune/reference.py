"""NumPy reference for pruning a grown tree by `gamma`."""

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_candidate
from tritonboost_kernels.records import Nodes, Regularisation


def prune_tree(rules: Regularisation, nodes: Nodes) -> None:
    """From the bottom up, undo the splits whose gain is below `gamma`.

    Only a split into two leaves is undone, so a weak split stays if a strong one lies below it.
    `rules` and `nodes` hold one tree, and `nodes.left` becomes 0 where a split is undone. The
    children stay in `nodes`, where nothing leads to them.
    """
    left = nodes.left[0, : 2 * nodes.n_splits[0] + 1]
    is_weak = decode_candidate(nodes.best[0, : len(left)])[0] < rules.gamma[0]
    for depth in reversed(range(nodes.height[0])):
        node = np.flatnonzero(is_weak & (left > 0) & (nodes.depth[0, : len(left)] == depth))
        left[node[(left[left[node]] == 0) & (left[left[node] + 1] == 0)]] = 0


def settle_rows(nodes: Nodes, entries: np.ndarray, leaves: np.ndarray) -> None:
    """Find each row's leaf in the pruned tree.

    - `nodes`: the one tree, after `prune_tree`.
    - `entries`: int64 (1, rows), with each row's node in the low 32 bits.
    - `leaves`: int32 (rows,), filled with that node, or the ancestor that pruning made a leaf.
    """
    leaves[:] = entries[0].astype(np.int32)
    while (is_cut_off := (leaves > 0) & (nodes.left[0, nodes.parent[0, leaves]] == 0)).any():
        leaves[is_cut_off] = nodes.parent[0, leaves[is_cut_off]]
