"""Triton code for PairLogit over all pairs of a query's rows that differ in target."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BUCKETS
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.ranking.generated_pairs.reference import MOST_PARTNERS
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.pairs.kernel import pair_derivatives, pair_loss
from tritonboost_kernels.records import RandomStream
from tritonboost_kernels.tuning import config, size_class, tuned

_MOST_PARTNERS = tl.constexpr(MOST_PARTNERS)
_CONFIGS = [config(2, BLOCK_ROWS=64, UNROLL=4), config(1, BLOCK_ROWS=32, UNROLL=1)]


@triton.jit
def _sum_over_partners(
    offsets_ptr, sizes_ptr, rows_ptr, ids_ptr, margins_ptr, targets_ptr, key, round_ptr, bias,
    n_rows, LOSS: tl.constexpr, BLOCK_ROWS: tl.constexpr, UNROLL: tl.constexpr,
):  # fmt: skip
    """Each element meets its own partners in turn, so no sum crosses threads."""
    position = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = position < n_rows
    row, group = row_at(rows_ptr, position, inside), tl.load(ids_ptr + position, inside, 0)
    margin, target = (
        tl.load(margins_ptr + row, inside, 0.0),
        tl.load(targets_ptr + row, inside, 0.0),
    )
    first, size = tl.load(offsets_ptr + group) - bias, tl.load(sizes_ptr + group)
    stride, stop = tl.cdiv(size, _MOST_PARTNERS), tl.where(inside, first + size, 0)
    noise = random_bits(random_bits(key, tl.load(round_ptr)), bias + position)
    partner = first + (noise % stride.to(tl.uint32)).to(tl.int32)

    first_sum = tl.zeros([BLOCK_ROWS], tl.float64 if LOSS else tl.float32)
    second_sum = tl.zeros_like(first_sum)
    for _ in tl.range(tl.max(tl.cdiv(stop - first, stride)), loop_unroll_factor=UNROLL):
        # Past its last partner a row meets its own target, which counts for nothing.
        other = row_at(rows_ptr, partner, partner < stop)
        margin_diff = margin - tl.load(margins_ptr + other, partner < stop, 0.0)
        other_target = tl.load(targets_ptr + other, partner < stop, target)
        if LOSS:
            first_term, second_term = pair_loss(margin_diff) * stride, stride.to(tl.float64)
            counts = target > other_target
        else:
            sign = tl.where(target > other_target, 1.0, -1.0)
            first_term, second_term = pair_derivatives(margin_diff, sign, stride.to(tl.float32))
            counts = target != other_target
        first_sum = tl.where(counts, first_sum + first_term, first_sum)
        second_sum = tl.where(counts, second_sum + second_term, second_sum)
        partner += stride
    return row, group, inside, first_sum, second_sum


@tuned(_CONFIGS)
def _generated_pairs_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, ids_ptr, margins_ptr, targets_ptr, key, round_ptr, bias,
    unweighted_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr, UNROLL: tl.constexpr,
):  # fmt: skip
    """One program owns a block of positions, and each loops over its own partners.

    Each pair is computed from both ends, so no pair is stored and no atomic is needed. Rows of one
    query read the same partners, unless it is long enough to be sampled.
    """
    row, _, inside, gradient, hessian = _sum_over_partners(
        offsets_ptr, sizes_ptr, rows_ptr, ids_ptr, margins_ptr, targets_ptr, key, round_ptr, bias,
        n_rows, False, BLOCK_ROWS, UNROLL,
    )  # fmt: skip
    tl.store(unweighted_ptr + row, gradient, inside)
    tl.store(unweighted_ptr + n_rows + row, hessian, inside)


@tuned(_CONFIGS, restore_value=["buckets_ptr"])
def _generated_pair_loss_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, ids_ptr, margins_ptr, targets_ptr, key, round_ptr, bias,
    group_weights_ptr, buckets_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr,
    UNROLL: tl.constexpr,
):  # fmt: skip
    """One program owns a block of positions, and each loops over its own partners.

    No pair is stored, and a row's losses are summed in registers before they join the exact sum.
    """
    _, group, inside, loss, weight = _sum_over_partners(
        offsets_ptr, sizes_ptr, rows_ptr, ids_ptr, margins_ptr, targets_ptr, key, round_ptr, bias,
        n_rows, True, BLOCK_ROWS, UNROLL,
    )  # fmt: skip
    group_weight = tl.load(group_weights_ptr + group)
    add_terms(loss * group_weight, inside, buckets_ptr)
    add_terms(weight * group_weight, inside, buckets_ptr + N_BUCKETS)


def derive_generated_pairs(
    queries: Queries,
    margins: torch.Tensor,
    targets: torch.Tensor,
    stream: RandomStream,
    unweighted: torch.Tensor,
) -> None:
    """Sum PairLogit's gradient and hessian over each row's partners; see the reference."""
    groups, n_rows = queries.groups, len(targets)
    _generated_pairs_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        groups.offsets, groups.sizes, queries.rows, queries.ids, margins, targets, stream.key,
        stream.round_number, groups.bias, unweighted, n_rows, size_class(n_rows),
    )  # fmt: skip


def sum_generated_pair_loss(
    queries: Queries,
    margins: torch.Tensor,
    targets: torch.Tensor,
    stream: RandomStream,
    group_weights: torch.Tensor,
    buckets: torch.Tensor,
) -> None:
    """Add all pairs' weighted losses and weights to two exact sums; see the reference."""
    groups, n_rows = queries.groups, len(targets)
    _generated_pair_loss_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        groups.offsets, groups.sizes, queries.rows, queries.ids, margins, targets, stream.key,
        stream.round_number, groups.bias, group_weights, buckets, n_rows, size_class(n_rows),
    )  # fmt: skip
