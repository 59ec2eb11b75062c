"""Triton code for choosing the one split that a level of a symmetric tree shares."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BINS
from tritonboost_kernels.common.routing.kernel import (
    decode_candidate,
    encode_candidate,
    encode_split,
    goes_left,
    split_feature,
)
from tritonboost_kernels.records import Level, Nodes, Regularisation
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_NODES_AT_ONCE = tl.constexpr(16)  # their loads overlap, though they are added one by one


@tuned([config(4, BLOCK=128), config(4, BLOCK=256)], restore_value=["totals_ptr"], overlapped=True)
def _sum_level_gains_kernel(
    gains_ptr, level, totals_ptr, best_ptr, resume, n_candidates, n_features, list_length,
    size_class, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one tree's candidate splits, over all open nodes.

    Loads are contiguous, and those of 16 nodes overlap. The candidates are a whole number of
    blocks, so none is cut short. Each program offers its best with one atomic maximum.
    """
    await_inputs()
    tree = tl.program_id(1).to(tl.int64)
    cell = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    size = tl.load(level.size + tree)
    totals_ptr += tree * n_candidates + cell
    total = tl.load(totals_ptr, (resume != 0) & (cell >= 0), 0.0)
    for first in range(0, size, _NODES_AT_ONCE):
        for step in tl.static_range(_NODES_AT_ONCE):
            node_ptr = gains_ptr + (tree * list_length + first + step) * n_candidates
            total += tl.load(node_ptr + cell, (first + step < size) & (cell >= 0), 0.0).to(
                tl.float64
            )
    tl.store(totals_ptr, total)

    missing_left, bin_index = cell // n_features // N_BINS, cell // n_features % N_BINS
    split = encode_split(cell % n_features, missing_left, bin_index + 1 - missing_left)
    gain = total.to(tl.float32)
    winner = tl.max(tl.where(gain > 0, encode_candidate(gain, split), 0))
    tl.atomic_max(best_ptr + tree, winner, sem="relaxed")


@tuned([config(1), config(8)], overlapped=True)
def _adopt_level_split_kernel(
    histograms_ptr, gains_ptr, best_ptr, level, rules, nodes, n_directions, n_features, width,
    capacity, list_length, size_class,
):  # fmt: skip
    """One program owns an open node, and sums the bins of one feature that go left.

    That is at most 256 bins, so it is tiny and bound by its launch.
    """
    await_inputs()
    index, tree = tl.program_id(0), tl.program_id(1).to(tl.int64)
    root = tree * capacity
    node = root + tl.load(level.node + root + index)
    slot = tl.load(level.slot + root + index).to(tl.int64) * tl.num_programs(1) + tree
    total, split = decode_candidate(tl.load(best_ptr + tree))
    total = total.to(tl.float64)
    is_enough = (total > tl.load(rules.min_gain + tree)) & (total >= tl.load(rules.gamma + tree))
    if is_enough & (index < tl.load(level.size + tree)):
        feature, missing_left = split_feature(split), split >> 8 & 1
        bin_index = tl.arange(0, N_BINS)
        cell = histograms_ptr + (slot * N_BINS + bin_index) * 2 * width + feature
        gradient = tl.load(cell, goes_left(bin_index, split), 0)
        hessian = tl.load(cell + width, goes_left(bin_index, split), 0)
        direction = (tree * list_length + index) * n_directions + missing_left
        chosen = direction * N_BINS + (split & 255) - 1 + missing_left
        gain = tl.load(gains_ptr + chosen * n_features + feature)
        tl.store(nodes.left_sums + 2 * node, tl.sum(gradient))
        tl.store(nodes.left_sums + 2 * node + 1, tl.sum(hessian))
        tl.store(nodes.best + node, encode_candidate(tl.maximum(gain, 0.0), split))


def sum_level_gains(
    gains: torch.Tensor, level: Level, totals: torch.Tensor, best: torch.Tensor, *, resume: bool
) -> None:
    """Sum each split's gain over the open nodes, and find the best total; see the reference."""
    n_trees, list_length, _, _, n_features = gains.shape
    n_candidates = totals[0].numel()
    best.zero_()
    _sum_level_gains_kernel[lambda tile: (triton.cdiv(n_candidates, tile["BLOCK"]), n_trees)](
        gains, level, totals, best, int(resume), n_candidates, n_features, list_length,
        size_class(totals.numel()),
    )  # fmt: skip


def adopt_level_split(
    histograms: torch.Tensor,
    gains: torch.Tensor,
    best: torch.Tensor,
    level: Level,
    rules: Regularisation,
    nodes: Nodes,
    *,
    max_open: int,
) -> None:
    """Give the level's best split to every open node, if it gains enough; see the reference."""
    n_trees, list_length, n_directions, _, n_features = gains.shape
    _adopt_level_split_kernel[(max_open, n_trees)](
        histograms, gains, best, level, rules, nodes, n_directions, n_features,
        histograms.shape[-1], nodes.left.shape[1], list_length, size_class(max_open * n_trees),
    )  # fmt: skip
