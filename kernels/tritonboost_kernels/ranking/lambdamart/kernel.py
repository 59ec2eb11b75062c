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
from tritonboost_kernels.ranking.spans import PIECE_ROWS
from tritonboost_kernels.tuning import config, size_class, tuned

_TOP_RANKS = tl.constexpr(reference.TOP_RANKS)
_LEAST_GAP = tl.constexpr(reference.LEAST_GAP)
_SUM_BITS = tl.constexpr(reference.SUM_BITS)
_PIECE_ROWS = tl.constexpr(PIECE_ROWS)
_SHARED = tl.constexpr(2 * reference.TOP_RANKS + 1)  # a long query's top rows' sums, and its total
_SCALED_ROWS = tl.constexpr(128)  # at a time
_LOG2_E = tl.constexpr(LOG2_E)


@triton.jit
def _scale(size):
    return scale_for(size.to(tl.float32).to(tl.int32, bitcast=True), _SUM_BITS)


@triton.jit
def _locate_span(offsets_ptr, sizes_ptr, spans, bias):
    """This program's query, that query's first position and size, and the span's range of ranks."""
    span = tl.program_id(0)
    group = tl.load(spans.group + span)
    start, size = tl.load(offsets_ptr + group), tl.load(sizes_ptr + group)
    first = tl.load(spans.first + span) - start
    return group, start - bias, size, first, first + tl.load(spans.length + span)


@triton.jit
def _load_ranks(ranking, rank, size):
    """The margin, gain and discount at each rank. Ranks past the last get the last's."""
    rows_ptr, order_ptr, margins_ptr, gains_ptr, discounts_ptr = ranking
    rank = tl.minimum(rank, size - 1)
    row = row_at(rows_ptr, tl.load(order_ptr + rank), True)
    return tl.load(margins_ptr + row), tl.load(gains_ptr + row), tl.load(discounts_ptr + rank)


@triton.jit
def _store_derivatives(arrays, size, first, stop, top_sums, total):
    """Scale the integer sums of a span by their query's factor, and scatter them to their rows.

    `top_sums` is what the top rows get from the ranks below them, on top of their stored sums.
    """
    scale = _scale(size)
    pull = 2 * (total.to(tl.float64) / scale)
    factor = tl.where(pull > 0, log64(1 + pull) * _LOG2_E / pull, 1.0) / scale
    if first == 0:
        _store_ranks(arrays, tl.arange(0, _TOP_RANKS), stop, top_sums, factor)
    for start in range(tl.maximum(first, _TOP_RANKS), stop, _SCALED_ROWS):
        _store_ranks(arrays, start + tl.arange(0, _SCALED_ROWS), stop, (0, 0), factor)


@triton.jit
def _store_ranks(arrays, rank, stop, more, factor):
    rows_ptr, order_ptr, sums_ptr, unweighted_ptr, n_rows = arrays
    inside = rank < stop
    gradient = (tl.load(sums_ptr + rank, inside, 0) + more[0]).to(tl.float64) * factor
    hessian = (tl.load(sums_ptr + n_rows + rank, inside, 0) + more[1]).to(tl.float64) * factor
    row = row_at(rows_ptr, tl.load(order_ptr + rank, inside, 0), inside)
    tl.store(unweighted_ptr + row, gradient.to(tl.float32), inside)
    tl.store(unweighted_ptr + n_rows + row, (2 * hessian).to(tl.float32), inside)


