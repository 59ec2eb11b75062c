"""Triton code for choosing splits from histograms in the layout of the plain functions."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS
from tritonboost_kernels.common.faults.kernel import flag
from tritonboost_kernels.common.gain.kernel import split_gain, weight_and_score
from tritonboost_kernels.common.routing.kernel import (
    decode_candidate,
    encode_candidate,
    encode_split,
    goes_left,
    sends_missing_left,
    split_feature,
)
from tritonboost_kernels.growth.best_splits.reference import Splits
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def _load_bins(feature_ptr, bin_index, mask):
    cell_ptr = feature_ptr + 2 * bin_index
    return tl.load(cell_ptr, mask, 0), tl.load(cell_ptr + 1, mask, 0)


@triton.jit
def _sum_bins(feature_ptr, is_counted):
    gradient, hessian = _load_bins(feature_ptr, tl.arange(0, N_BINS), is_counted)
    return tl.sum(gradient), tl.sum(hessian)


@triton.jit
def _offer(best, gradient, hessian, exists, parent, split):
    gain = split_gain(gradient, hessian, exists, parent, 0.0, False)
    return tl.maximum(best, tl.where(gain > 0, encode_candidate(gain, split), 0))


@tuned([config(16, BLOCK_FEATURES=32, BLOCK_BINS=32), config(16, BLOCK_FEATURES=16, BLOCK_BINS=32)])
def _choose_splits_kernel(
    histograms_ptr, reg_lambda, reg_alpha, min_child_weight, has_missing_ptr, n_cuts_ptr, splits,
    fault_ptr, n_nodes, n_features, size_class, BLOCK_FEATURES: tl.constexpr,
    BLOCK_BINS: tl.constexpr,
):  # fmt: skip
    """One program owns a node, so one launch goes from the histograms to the finished splits.

    Gains and ties are those of `growth.scan`, which shares a node among programs and takes records
    that would cost more launches to fill than the search itself takes.
    """
    node = tl.program_id(0)
    is_node = node < n_nodes
    histograms_ptr += node.to(tl.int64) * n_features * (2 * N_BINS)
    reg_lambda, reg_alpha = tl.cast(reg_lambda, tl.float32), tl.cast(reg_alpha, tl.float32)
    all_gradient, all_hessian = _sum_bins(histograms_ptr, is_node)
    score = weight_and_score(
        all_gradient.to(tl.float32), all_hessian.to(tl.float32), reg_lambda, reg_alpha, 0, 0, False
    )[1]
    least_hessian = tl.cast(min_child_weight, tl.float32)
    parent = all_gradient, all_hessian, score, reg_lambda, reg_alpha, least_hessian, 0.0, 0.0

    best = tl.zeros([BLOCK_BINS, BLOCK_FEATURES], tl.int64)
    for first in range(0, n_features, BLOCK_FEATURES):
        # Lanes past the last feature try that one again.
        feature = tl.minimum(first + tl.arange(0, BLOCK_FEATURES), n_features - 1)[None, :]
        cells_ptr = histograms_ptr + feature * (2 * N_BINS)
        bin_index = tl.arange(0, BLOCK_BINS)[:, None]
        ahead = _load_bins(cells_ptr, bin_index, is_node)
        n_cuts = tl.full([1, BLOCK_FEATURES], MISSING_BIN, tl.int32)
        if n_cuts_ptr is not None:
            given = tl.load(n_cuts_ptr + feature)
            flag(fault_ptr, (given < 0) | (given > MISSING_BIN))
            n_cuts = given.to(tl.int32)
        has_missing = tl.zeros([1, BLOCK_FEATURES], tl.int1)
        if has_missing_ptr is not None:
            has_missing = tl.load(has_missing_ptr + feature) != 0
        n_cuts = tl.where(has_missing, tl.minimum(n_cuts, MISSING_BIN - 1), n_cuts)
        missing_gradient, missing_hessian = _load_bins(cells_ptr, MISSING_BIN, is_node)
        any_missing = tl.max(has_missing.to(tl.int32)) > 0

        earlier_gradient = tl.zeros([1, BLOCK_FEATURES], tl.int64)
        earlier_hessian = earlier_gradient
        for _ in range(N_BINS // BLOCK_BINS):
            bin_gradient, bin_hessian = ahead
            following = bin_index + BLOCK_BINS
            ahead = _load_bins(cells_ptr, following, is_node & (following < N_BINS))
            gradient = earlier_gradient + tl.cumsum(bin_gradient, 0)
            hessian = earlier_hessian + tl.cumsum(bin_hessian, 0)
            if any_missing:
                best = _offer(
                    best, gradient - bin_gradient + missing_gradient,
                    hessian - bin_hessian + missing_hessian, has_missing & (bin_index <= n_cuts),
                    parent, encode_split(feature, 1, bin_index),
                )  # fmt: skip
            split = encode_split(feature, 0, bin_index + 1)
            best = _offer(best, gradient, hessian, bin_index < n_cuts, parent, split)
            earlier_gradient += tl.sum(bin_gradient, 0, keep_dims=True)
            earlier_hessian += tl.sum(bin_hessian, 0, keep_dims=True)
            bin_index = following

    gain, winner = decode_candidate(tl.max(best))
    winner = tl.where(gain > 0, winner, 0)
    winner_ptr = histograms_ptr + split_feature(winner) * (2 * N_BINS)
    left_gradient, left_hessian = _sum_bins(winner_ptr, goes_left(tl.arange(0, N_BINS), winner))
    tl.store(splits.feature + node, split_feature(winner), is_node)
    tl.store(splits.boundary + node, winner & 255, is_node)
    tl.store(splits.missing_left + node, sends_missing_left(winner), is_node)
    tl.store(splits.gain + node, gain, is_node)
    tl.store(splits.left_sums + 2 * node, left_gradient, is_node)
    tl.store(splits.left_sums + 2 * node + 1, left_hessian, is_node)


def choose_splits(
    histograms: torch.Tensor,
    reg_lambda: float,
    reg_alpha: float,
    min_child_weight: float,
    has_missing: torch.Tensor | None,
    n_cuts: torch.Tensor | None,
    splits: Splits,
    fault: torch.Tensor | None,
) -> None:
    """Fill `splits` with each node's best split; see the reference."""
    n_nodes, n_features, _, _ = histograms.shape
    _choose_splits_kernel[(max(n_nodes, 1),)](  # without nodes, it still checks `n_cuts`
        histograms, reg_lambda, reg_alpha, min_child_weight, has_missing, n_cuts, splits, fault,
        n_nodes, n_features, size_class(n_features),
    )  # fmt: skip
