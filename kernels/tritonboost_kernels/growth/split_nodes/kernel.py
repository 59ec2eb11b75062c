"""Triton code for applying the best splits under each growth policy."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.gain.kernel import node_weight, store_child_bounds
from tritonboost_kernels.common.routing.kernel import decode_candidate, split_feature
from tritonboost_kernels.common.segments.kernel import append_segments
from tritonboost_kernels.records import Level, Nodes, Regularisation, Segments
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@triton.jit
def load_candidates(nodes, rules, tree, node, mask, max_depth, POLICY: tl.constexpr):
    """The nodes' candidates, and whether each may be taken."""
    candidate = tl.load(nodes.best + node, mask, 0)
    ready = (candidate != 0) & (tl.load(nodes.depth + node, mask, 0) < max_depth)
    if POLICY != "symmetric":
        gain = decode_candidate(candidate)[0].to(tl.float64)
        ready &= (gain > tl.load(rules.min_gain + tree)) & (gain >= tl.load(rules.gamma + tree))
    return candidate, ready


@triton.jit
def _find_best_leaf(nodes, rules, tree, root, n_nodes, max_depth, BLOCK_NODES: tl.constexpr):
    """The oldest of the leaves with the highest gain, or `n_nodes` if none may be split."""
    best = tl.zeros([BLOCK_NODES], tl.int64)
    for base in range(0, n_nodes, BLOCK_NODES):
        node = base + tl.arange(0, BLOCK_NODES)
        is_leaf = tl.load(nodes.left + root + node, node < n_nodes, 1) == 0
        candidate, ready = load_candidates(
            nodes, rules, tree, root + node, node < n_nodes, max_depth, "lossguide"
        )
        best = tl.maximum(
            best, tl.where(ready & is_leaf, candidate >> 32 << 32 | n_nodes - node, 0)
        )
    return n_nodes - tl.max(best).to(tl.int32)


@triton.jit
def add_children(nodes, rules, monotone_ptr, tree, root, node, left, split, sums, chosen):
    """Split each `chosen` node, and write its two children. `sums` are the left children's."""
    parent = root + node
    gradient = tl.load(nodes.sums + 2 * parent, chosen, 1)
    hessian = tl.load(nodes.sums + 2 * parent + 1, chosen, 1)
    left_gradient, left_hessian = sums
    right_gradient, right_hessian = gradient - left_gradient, hessian - left_hessian
    low = tl.load(nodes.bounds + 2 * parent, chosen, 0.0)
    high = tl.load(nodes.bounds + 2 * parent + 1, chosen, 0.0)
    depth = tl.load(nodes.depth + parent, chosen, -1) + 1

    bounds_ptr = nodes.bounds + 2 * (root + left)
    if monotone_ptr is None:
        store_child_bounds(bounds_ptr, low, high, tl.zeros_like(node), low, high, chosen)
    else:
        direction = tl.load(monotone_ptr + split_feature(split), chosen, 0)
        left_weight = node_weight(left_gradient, left_hessian, rules, tree, low, high)
        right_weight = node_weight(right_gradient, right_hessian, rules, tree, low, high)
        store_child_bounds(bounds_ptr, low, high, direction, left_weight, right_weight, chosen)
    tl.store(nodes.left + parent, left, chosen)
    tl.store(nodes.split + parent, split, chosen)
    tl.atomic_max(nodes.height + tree + tl.zeros_like(node), depth, chosen, sem="relaxed")
    for side in tl.static_range(2):
        child = root + left + side
        tl.store(nodes.sums + 2 * child, right_gradient if side else left_gradient, chosen)
        tl.store(nodes.sums + 2 * child + 1, right_hessian if side else left_hessian, chosen)
        tl.store(nodes.parent + child, node, chosen)
        tl.store(nodes.depth + child, depth, chosen)
        tl.store(nodes.left + child, 0, chosen)
        tl.store(nodes.best + child, 0, chosen)


@triton.jit
def save_left_sums(nodes, root, left_sums_ptr, first, stop, n_features, BLOCK_NODES: tl.constexpr):
    """Copy the left sums of nodes that must wait to split, before the next scan overwrites them."""
    for base in range(first, stop, BLOCK_NODES):
        node = base + tl.arange(0, BLOCK_NODES)
        best = tl.load(nodes.best + root + node, node < stop, 0)
        place = (node - first).to(tl.int64) * n_features + split_feature(decode_candidate(best)[1])
        for part in tl.static_range(2):
            total = tl.load(left_sums_ptr + 2 * place + part, best != 0)
            tl.store(nodes.left_sums + 2 * (root + node) + part, total, best != 0)


