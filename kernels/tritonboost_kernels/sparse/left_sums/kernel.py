"""Triton code for the sums of the left children that a scan of sparse columns has chosen."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.gain.kernel import load_parent, split_gain
from tritonboost_kernels.common.routing.kernel import (
    decode_candidate,
    encode_candidate,
    split_feature,
)
from tritonboost_kernels.records import Gradients, Level, Nodes, Regularisation
from tritonboost_kernels.sparse.columns.kernel import (
    choose_pairs,
    column_stride,
    count_parts,
    find_strays,
    load_column,
    load_pairs,
    load_strays,
)
from tritonboost_kernels.sparse.records import SparseColumns
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def _load_split(nodes, rules, level_best_ptr, tree, node, is_open):
    """The split whose sums are wanted, and whether there is one. `node` is a flat index."""
    if level_best_ptr is None:
        candidate = tl.load(nodes.best + node, is_open, 0)
        is_open &= candidate != 0
    else:
        candidate = tl.load(level_best_ptr + tree + tl.zeros_like(node))
        total = decode_candidate(candidate)[0].to(tl.float64)
        is_open &= (total > tl.load(rules.min_gain + tree)) & (total >= tl.load(rules.gamma + tree))
    return tl.where(is_open, decode_candidate(candidate)[1], 0), is_open


@tuned(
    [config(4, BLOCK_ENTRIES=256), config(8, BLOCK_ENTRIES=1024)], reset_to_zero=["stray_sums_ptr"]
)
def _sum_strays_kernel(
    table, row_nodes_ptr, pairs_ptr, level, rules, nodes, level_best_ptr, stray_sums_ptr, stride,
    n_rows, capacity, list_length, size_class, BLOCK_ENTRIES: tl.constexpr,
):  # fmt: skip
    """One program owns a part of the strays of one open node's split."""
    index, part, tree = tl.program_id(0), tl.program_id(1), tl.program_id(2).to(tl.int64)
    root, is_open = tree * capacity, index < tl.load(level.size + tree)
    node = tl.load(level.node + root + index, is_open, 0)
    split, is_open = _load_split(nodes, rules, level_best_ptr, tree, root + node, is_open)
    if is_open:
        column, absent_is_left = load_column(table, tree, stride, split)
        count, ring = find_strays(table, column, split, absent_is_left)
        gradients = tl.zeros([BLOCK_ENTRIES], tl.int64)
        hessians = tl.zeros_like(gradients)
        step = tl.num_programs(1) * BLOCK_ENTRIES
        for first in range(part * BLOCK_ENTRIES, count.to(tl.int32), step):
            stray = first + tl.arange(0, BLOCK_ENTRIES)
            place = tree * n_rows + load_strays(table, ring, stray, stray < count)
            is_own = tl.load(row_nodes_ptr + place, stray < count, -1) == node
            gradient, hessian = load_pairs(pairs_ptr, place, is_own)
            gradients += gradient
            hessians += hessian
        stray_sums_ptr += 2 * (tree * list_length + index)
        tl.atomic_add(stray_sums_ptr, tl.sum(gradients), sem="relaxed")
        tl.atomic_add(stray_sums_ptr + 1, tl.sum(hessians), sem="relaxed")


@tuned([config(1, BLOCK_NODES=32), config(4, BLOCK_NODES=128)])
def _settle_left_sums_kernel(
    table, level, rules, monotone_ptr, nodes, level_best_ptr, stray_sums_ptr, stride, capacity,
    list_length, size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one tree's open nodes. The strays are one child or the other."""
    BOUNDED: tl.constexpr = monotone_ptr is not None
    tree = tl.program_id(1).to(tl.int64)
    index = tl.program_id(0) * BLOCK_NODES + tl.arange(0, BLOCK_NODES)
    is_open = index < tl.load(level.size + tree)
    node = tree * capacity + tl.load(level.node + tree * capacity + index, is_open, 0)
    split, is_open = _load_split(nodes, rules, level_best_ptr, tree, node, is_open)
    _, absent_is_left = load_column(table, tree, stride, split)
    parent = load_parent(rules, nodes, tree, node, BOUNDED)
    stray_sums_ptr += 2 * (tree * list_length + index)
    gradient, hessian = tl.load(stray_sums_ptr, is_open, 0), tl.load(stray_sums_ptr + 1, is_open, 0)
    gradient = tl.where(absent_is_left, parent[0] - gradient, gradient)
    hessian = tl.where(absent_is_left, parent[1] - hessian, hessian)
    tl.store(nodes.left_sums + 2 * node, gradient, is_open)
    tl.store(nodes.left_sums + 2 * node + 1, hessian, is_open)
    if level_best_ptr is not None:
        direction = 0.0
        if BOUNDED:
            direction = tl.load(monotone_ptr + split_feature(split)).to(tl.float32)
        gain = split_gain(gradient, hessian, is_open, parent, direction, BOUNDED)
        tl.store(nodes.best + node, encode_candidate(tl.where(gain > 0, gain, 0.0), split), is_open)


def sum_left_children(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: torch.Tensor,
    level: Level,
    rules: Regularisation,
    monotone: torch.Tensor | None,
    nodes: Nodes,
    level_best: torch.Tensor | None,
    stray_sums: torch.Tensor,
    *,
    max_open: int,
) -> None:
    """Fill `nodes.left_sums` for the open nodes' best splits; see the reference."""
    (n_trees, n_rows), stride = row_nodes.shape, column_stride(table.columns)
    sizes = nodes.left.shape[1], stray_sums.shape[1]
    stray_sums.zero_()
    _sum_strays_kernel[max_open, count_parts(n_rows), n_trees](
        table, row_nodes, choose_pairs(gradients), level, rules, nodes, level_best, stray_sums,
        stride, n_rows, *sizes, size_class(n_rows),
    )  # fmt: skip
    _settle_left_sums_kernel[lambda tile: (triton.cdiv(max_open, tile["BLOCK_NODES"]), n_trees)](
        table, level, rules, None if level_best is None else monotone, nodes, level_best,
        stray_sums, stride, *sizes, size_class(sizes[1]),
    )  # fmt: skip
