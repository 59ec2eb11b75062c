"""NumPy reference for applying the best splits under each growth policy."""

import numpy as np

from tritonboost_kernels.common.gain.reference import child_bounds, node_weight, regularisation_of
from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.common.segments.reference import list_segments
from tritonboost_kernels.records import Level, Nodes, Regularisation, Segments


def split_nodes(
    level: Level,
    left_sums: np.ndarray | None,
    rules: Regularisation,
    monotone: np.ndarray | None,
    nodes: Nodes,
    to_partition: Segments,
    child_sizes: np.ndarray,
    *,
    policy: str,
    max_splits: int,
    max_depth: int,
) -> None:
    """Give children to the nodes whose best split is worth taking.

    The growth policies differ only here. "depthwise" takes the nodes whose gain is enough in the
    order of their creation, "lossguide" the one with the highest gain, the oldest in a tie, and
    "symmetric" all that `adopt_level_split` gave a split. A tree splits at most `max_splits` nodes,
    none at `max_depth`, and only while its capacity lasts.

    - `level`: the nodes just scanned.
    - `left_sums`: from `scan_histograms`, or None if the sums are in `nodes` already.
    - `rules`: a gain is enough if it exceeds `min_gain` and reaches `gamma`.
    - `monotone`: int32 (features,), each -1, 0 or 1, or None.
    - `nodes`: gets the splits, and the children with their sums and bounds.
    - `to_partition`: filled with the nodes that were split, which may be none.
    - `child_sizes`: int32 (trees, capacity, 2). Their places are zeroed for the partition.
    """
    for tree in range(len(level.size)):
        if left_sums is not None:
            save_left_sums(level, left_sums, nodes, tree)

        n_nodes = 2 * int(nodes.n_splits[tree]) + 1
        limit = min(max_splits, (nodes.left.shape[1] - n_nodes) // 2)
        waiting = np.arange(nodes.n_settled[tree], n_nodes)
        gain, _ = decode_candidate(nodes.best[tree, waiting])
        ready = (nodes.left[tree, waiting] == 0) & (nodes.depth[tree, waiting] < max_depth)
        if policy == "symmetric":
            ready &= nodes.best[tree, waiting] != 0
        else:
            ready &= (gain > rules.min_gain[tree]) & (gain >= rules.gamma[tree])
        if policy == "lossguide":
            parent = waiting[ready][np.argsort(-gain[ready], kind="stable")][: min(limit, 1)]
        else:
            parent = waiting[ready][:limit]
            nodes.n_settled[tree] = np.append(waiting[ready], n_nodes)[len(parent)]

        add_children(nodes, tree, parent, regularisation_of(rules, tree, np.float64), monotone)
        list_segments(to_partition, tree, nodes, parent)
        child_sizes[tree, : len(parent)] = 0


def save_left_sums(level: Level, left_sums: np.ndarray, nodes: Nodes, tree: int) -> None:
    """Copy the scanned nodes' `left_sums` to `nodes`, before the next scan overwrites them."""
    scanned = level.node[tree, : level.size[tree]]
    index = np.flatnonzero(nodes.best[tree, scanned])
    feature = decode_split(decode_candidate(nodes.best[tree, scanned[index]])[1])[0]
    nodes.left_sums[tree, scanned[index]] = left_sums[tree, index, feature]


def add_children(
    nodes: Nodes, tree: int, parent: np.ndarray, rules: Regularisation, monotone: np.ndarray | None
) -> None:
    """Split each `parent` of a tree by its best candidate. `rules` are that tree's own."""
    _, split = decode_candidate(nodes.best[tree, parent])
    left = 2 * (nodes.n_splits[tree] + np.arange(len(parent))) + 1
    nodes.n_splits[tree] += len(parent)
    nodes.left[tree, parent] = left
    nodes.split[tree, parent] = split
    depth = nodes.depth[tree, parent] + 1
    nodes.height[tree] = depth.max(initial=nodes.height[tree])

    sums = nodes.left_sums[tree, parent], nodes.sums[tree, parent] - nodes.left_sums[tree, parent]
    own = nodes.bounds[tree, parent].T
    bounds = np.array([own, own])
    if monotone is not None:
        weights = (node_weight(each, rules, own) for each in sums)
        bounds = child_bounds(own, monotone[decode_split(split)[0]], *weights)
    for side in range(2):
        child = left + side
        nodes.sums[tree, child] = sums[side]
        nodes.bounds[tree, child] = bounds[side].T
        nodes.parent[tree, child], nodes.depth[tree, child] = parent, depth
        nodes.left[tree, child] = nodes.best[tree, child] = 0