@tuned(
    [config(4, BLOCK_NODES=128), config(8, BLOCK_NODES=256)],
    key=["size_class", "POLICY"],
    restore_value=["n_splits_ptr", "n_settled_ptr", "lefts_ptr"],
    overlapped=True,
)
def _split_nodes_kernel(
    level, left_sums_ptr, rules, monotone_ptr, nodes, n_splits_ptr, n_settled_ptr, lefts_ptr,
    to_partition, child_sizes_ptr, n_features, capacity, list_length, max_splits, max_depth,
    size_class, POLICY: tl.constexpr, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a tree, since children are numbered by a running count.

    It reads nodes but no rows, so it is tiny and bound by its launch unless the tree is very large.
    Choosing on the device spares the host a wait at every level.
    """
    await_inputs()
    tree = tl.program_id(0).to(tl.int64)
    root = tree * capacity
    n_nodes = 2 * tl.load(n_splits_ptr + tree) + 1
    first, stop = tl.load(n_settled_ptr + tree), n_nodes
    limit = tl.minimum(max_splits, (capacity - n_nodes) // 2)
    # The nodes that were just scanned are the newest, and their left sums are still in the scratch.
    first_scanned = n_nodes
    if left_sums_ptr is not None:
        left_sums_ptr += 2 * tree * list_length * n_features
        first_scanned -= tl.load(level.size + tree)
    if POLICY == "lossguide":
        first = _find_best_leaf(nodes, rules, tree, root, n_nodes, max_depth, BLOCK_NODES)
        stop = tl.minimum(first + 1, n_nodes)

    n_chosen = 0
    n_rows = 0
    n_settled = n_nodes
    while (first < stop) & (n_settled == n_nodes):
        node = first + tl.arange(0, BLOCK_NODES)
        start = tl.load(nodes.start + root + node, node < stop, 0)
        end = tl.load(nodes.stop + root + node, node < stop, 0)
        candidate, ready = load_candidates(
            nodes, rules, tree, root + node, node < stop, max_depth, POLICY
        )
        _, split = decode_candidate(candidate)
        rank = n_chosen + tl.cumsum(ready.to(tl.int32), 0) - 1
        chosen = ready & (rank < limit)
        saved_ptr, is_old = nodes.left_sums + 2 * (root + node), chosen & (node < first_scanned)
        left_gradient = tl.load(saved_ptr, is_old, 0)
        left_hessian = tl.load(saved_ptr + 1, is_old, 0)
        if left_sums_ptr is not None:
            place = (node - first_scanned).to(tl.int64) * n_features + split_feature(split)
            left_gradient += tl.load(left_sums_ptr + 2 * place, chosen & ~is_old, 0)
            left_hessian += tl.load(left_sums_ptr + 2 * place + 1, chosen & ~is_old, 0)
        sums = left_gradient, left_hessian
        left = n_nodes + 2 * rank
        add_children(nodes, rules, monotone_ptr, tree, root, node, left, split, sums, chosen)
        tl.store(child_sizes_ptr.to(tl.pointer_type(tl.int64)) + root + rank, 0, chosen)
        n_rows = append_segments(to_partition, root + rank, node, start, end, chosen, n_rows)
        n_ready = n_chosen + tl.sum(ready.to(tl.int32))
        if n_ready > limit:
            n_settled = tl.min(tl.where(ready & ~chosen, node, n_nodes))
        n_chosen = tl.minimum(n_ready, limit)
        first += BLOCK_NODES

    if left_sums_ptr is not None:
        all_split = (n_settled == n_nodes) & (POLICY != "lossguide")
        first_waiting = tl.where(all_split, n_nodes, first_scanned)
        save_left_sums(nodes, root, left_sums_ptr, first_waiting, n_nodes, n_features, BLOCK_NODES)

    tl.debug_barrier()  # every thread has read the counts
    if POLICY != "lossguide":
        tl.store(n_settled_ptr + tree, n_settled)
    tl.store(n_splits_ptr + tree, n_nodes // 2 + n_chosen)
    tl.store(to_partition.size + tree, n_chosen)
    tl.store(to_partition.n_rows + tree, n_rows)


def split_nodes(
    level: Level,
    left_sums: torch.Tensor | None,
    rules: Regularisation,
    monotone: torch.Tensor | None,
    nodes: Nodes,
    to_partition: Segments,
    child_sizes: torch.Tensor,
    *,
    policy: str,
    max_splits: int,
    max_depth: int,
) -> None:
    """Give children to the nodes whose best split is worth taking; see `reference.split_nodes`."""
    n_trees, capacity = nodes.left.shape
    list_length, n_features = (0, 0) if left_sums is None else left_sums.shape[1:3]
    # The fields that tuning must restore are passed apart too.
    _split_nodes_kernel[(n_trees,)](
        level, left_sums, rules, monotone, nodes, nodes.n_splits, nodes.n_settled, nodes.left,
        to_partition, child_sizes, n_features, capacity, list_length, max_splits, max_depth,
        size_class(capacity if policy == "lossguide" else max_splits), policy,
    )  # fmt: skip
