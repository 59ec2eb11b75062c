"""Numba code for applying the best splits under each growth policy."""

import numpy as np
from numba import int64

from tritonboost_kernels.common.gain.compiled import node_weight
from tritonboost_kernels.common.routing.compiled import gain_of, split_of
from tritonboost_kernels.common.segments.compiled import append_segment
from tritonboost_kernels.cpu.compiling import brief, internal
from tritonboost_kernels.records import Level, Nodes, Regularisation, Segments

_NO_SUMS, _NO_MONOTONE = np.zeros((0, 0, 0, 2), np.int64), np.zeros(0, np.int32)


@internal
def _add_children(nodes, tree, parent, rules, monotone):
    split, left = split_of(nodes.best[tree, parent]), 2 * nodes.n_splits[tree] + 1
    depth, sums, bounds = nodes.depth[tree, parent] + 1, nodes.sums[tree], nodes.bounds[tree]
    nodes.n_splits[tree] += 1
    nodes.left[tree, parent], nodes.split[tree, parent] = left, split
    nodes.height[tree] = max(nodes.height[tree], depth)
    for side in range(2):
        nodes.parent[tree, left + side], nodes.depth[tree, left + side] = parent, depth
        nodes.left[tree, left + side] = nodes.best[tree, left + side] = 0
    for part in range(2):
        sums[left, part] = nodes.left_sums[tree, parent, part]
        sums[left + 1, part] = sums[parent, part] - sums[left, part]
        bounds[left, part] = bounds[left + 1, part] = bounds[parent, part]
    if len(monotone) and monotone[split >> 9]:
        least, greatest, total = bounds[parent, 0], bounds[parent, 1], 0.0
        for child in range(left, left + 2):
            total += node_weight(sums[child, 0], sums[child, 1], rules, tree, least, greatest)
        rises = int64(monotone[split >> 9] > 0)
        bounds[left, rises] = bounds[left + 1, 1 - rises] = total * 0.5


@brief
def _split_nodes(
    sizes, scanned, left_sums, rules, monotone, nodes, to_partition, child_sizes, is_symmetric,
    is_lossguide, max_splits, max_depth,
):  # fmt: skip
    for tree in range(len(sizes)):
        for index in range(sizes[tree] if len(left_sums) else 0):
            node = scanned[tree, index]
            for part in range(2 if nodes.best[tree, node] else 0):
                feature = split_of(nodes.best[tree, node]) >> 9
                nodes.left_sums[tree, node, part] = left_sums[tree, index, feature, part]

        n_nodes = 2 * nodes.n_splits[tree] + 1
        limit = min(max_splits, (nodes.left.shape[1] - n_nodes) // 2)
        chosen, n_chosen, n_settled = to_partition.node[tree], 0, n_nodes
        for node in range(nodes.n_settled[tree], n_nodes):
            best = nodes.best[tree, node]
            is_enough = gain_of(best) > rules.min_gain[tree] and gain_of(best) >= rules.gamma[tree]
            is_open = nodes.left[tree, node] == 0 and nodes.depth[tree, node] < max_depth
            if not (is_open and (best != 0 if is_symmetric else is_enough)):
                continue
            if is_lossguide and n_chosen:
                if best >> 32 > nodes.best[tree, chosen[0]] >> 32:
                    chosen[0] = node
            elif n_chosen < limit:
                chosen[n_chosen], n_chosen = node, n_chosen + 1
            else:
                n_settled = node
                break
        if not is_lossguide:
            nodes.n_settled[tree] = n_settled

        to_partition.size[tree] = to_partition.n_rows[tree] = 0
        for index in range(n_chosen):
            node = int64(chosen[index])
            _add_children(nodes, tree, node, rules, monotone)
            append_segment(
                to_partition, tree, node, nodes.start[tree, node], nodes.stop[tree, node]
            )
            child_sizes[tree, index, 0] = child_sizes[tree, index, 1] = 0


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
    """Give children to the nodes whose best split is worth taking; see the reference."""
    _split_nodes(
        level.size, level.node, _NO_SUMS if left_sums is None else left_sums, rules,
        _NO_MONOTONE if monotone is None else monotone, nodes, to_partition, child_sizes,
        policy == "symmetric", policy == "lossguide", max_splits, max_depth,
    )  # fmt: skip
