"""Triton code for growing a tree by loss in few steps."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels import records
from tritonboost_kernels.common.routing.kernel import decode_candidate
from tritonboost_kernels.common.segments.kernel import append_segments
from tritonboost_kernels.growth.split_ahead.reference import DOUBLINGS
from tritonboost_kernels.growth.split_nodes.kernel import (
    add_children,
    load_candidates,
    save_left_sums,
)
from tritonboost_kernels.records import Level, Nodes, Regularisation, Segments
from tritonboost_kernels.tuning import await_inputs, config, tuned

_AHEAD = tl.constexpr(records.MAX_AHEAD)
_DOUBLINGS = tl.constexpr(DOUBLINGS)
_FIELD = tl.constexpr(0xFFFF)  # holds a node's number, and `^` subtracts from it
_SMALL_POOL = 1024


@triton.jit
def _follow(node, left, gain, number, is_waiting, max_leaves):
    """Number the nodes that can be reached; see the reference.

    Returns the numbers, their count, and the number of the leaf that must be split next, or -1.
    """
    n_reached, needed, goes_on = tl.max(number) + 1, -1, True
    while goes_on & (n_reached < 2 * max_leaves - 1):
        key = gain.to(tl.int64) << 32 | ((number ^ _FIELD) << 15 | left).to(tl.uint32)
        top = tl.max(tl.where(is_waiting, key, 0))
        best, child = (top >> 15).to(tl.int32) & _FIELD ^ _FIELD, top.to(tl.int32) & 0x7FFF
        goes_on = (top >> 32 > 0) & (child > 0)
        if goes_on:
            is_child = (node == child) | (node == child + 1)
            is_waiting = is_child | is_waiting & (number != best)
            number = tl.where(is_child, n_reached + node - child, number)
            n_reached += 2
        else:
            needed = tl.where(top >> 32 > 0, best, -1)
    return number, n_reached, needed


@triton.jit
def _weigh(promise, above):
    """Each node's promise, from its gain and the next node on its path; see the reference."""
    for _ in range(_DOUBLINGS):
        promise = tl.minimum(promise, tl.gather(promise, above, 0))
        above = tl.gather(above, above, 0)
    return promise


@triton.jit
def _choose(promise, count):
    """Whether each node is among the `count` of most `promise`, which must be positive.

    Of equals the oldest are. The least promise that is enough is found a bit at a time.
    """
    least = 0
    for bit in range(30, -1, -1):
        trial = least | 1 << bit
        least = tl.where(tl.sum((promise >= trial).to(tl.int32)) >= count, trial, least)
    n_tied = count - tl.sum((promise > least).to(tl.int32))
    is_tied = (promise == least) & (least > 0)
    return (promise > least) | is_tied & (tl.cumsum(is_tied.to(tl.int32), 0) <= n_tied)


