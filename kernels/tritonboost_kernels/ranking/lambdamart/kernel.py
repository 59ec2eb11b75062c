"""Triton code for LambdaMART's gradients for NDCG."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import divide, log64
from tritonboost_kernels.common.elementary.reference import LOG2_E
from tritonboost_kernels.common.fixed_point.kernel import scale_for
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.lambdamart import reference
from tritonboost_kernels.ranking.lambdamart.reference import NdcgTerms
from tritonboost_kernels.ranking.pairs.kernel import pair_derivatives
from tritonboost_kernels.ranking.spans import RANKED_ROWS
from tritonboost_kernels.tuning import config, size_class, tuned

_TOP_RANKS = tl.constexpr(reference.TOP_RANKS)
_LEAST_GAP = tl.constexpr(reference.LEAST_GAP)
_SUM_BITS = tl.constexpr(reference.SUM_BITS)
_RANKED_ROWS = tl.constexpr(RANKED_ROWS)
_LOG2_E = tl.constexpr(LOG2_E)


@triton.jit
def _scale(size):
    return scale_for(size.to(tl.float32).to(tl.int32, bitcast=True), _SUM_BITS)


@tuned([config(1, UNROLL=1), config(1, UNROLL=2)], reset_to_zero=["sums_ptr", "totals_ptr"])
def _lambda_pairs_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, order_ptr, margins_ptr, lambdas, sums_ptr, totals_ptr, bias,
    n_rows, size_class, UNROLL: tl.constexpr,
):  # fmt: skip
    """One program owns a span of one query's ranks, and pairs it with the top ranks in turn.

    A long query is shared among programs, and no pair is stored. The span's own sums stay in
    registers, and a top row's share is reduced over the span before it is added atomically.
    """
    span = tl.program_id(0)
    group, length = tl.load(lambdas.spans.group + span), tl.load(lambdas.spans.length + span)
    start, size = tl.load(offsets_ptr + group) - bias, tl.load(sizes_ptr + group)
    first_rank = tl.load(lambdas.spans.first + span) - bias - start
    order_ptr += start
    sums_ptr += start
    rank = first_rank + tl.arange(0, _RANKED_ROWS)
    inside = rank < first_rank + length
    row = row_at(rows_ptr, tl.load(order_ptr + rank, inside, 0), inside)
    margin, gain = tl.load(margins_ptr + row), tl.load(lambdas.gains + row)
    discount = tl.load(lambdas.discounts + rank, inside, 0.0)
    highest = tl.load(margins_ptr + row_at(rows_ptr, tl.load(order_ptr), True))
    margins_differ = highest != tl.load(
        margins_ptr + row_at(rows_ptr, tl.load(order_ptr + size - 1), True)
    )
    inverse_ideal, scale = tl.load(lambdas.inverse_ideals + group), _scale(size).to(tl.float32)

    gradients = tl.zeros([_RANKED_ROWS], tl.int64)
    hessians, total = tl.zeros_like(gradients), tl.zeros_like(gradients)
    for top in tl.range(tl.minimum(first_rank + length - 1, _TOP_RANKS), loop_unroll_factor=UNROLL):
        other = row_at(rows_ptr, tl.load(order_ptr + top), True)
        margin_diff, gain_diff = (
            margin - tl.load(margins_ptr + other),
            gain - tl.load(lambdas.gains + other),
        )
        weight = tl.abs(gain_diff) * inverse_ideal * (tl.load(lambdas.discounts + top) - discount)
        is_pair = inside & (rank > top) & (gain_diff != 0)
        # A dividend of zero would send the whole warp down the division's slow path.
        weight = divide(
            tl.where(is_pair, weight, 1.0),
            tl.where(margins_differ, tl.abs(margin_diff) + _LEAST_GAP, 1.0),
        )
        gradient, hessian = pair_derivatives(
            margin_diff, tl.where(gain_diff > 0, 1.0, -1.0), tl.where(is_pair, weight, 0.0)
        )
        gradient, hessian = (gradient * scale).to(tl.int64), (hessian * scale).to(tl.int64)
        gradients += gradient
        hessians += hessian
        total += tl.abs(gradient)
        tl.atomic_add(sums_ptr + top, -tl.sum(gradient), sem="relaxed")
        tl.atomic_add(sums_ptr + n_rows + top, tl.sum(hessian), sem="relaxed")
    tl.atomic_add(sums_ptr + rank, gradients, inside, sem="relaxed")
    tl.atomic_add(sums_ptr + n_rows + rank, hessians, inside, sem="relaxed")
    tl.atomic_add(totals_ptr + group, tl.sum(total), sem="relaxed")


@tuned([config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=512)])
def _normalise_lambdas_kernel(
    sizes_ptr, rows_ptr, ids_ptr, order_ptr, sums_ptr, totals_ptr, unweighted_ptr, n_rows,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of positions, in their ranked order.

    One pass scales the integer sums by their query's factor and scatters them to their rows. It is
    a launch of its own because the factor needs all of a query's pairs.
    """
    position = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = position < n_rows
    group = tl.load(ids_ptr + position, inside, 0)
    scale = _scale(tl.load(sizes_ptr + group))
    total = 2 * (tl.load(totals_ptr + group).to(tl.float64) / scale)
    factor = tl.where(total > 0, log64(1 + total) * _LOG2_E / total, 1.0) / scale
    gradient = tl.load(sums_ptr + position, inside, 0).to(tl.float64) * factor
    hessian = 2 * (tl.load(sums_ptr + n_rows + position, inside, 0).to(tl.float64) * factor)
    row = row_at(rows_ptr, tl.load(order_ptr + position, inside, 0), inside)
    tl.store(unweighted_ptr + row, gradient.to(tl.float32), inside)
    tl.store(unweighted_ptr + n_rows + row, hessian.to(tl.float32), inside)


def derive_lambdamart(
    lambdas: NdcgTerms,
    queries: Queries,
    margins: torch.Tensor,
    order: torch.Tensor,
    unweighted: torch.Tensor,
) -> None:
    """Compute LambdaMART's gradients and hessians, as XGBoost does; see the reference."""
    groups, n_rows = queries.groups, len(order)
    sums, totals = order.new_zeros(2, n_rows), order.new_zeros(len(groups.sizes))
    _lambda_pairs_kernel[(len(lambdas.spans.group),)](
        groups.offsets, groups.sizes, queries.rows, order, margins, lambdas, sums, totals,
        groups.bias, n_rows, size_class(n_rows),
    )  # fmt: skip
    _normalise_lambdas_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        groups.sizes, queries.rows, queries.ids, order, sums, totals, unweighted, n_rows,
        size_class(n_rows),
    )  # fmt: skip
