"""Triton code for choosing each open node's split by the gains of several trees together."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY, MISSING_BIN, N_BINS
from tritonboost_kernels.common.gain.kernel import weight_and_score
from tritonboost_kernels.common.routing.kernel import (
    decode_candidate,
    encode_candidate,
    encode_split,
    goes_left,
    split_feature,
)
from tritonboost_kernels.records import Bins, Constraints, Level, Nodes, Regularisation
from tritonboost_kernels.tuning import await_inputs, config, tuned


@triton.jit
def _find_histograms(level, tree, index, layout):
    """Where a node's histogram starts, where its sibling's does, and the slots of the two."""
    n_trees, capacity, width = layout
    place = tl.cast(tree, tl.int64) * capacity + index
    slot, sibling_slot = tl.load(level.slot + place), tl.load(level.sibling_slot + place)
    own = (slot.to(tl.int64) * n_trees + tree) * width * (2 * N_BINS)
    sibling = (sibling_slot.to(tl.int64) * n_trees + tree) * width * (2 * N_BINS)
    return own, sibling, slot, sibling_slot


@triton.jit
def _load_difference(own_ptr, sibling_ptr, mask, subtract):
    return tl.load(own_ptr, mask, 0) - tl.load(sibling_ptr, mask & subtract, 0)


@triton.jit
def _score(gradient, hessian, penalties, BOUNDED: tl.constexpr):
    reg_lambda, reg_alpha, low, high = penalties
    # An empty side would send its whole warp down the slow path of IEEE division.
    is_filled = hessian > 0
    gradient = tl.where(is_filled, gradient.to(tl.float32), 1.0)
    hessian = tl.where(is_filled, hessian.to(tl.float32), 1.0)
    _, score = weight_and_score(gradient, hessian, reg_lambda, reg_alpha, low, high, BOUNDED)
    return tl.where(is_filled, score, 0.0)


@triton.jit
def _gain(gradient, hessian, parent, penalties, BOUNDED: tl.constexpr):
    """One tree's gain from the splits whose left children have these sums."""
    all_gradient, all_hessian = parent
    left = _score(gradient, hessian, penalties, BOUNDED)
    right = _score(all_gradient - gradient, all_hessian - hessian, penalties, BOUNDED)
    return left + right - _score(all_gradient, all_hessian, penalties, BOUNDED)


@triton.jit
def _keep_valid(gain, exists, hessian, all_hessian, least):
    is_heavy = tl.minimum(hessian, all_hessian - hessian).to(tl.float32) >= least
    return tl.where(exists & is_heavy & (tl.abs(gain) < INFINITY), gain, 0.0)


