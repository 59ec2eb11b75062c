"""Triton code for PairLogit over a list of weighted pairs."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BUCKETS
from tritonboost_kernels.common.elementary.kernel import power_of_two
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.pairs.kernel import pair_derivatives, pair_loss
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK=256), config(8, BLOCK=512)]


@triton.jit
def _load_pairs(pairs_ptr, weights_ptr, rows_ptr, margins_ptr, bias, n_pairs, BLOCK: tl.constexpr):
    pair = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = pair < n_pairs
    winner = row_at(rows_ptr, tl.load(pairs_ptr + 2 * pair, inside, 0) - bias, inside)
    loser = row_at(rows_ptr, tl.load(pairs_ptr + 2 * pair + 1, inside, 0) - bias, inside)
    margin_diff = tl.load(margins_ptr + winner, inside, 0.0) - tl.load(
        margins_ptr + loser, inside, 0.0
    )
    return winner, loser, margin_diff, tl.load(weights_ptr + pair, inside, 0.0), inside


@tuned(_CONFIGS, reset_to_zero=["sums_ptr"])
def _given_pairs_kernel(
    pairs_ptr, weights_ptr, rows_ptr, margins_ptr, bias, n_pairs, size_class, sums_ptr, exponent,
    n_rows, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns a block of pairs, and adds each to both of its rows.

    Integer atomics ignore order, so the pairs need no sorting by row, and work is even however they
    are spread.
    """
    winner, loser, margin_diff, weight, inside = _load_pairs(
        pairs_ptr, weights_ptr, rows_ptr, margins_ptr, bias, n_pairs, BLOCK
    )
    gradient, hessian = pair_derivatives(margin_diff, 1.0, weight)
    gradient = (gradient * power_of_two(exponent)).to(tl.int64)
    hessian = (hessian * power_of_two(exponent)).to(tl.int64)
    tl.atomic_add(sums_ptr + winner, gradient, inside, sem="relaxed")
    tl.atomic_add(sums_ptr + loser, -gradient, inside, sem="relaxed")
    tl.atomic_add(sums_ptr + n_rows + winner, hessian, inside, sem="relaxed")
    tl.atomic_add(sums_ptr + n_rows + loser, hessian, inside, sem="relaxed")


@tuned(_CONFIGS)
def _read_pair_sums_kernel(
    sums_ptr, unweighted_ptr, exponent, n_sums, size_class, BLOCK: tl.constexpr
):
    """One program converts a block of the integer sums to float32, in one contiguous pass."""
    index = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(sums_ptr + index, index < n_sums, 0).to(tl.float64) * power_of_two(-exponent)
    tl.store(unweighted_ptr + index, value.to(tl.float32), index < n_sums)


@tuned(_CONFIGS, restore_value=["buckets_ptr"])
def _given_pair_loss_kernel(
    pairs_ptr, weights_ptr, rows_ptr, margins_ptr, bias, n_pairs, size_class, buckets_ptr,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns a block of pairs.

    Their losses are reduced within the block, and never stored.
    """
    _, _, margin_diff, weight, inside = _load_pairs(
        pairs_ptr, weights_ptr, rows_ptr, margins_ptr, bias, n_pairs, BLOCK
    )
    add_terms(pair_loss(margin_diff) * weight, inside, buckets_ptr)
    add_terms(weight.to(tl.float64), inside, buckets_ptr + N_BUCKETS)


def _describe_pairs(queries: Queries, margins: torch.Tensor) -> tuple[object, ...]:
    groups = queries.groups
    assert groups.pairs is not None
    n_pairs = len(groups.pairs)
    return (
        groups.pairs,
        groups.pair_weights,
        queries.rows,
        margins,
        groups.bias,
        n_pairs,
        size_class(n_pairs),
    )


def _count_blocks(tile: dict[str, int]) -> tuple[int]:
    return (triton.cdiv(tile["n_pairs"], tile["BLOCK"]),)


def derive_given_pairs(
    queries: Queries, margins: torch.Tensor, exponent: int, unweighted: torch.Tensor
) -> None:
    """Sum PairLogit's gradient and hessian over each row's given pairs; see the reference."""
    sums, n_rows = torch.zeros_like(unweighted, dtype=torch.int64), margins.shape[1]
    _given_pairs_kernel[_count_blocks](*_describe_pairs(queries, margins), sums, exponent, n_rows)
    _read_pair_sums_kernel[lambda tile: (triton.cdiv(2 * n_rows, tile["BLOCK"]),)](
        sums, unweighted, exponent, 2 * n_rows, size_class(n_rows)
    )


def sum_given_pair_loss(queries: Queries, margins: torch.Tensor, buckets: torch.Tensor) -> None:
    """Add the given pairs' weighted losses and weights to two exact sums; see the reference."""
    _given_pair_loss_kernel[_count_blocks](*_describe_pairs(queries, margins), buckets)