@tuned(
    [config(8, maxnreg=255), config(16, maxnreg=128)],
    key=["POOL"],
    restore_value=["n_splits_ptr", "lefts_ptr", "numbers_ptr"],
    overlapped=True,
)
def _split_ahead_kernel(
    level, left_sums_ptr, rules, monotone_ptr, pool, n_splits_ptr, lefts_ptr, numbers_ptr,
    to_partition, child_sizes_ptr, n_features, capacity, list_length, max_splits, max_leaves,
    max_depth, POOL: tl.constexpr,
):  # fmt: skip
    """One program owns a tree, and holds the gains and numbers of all its nodes in registers.

    So a split that was made in an earlier step costs one reduction here, and no launch.
    """
    await_inputs()
    tree = tl.program_id(0).to(tl.int64)
    root, node = tree * capacity, tl.arange(0, POOL)
    n_nodes = 2 * tl.load(n_splits_ptr + tree) + 1
    inside = node < n_nodes
    candidate, ready = load_candidates(pool, rules, tree, root + node, inside, max_depth, "ahead")
    gain = tl.where(ready, (candidate >> 32).to(tl.int32), 0)  # positive floats sort as their bits
    left = tl.load(lefts_ptr + root + node, inside, 0)
    number = tl.load(numbers_ptr + root + node, inside, -1)
    above = tl.load(pool.parent + root + node, inside, 0)
    first_scanned = n_nodes - tl.load(level.size + tree)
    left_sums_ptr += 2 * tree * list_length * n_features
    save_left_sums(pool, root, left_sums_ptr, first_scanned, n_nodes, n_features, 2 * _AHEAD)

    is_waiting = (number >= 0) & (tl.gather(number, left, 0) <= 0)
    number, n_reached, needed = _follow(node, left, gain, number, is_waiting, max_leaves)
    n_chosen = 0
    if needed >= 0:
        n_missing = max_leaves - 1 - n_reached // 2
        n_spare = (capacity - n_nodes) // 2 - n_missing
        promise = _weigh(gain, tl.where(number < 0, above, node))
        promise = tl.where(number == needed, 0x7FFFFFFF, tl.where(left == 0, promise, 0))
        chosen = _choose(promise, tl.minimum(tl.minimum(max_splits, n_missing), 1 + n_spare))
        rank = tl.cumsum(chosen.to(tl.int32), 0) - 1
        tl.store(to_partition.node + root + rank, node, chosen)
        n_chosen = tl.sum(chosen.to(tl.int32))
    tl.store(numbers_ptr + root + node, number, node < n_nodes + 2 * n_chosen)
    tl.debug_barrier()  # the list and the left sums pass through memory

    place = tl.arange(0, _AHEAD)
    listed = place < n_chosen
    parent = tl.load(to_partition.node + root + place, listed, 0)
    _, split = decode_candidate(tl.load(pool.best + root + parent))
    sums_ptr = pool.left_sums + 2 * (root + parent)
    sums = tl.load(sums_ptr), tl.load(sums_ptr + 1)
    start, stop = tl.load(pool.start + root + parent), tl.load(pool.stop + root + parent)
    children = n_nodes + 2 * place
    add_children(pool, rules, monotone_ptr, tree, root, parent, children, split, sums, listed)
    tl.store(child_sizes_ptr.to(tl.pointer_type(tl.int64)) + root + place, 0, listed)
    n_rows = append_segments(to_partition, root + place, parent, start, stop, listed, 0)
    tl.store(n_splits_ptr + tree, n_nodes // 2 + n_chosen)
    tl.store(to_partition.size + tree, n_chosen)
    tl.store(to_partition.n_rows + tree, n_rows)


@tuned([config(8, BLOCK_NODES=512)], key=[], overlapped=True)
def _keep_reached_nodes_kernel(
    pool, numbers_ptr, nodes, pool_capacity, capacity, BLOCK_NODES: tl.constexpr
):
    """One program copies one tree. It is tiny, and bound by its launch."""
    await_inputs()
    tree = tl.program_id(0).to(tl.int64)
    root, n_nodes = tree * pool_capacity, 2 * tl.load(pool.n_splits + tree) + 1
    last, height = 0, 0
    for first in range(0, n_nodes, BLOCK_NODES):
        index = first + tl.arange(0, BLOCK_NODES)
        number = tl.load(numbers_ptr + root + index, index < n_nodes, -1)
        source, target, reached = root + index, tree * capacity + number, number >= 0
        depth = tl.load(pool.depth + source, reached, 0)
        left = tl.load(numbers_ptr + root + tl.load(pool.left + source, reached, 0))
        tl.store(nodes.left + target, tl.maximum(left, 0), reached)
        tl.store(nodes.depth + target, depth, reached)
        tl.store(nodes.split + target, tl.load(pool.split + source, reached), reached)
        tl.store(nodes.best + target, tl.load(pool.best + source, reached), reached)
        for part in tl.static_range(2):
            total = tl.load(pool.sums + 2 * source + part, reached)
            bound = tl.load(pool.bounds + 2 * source + part, reached)
            tl.store(nodes.sums + 2 * target + part, total, reached)
            tl.store(nodes.bounds + 2 * target + part, bound, reached)
        last, height = tl.maximum(last, tl.max(number)), tl.maximum(height, tl.max(depth))
    tl.store(nodes.n_splits + tree, last // 2)
    tl.store(nodes.height + tree, height)


def split_ahead(
    level: Level,
    left_sums: torch.Tensor,
    rules: Regularisation,
    monotone: torch.Tensor | None,
    pool: Nodes,
    numbers: torch.Tensor,
    to_partition: Segments,
    child_sizes: torch.Tensor,
    *,
    max_splits: int,
    max_leaves: int,
    max_depth: int,
) -> None:
    """Make the next split by loss, and its likely successors; see `reference.split_ahead`."""
    n_trees, capacity = numbers.shape
    _, list_length, n_features, _ = left_sums.shape
    # The fields that tuning must restore are passed apart too.
    _split_ahead_kernel[(n_trees,)](
        level, left_sums, rules, monotone, pool, pool.n_splits, pool.left, numbers, to_partition,
        child_sizes, n_features, capacity, list_length, max_splits, max_leaves, max_depth,
        _SMALL_POOL if capacity <= _SMALL_POOL else records.MAX_POOL,
    )  # fmt: skip


def keep_reached_nodes(pool: Nodes, numbers: torch.Tensor, nodes: Nodes) -> None:
    """Copy the reached nodes to their numbers; see `reference.keep_reached_nodes`."""
    n_trees, capacity = nodes.left.shape
    _keep_reached_nodes_kernel[(n_trees,)](pool, numbers, nodes, numbers.shape[1], capacity)