@tuned(
    [config(16, BLOCK_FEATURES=4), config(4, BLOCK_FEATURES=2)],
    key=["size_class", "MISSING"],
    restore_value=["kept_ptr"],
)
def _scan_joint_kernel(
    histograms_ptr, kept_ptr, n_cuts_ptr, has_missing_ptr, level, rules, monotone_ptr, allowed_ptr,
    nodes, left_sums_ptr, gains_ptr, n_trees, n_features, width, capacity, list_length, n_kept,
    size_class, MISSING: tl.constexpr, BLOCK_FEATURES: tl.constexpr,
):  # fmt: skip
    """One program owns an open node and a block of features, in all the trees.

    It takes the trees in turn, and keeps every candidate's summed gain in registers, so each
    histogram is read once. Only a program whose best split leads so far goes back to one feature,
    for the left child's sums.
    """
    await_inputs()  # not overlapped itself, but this lets the next kernel start early
    BOUNDED: tl.constexpr = monotone_ptr is not None
    n_blocks = tl.cdiv(n_features, BLOCK_FEATURES)
    index = tl.program_id(0) // n_blocks
    if index < tl.load(level.size):
        feature = tl.program_id(0) % n_blocks * BLOCK_FEATURES
        feature += tl.arange(0, BLOCK_FEATURES)[None, :]
        bin_index, inside = tl.arange(0, N_BINS)[:, None], feature < n_features
        cell, layout = bin_index * 2 * width + feature, (n_trees, capacity, width)
        number = tl.load(level.node + index)

        # With missing values on the right, and on the left: the gains and the left hessians.
        gain, hessians = tl.zeros(cell.shape, tl.float32), tl.zeros(cell.shape, tl.int64)
        other_gain, other_hessians = gain, hessians
        all_hessians = tl.zeros([], tl.int64)
        for tree in range(n_trees):
            own, sibling, slot, sibling_slot = _find_histograms(level, tree, index, layout)
            own_ptr, sibling_ptr = histograms_ptr + own + cell, histograms_ptr + sibling + cell
            subtract = sibling_slot >= 0
            bin_gradient = _load_difference(own_ptr, sibling_ptr, inside, subtract)
            bin_hessian = _load_difference(own_ptr + width, sibling_ptr + width, inside, subtract)
            keep = inside & subtract & (slot < n_kept)
            tl.store(kept_ptr + own + cell, bin_gradient, keep)
            tl.store(kept_ptr + own + cell + width, bin_hessian, keep)

            pair = 2 * (tl.cast(tree, tl.int64) * capacity + number)
            parent = tl.load(nodes.sums + pair), tl.load(nodes.sums + pair + 1)
            penalties = (
                tl.load(rules.reg_lambda + tree).to(tl.float32),
                tl.load(rules.reg_alpha + tree).to(tl.float32),
                tl.load(nodes.bounds + pair).to(tl.float32),
                tl.load(nodes.bounds + pair + 1).to(tl.float32),
            )
            gradient, hessian = tl.cumsum(bin_gradient, 0), tl.cumsum(bin_hessian, 0)
            gain += _gain(gradient, hessian, parent, penalties, BOUNDED)
            hessians += hessian
            all_hessians += parent[1]
            if MISSING:
                is_missing = bin_index == MISSING_BIN
                gradient += tl.sum(tl.where(is_missing, bin_gradient, 0), 0)[None, :] - bin_gradient
                hessian += tl.sum(tl.where(is_missing, bin_hessian, 0), 0)[None, :] - bin_hessian
                other_gain += _gain(gradient, hessian, parent, penalties, BOUNDED)
                other_hessians += hessian

        n_cuts = tl.load(n_cuts_ptr + feature, inside, -1)
        if allowed_ptr is not None:
            is_allowed = tl.load(allowed_ptr + index.to(tl.int64) * n_features + feature, inside, 0)
            n_cuts = tl.where(is_allowed > 0, n_cuts, -1)
        least = tl.load(rules.min_child_weight).to(tl.float32)
        gain = _keep_valid(gain, bin_index < n_cuts, hessians, all_hessians, least)
        if MISSING:
            exists = (bin_index <= n_cuts) & (tl.load(has_missing_ptr + feature, inside, 0) > 0)
            other_gain = _keep_valid(other_gain, exists, other_hessians, all_hessians, least)

        if gains_ptr is not None:
            for tree in range(n_trees):
                listed = tl.cast(tree, tl.int64) * list_length + index
                place = (listed * (1 + MISSING) * N_BINS + bin_index) * n_features + feature
                tl.store(gains_ptr + place, gain, inside)
                if MISSING:
                    tl.store(gains_ptr + place + N_BINS * n_features, other_gain, inside)
        else:
            split = encode_split(feature, 0, bin_index + 1)
            candidate = tl.where(gain > 0, encode_candidate(gain, split), 0)
            if MISSING:
                other = encode_candidate(other_gain, encode_split(feature, 1, bin_index))
                candidate = tl.maximum(candidate, tl.where(other_gain > 0, other, 0))
            winner = tl.max(candidate)
            leader = tl.atomic_max(nodes.best + number, winner, sem="relaxed")
            tl.debug_barrier()  # the subtracted histograms are written
            if (winner > 0) & (winner >= leader):
                _offer_split(
                    histograms_ptr, level, nodes, left_sums_ptr, winner, index, number, layout,
                    n_features, list_length, n_kept,
                )  # fmt: skip


@triton.jit
def _offer_split(
    histograms_ptr, level, nodes, left_sums_ptr, candidate, index, number, layout, n_features,
    list_length, n_kept,
):  # fmt: skip
    """Offer a candidate to the node in every tree, and note the sums that it sends left."""
    n_trees, capacity, width = layout
    split, bin_index = decode_candidate(candidate)[1], tl.arange(0, N_BINS)
    is_left, feature = goes_left(bin_index, split), split_feature(split)
    cell = histograms_ptr + bin_index * 2 * width + feature
    for each in range(n_trees):
        tree = tl.cast(each, tl.int64)
        own, sibling, slot, sibling_slot = _find_histograms(level, tree, index, layout)
        subtract = (sibling_slot >= 0) & (slot >= n_kept)
        gradient = _load_difference(cell + own, cell + sibling, is_left, subtract)
        hessian = _load_difference(cell + own + width, cell + sibling + width, is_left, subtract)
        place = left_sums_ptr + 2 * ((tree * list_length + index) * n_features + feature)
        tl.store(place, tl.sum(gradient))
        tl.store(place + 1, tl.sum(hessian))
        tl.atomic_max(nodes.best + tree * capacity + number, candidate, sem="relaxed")


def scan_joint_histograms(
    histograms: torch.Tensor,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: torch.Tensor,
    gains: torch.Tensor | None,
    *,
    max_open: int,
    n_kept: int,
    n_directions: int,
) -> None:
    """Find each open node's best split by the sum of the trees' gains; see the reference."""
    n_trees, list_length, n_features, _ = left_sums.shape
    kept = histograms[: max(n_kept, 1)]  # apart, so that tuning saves and restores only these
    _scan_joint_kernel[lambda tile: (max_open * triton.cdiv(n_features, tile["BLOCK_FEATURES"]),)](
        histograms, kept, bins.n_cuts, bins.has_missing, level, rules, *constraints, nodes,
        left_sums, gains, n_trees, n_features, histograms.shape[-1], nodes.left.shape[1],
        list_length, n_kept, (max_open * n_features).bit_length(), n_directions > 1,
    )  # fmt: skip