@tuned([config(1, BLOCK_RANKS=4), config(1, BLOCK_RANKS=8)], reset_to_zero=["shared_ptr"])
def _lambda_pairs_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, order_ptr, margins_ptr, gains_ptr, discounts_ptr,
    inverse_ideals_ptr, spans, sums_ptr, shared_ptr, unweighted_ptr, bias, n_rows, size_class,
    BLOCK_RANKS: tl.constexpr,
):  # fmt: skip
    """One program owns a span of one query's ranks, and pairs a few at a time with all top ranks.

    No pair is stored, and the top rows' sums stay in registers. The program finishes a whole query
    itself. The pieces of a long one add to sums that they share, and the next kernel finishes them.
    """
    group, start, size, first, stop = _locate_span(offsets_ptr, sizes_ptr, spans, bias)
    order_ptr += start
    sums_ptr += start
    ranking = rows_ptr, order_ptr, margins_ptr, gains_ptr, discounts_ptr
    # Loaded in the tile's full shape, each thread holds several top ranks, and sums them itself.
    top = tl.broadcast_to(tl.arange(0, _TOP_RANKS)[None, :], [BLOCK_RANKS, _TOP_RANKS])
    top_margin, top_gain, top_discount = _load_ranks(ranking, top, size)
    highest = tl.load(margins_ptr + row_at(rows_ptr, tl.load(order_ptr), True))
    lowest = tl.load(margins_ptr + row_at(rows_ptr, tl.load(order_ptr + size - 1), True))
    inverse_ideal, scale = tl.load(inverse_ideals_ptr + group), _scale(size).to(tl.float32)
    top_discount *= scale  # a power of two, so it may as well multiply here as at the end

    gradients = tl.zeros([BLOCK_RANKS, _TOP_RANKS], tl.int64)
    hessians, totals = tl.zeros_like(gradients), tl.zeros([BLOCK_RANKS, 1], tl.int64)
    for block in range(first, stop, BLOCK_RANKS):
        rank = block + tl.arange(0, BLOCK_RANKS)[:, None]
        margin, gain, discount = _load_ranks(ranking, rank, size)
        margin_diff, gain_diff = margin - top_margin, gain - top_gain
        weight = tl.abs(gain_diff) * inverse_ideal * (top_discount - discount * scale)
        is_pair = (top < tl.where(rank < stop, rank, 0)) & (gain_diff != 0)
        # A dividend of zero would send the whole warp down the division's slow path.
        weight = divide(
            tl.where(is_pair, weight, 1.0),
            tl.where(highest != lowest, tl.abs(margin_diff) + _LEAST_GAP, 1.0),
        )
        gradient, hessian = pair_derivatives(
            margin_diff, tl.where(gain_diff > 0, 1.0, -1.0), tl.where(is_pair, weight, 0.0)
        )
        totals += tl.sum(tl.abs(gradient).to(tl.int64), 1, keep_dims=True)
        gradient, hessian = gradient.to(tl.int64), hessian.to(tl.int64)
        gradients -= gradient
        hessians += hessian
        tl.store(sums_ptr + rank, tl.sum(gradient, 1, keep_dims=True), rank < stop)
        tl.store(sums_ptr + n_rows + rank, tl.sum(hessian, 1, keep_dims=True), rank < stop)

    top_sums, total = (tl.sum(gradients, 0), tl.sum(hessians, 0)), tl.sum(totals)
    if stop - first == size:
        tl.debug_barrier()  # other threads stored the sums that this one will load
        arrays = rows_ptr, order_ptr, sums_ptr, unweighted_ptr, n_rows
        _store_derivatives(arrays, size, first, stop, top_sums, total)
    else:
        shared_ptr += (tl.program_id(0) - first // _PIECE_ROWS) * _SHARED
        for kind in tl.static_range(2):
            cell = kind * _TOP_RANKS + tl.arange(0, _TOP_RANKS)
            tl.atomic_add(shared_ptr + cell, top_sums[kind], sem="relaxed")
        tl.atomic_add(shared_ptr + 2 * _TOP_RANKS, total, sem="relaxed")


@tuned([config(4), config(1)])
def _finish_pieces_kernel(
    offsets_ptr, sizes_ptr, rows_ptr, order_ptr, spans, sums_ptr, shared_ptr, unweighted_ptr, bias,
    n_rows, size_class,
):  # fmt: skip
    """One program finishes one piece of a long query, whose factor needs all the query's pairs."""
    _, start, size, first, stop = _locate_span(offsets_ptr, sizes_ptr, spans, bias)
    shared_ptr += (tl.program_id(0) - first // _PIECE_ROWS) * _SHARED
    top = tl.arange(0, _TOP_RANKS)
    top_sums = tl.load(shared_ptr + top), tl.load(shared_ptr + _TOP_RANKS + top)
    arrays = rows_ptr, order_ptr + start, sums_ptr + start, unweighted_ptr, n_rows
    _store_derivatives(arrays, size, first, stop, top_sums, tl.load(shared_ptr + 2 * _TOP_RANKS))


def derive_lambdamart(
    lambdas: NdcgTerms,
    queries: Queries,
    margins: torch.Tensor,
    order: torch.Tensor,
    unweighted: torch.Tensor,
) -> None:
    """Compute LambdaMART's gradients and hessians, as XGBoost does; see the reference."""
    groups, (spans, n_pieces), n_rows = queries.groups, lambdas.division, len(order)
    sums, shared = order.new_empty(2, n_rows), order.new_zeros(n_pieces + 1, _SHARED.value)
    ranking = groups.offsets, groups.sizes, queries.rows, order
    results = spans, sums, shared, unweighted, groups.bias, n_rows, size_class(n_rows)
    terms = lambdas.gains, lambdas.discounts, lambdas.inverse_ideals
    _lambda_pairs_kernel[(len(spans.group),)](*ranking, margins, *terms, *results)
    if n_pieces:
        _finish_pieces_kernel[(n_pieces,)](*ranking, *results)
