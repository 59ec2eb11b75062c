"""Triton code for CatBoost's QueryRMSE and QuerySoftMax.

A program holds a tile of spans by places in its registers, so each row is read once. It finds each
span's *peak*, the maximum that scales its terms, then its sum, then each row's result. The pieces
of a long query stop at their sums, and a second kernel joins those and finishes them.
"""

from typing import Any

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import divide, exp32, log64, power_of_two
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.common.fixed_point.kernel import scale_for, to_integers
from tritonboost_kernels.ranking.group_ids.kernel import row_at
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.ranking.query_losses import reference
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.ranking.spans import PIECE_ROWS, TILE_WIDTHS
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_SUM_BITS = tl.constexpr(reference.SUM_BITS)
_ODDS_SCALE = tl.constexpr(reference.ODDS_SCALE)
_LN_2 = tl.constexpr(reference.LN_2)
_TILE_WIDTHS = tl.constexpr(TILE_WIDTHS)
_TILE_SPANS = tl.constexpr((64, 8, 4, 2, 1))  # for each width
_NO_LOGIT = tl.constexpr(-3.4028234663852886e38)  # float32's least, whose odds round to 0
_PIECE_ROWS = tl.constexpr(PIECE_ROWS)
_TUNING: dict[str, Any] = {
    "key": ["size_class", "piece_class", "SOFTMAX"],
    "overlapped": True,
    "restore_value": ["summary_ptr"],
}


@triton.jit
def _load_spans(spans, bias, first_span, stop_span, N_SPANS: tl.constexpr):
    span = first_span + tl.arange(0, N_SPANS)[:, None]
    group = tl.load(spans.group + span, span < stop_span, 0)
    first = tl.load(spans.first + span, span < stop_span, 0) - bias
    return group, first, tl.load(spans.length + span, span < stop_span, 0)


@triton.jit
def _load_rows(table, spans, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr):
    """`value` is the error or the logit; for the softmax `factor` is the weight's mantissa."""
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta = table
    _, first, length = spans
    place = tl.arange(0, WIDTH)[None, :]
    inside = place < length
    row = row_at(rows_ptr, first.to(tl.int64) + place, inside)
    margin = tl.load(margins_ptr + row, inside, 0.0)
    target = tl.load(targets_ptr + row, inside, 0.0)
    value = tl.where(inside, beta * margin, _NO_LOGIT) if SOFTMAX else margin - target
    weight = tl.full(row.shape, 1.0, tl.float32)
    factor = weight
    if weights_ptr is not None:
        weight = tl.load(weights_ptr + row, inside, 1.0)
        factor = weight
        if SOFTMAX:
            bits = weight.to(tl.int32, bitcast=True)
            factor = (bits & 0x7FFFFF | 127 << 23).to(tl.float32, bitcast=True)
            value += ((bits >> 23) - 127).to(tl.float32) * _LN_2
    return row, inside, value, factor, target, weight


@triton.jit
def _scale(peak):
    return scale_for(peak.to(tl.int32, bitcast=True), _SUM_BITS)


@triton.jit
def _reduce_rows(rows, SOFTMAX: tl.constexpr):
    """Each span's peak, and its sum as an integer."""
    _row, _inside, value, factor, _target, _weight = rows
    if SOFTMAX:
        peak = tl.max(value, 1, keep_dims=True)
        terms = (factor * exp32(value - peak) * _ODDS_SCALE).to(tl.int64)
    else:
        peak = tl.max(tl.abs(factor * value), 1, keep_dims=True)
        terms = to_integers(factor * value, _scale(peak))
    return peak, tl.sum(terms, 1, keep_dims=True)


@triton.jit
def _join_pieces(peaks_ptr, sums_ptr, n_pieces, SOFTMAX: tl.constexpr):
    """The peak and the integer sum of a whole query, from those of its pieces."""
    index = tl.arange(0, 32)
    peak, total = tl.full([], -INFINITY, tl.float32), tl.zeros([], tl.int64)
    for start in range(0, n_pieces, 32):
        peak = tl.maximum(
            peak, tl.max(tl.load(peaks_ptr + start + index, start + index < n_pieces, -INFINITY))
        )
    for start in range(0, n_pieces, 32):
        own = tl.load(peaks_ptr + start + index, start + index < n_pieces, 0.0)
        ratio = exp32(own - peak).to(tl.float64) if SOFTMAX else _scale(peak) / _scale(own)
        total += tl.sum(
            to_integers(tl.load(sums_ptr + start + index, start + index < n_pieces, 0), ratio)
        )
    return peak, total


@triton.jit
def _raise_maximum(maximum_ptr, known, values, inside):
    """Raise a shared maximum, but only if `values` exceed what it is `known` to be.

    Few programs raise it, and thousands of atomics on one address would take their time.
    """
    largest = tl.max(values.to(tl.int32, bitcast=True) & tl.where(inside, 0x7FFFFFFF, 0))
    tl.atomic_max(maximum_ptr, largest, largest > known, sem="relaxed")


@triton.jit
def _finish_rows(rows, beta, results, total, reduced, SOFTMAX: tl.constexpr):
    """Store the rows' derivatives, or add up their losses.

    With `derivatives_ptr` the summary is their maxima, and without it the loss's exact sum.
    """
    padding, derivatives_ptr, summary_ptr, n_rows = results
    row, inside, value, factor, target, weight = rows
    peak, integer = reduced
    if SOFTMAX:
        normaliser = (integer.to(tl.float64) * (1 / _ODDS_SCALE)).to(tl.float32)
    else:
        exponent = peak.to(tl.int32, bitcast=True) >> 23
        unit = tl.where(exponent == 255, float("nan"), power_of_two(exponent - 126 - _SUM_BITS))
        mean = divide((integer.to(tl.float64) * unit).to(tl.float32), total)

    if derivatives_ptr is None:
        if SOFTMAX:
            loss = target * (log64(normaliser.to(tl.float64) / factor) - (value - peak))
        else:
            loss = (value - mean).to(tl.float64) * (value - mean)
        add_terms(loss * weight, inside, summary_ptr)
    else:
        known_gradient, known_hessian = tl.load(summary_ptr), tl.load(summary_ptr + 1)
        if SOFTMAX:
            share = factor * exp32(value - peak) * divide(1.0, normaliser)
            gradient = beta * (total * share - weight * target)
            hessian = beta * total * (beta * share * (1 - share) + padding)
        else:
            gradient, hessian = weight * (value - mean), weight
        tl.store(derivatives_ptr + row, gradient, inside)
        tl.store(derivatives_ptr + n_rows + row, hessian, inside)
        _raise_maximum(summary_ptr, known_gradient, gradient, inside)
        _raise_maximum(summary_ptr + 1, known_hessian, hessian, inside)


@tuned([config(2, maxnreg=128), config(4, maxnreg=128)], **_TUNING)
def _spans_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, totals_ptr, padding, derivatives_ptr,
    summary_ptr, n_rows, peaks_ptr, sums_ptr, spans, bias, first_piece, size_class, piece_class,
    SOFTMAX: tl.constexpr, n_tiny, n_narrow, n_middle, n_wide, n_widest,
):  # fmt: skip
    """One program owns a tile: many short queries, a few longer ones, or a piece of a long one.

    Queries are grouped by length, so few lanes idle, and all widths share one launch. The pieces
    come last, so that the next kernel finds them cached.
    """
    await_inputs()
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta
    results = padding, derivatives_ptr, summary_ptr, n_rows
    counts, tile, skipped = (n_tiny, n_narrow, n_middle, n_wide, n_widest), tl.program_id(0), 0
    for kind in tl.static_range(len(counts)):
        n_tiles = tl.cdiv(counts[kind], _TILE_SPANS[kind])
        if (tile >= 0) & (tile < n_tiles):
            first = skipped + tile * _TILE_SPANS[kind]
            own = _load_spans(spans, bias, first, skipped + counts[kind], _TILE_SPANS[kind])
            rows = _load_rows(table, own, SOFTMAX, _TILE_WIDTHS[kind])
            total = tl.load(totals_ptr + own[0])
            peak, integer = _reduce_rows(rows, SOFTMAX)
            if _TILE_WIDTHS[kind] == _PIECE_ROWS and first >= first_piece:
                tl.store(peaks_ptr + first - first_piece, tl.max(peak))
                tl.store(sums_ptr + first - first_piece, tl.sum(integer))
            else:
                _finish_rows(rows, beta, results, total, (peak, integer), SOFTMAX)
        tile -= n_tiles
        skipped += counts[kind]


@tuned([config(1), config(2), config(4)], **_TUNING)
def _pieces_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, totals_ptr, padding, derivatives_ptr,
    summary_ptr, n_rows, peaks_ptr, sums_ptr, spans, bias, first_piece, size_class, piece_class,
    SOFTMAX: tl.constexpr, offsets_ptr, sizes_ptr,
):  # fmt: skip
    """One program finishes one piece of a long query, whose pieces are listed together, in order.

    Each joins the pieces' few sums for itself, so a long query is spread over many programs and
    none waits for another.
    """
    await_inputs()
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta
    results = padding, derivatives_ptr, summary_ptr, n_rows
    span = first_piece + tl.program_id(0)
    group, start = tl.load(spans.group + span), tl.load(spans.first + span)
    rows = _load_rows(table, _load_spans(spans, bias, span, span + 1, 1), SOFTMAX, _PIECE_ROWS)
    first = tl.program_id(0) - (start - tl.load(offsets_ptr + group)) // _PIECE_ROWS
    n_pieces, total = tl.cdiv(tl.load(sizes_ptr + group), _PIECE_ROWS), tl.load(totals_ptr + group)
    joined = _join_pieces(peaks_ptr + first, sums_ptr + first, n_pieces, SOFTMAX)
    _finish_rows(rows, beta, results, total, joined, SOFTMAX)


def _launch(
    loss: QueryLoss,
    queries: Queries,
    margins: torch.Tensor,
    derivatives: torch.Tensor | None,
    summary: torch.Tensor,
) -> None:
    (spans, counts, n_pieces), groups, n_rows = loss.tiling, queries.groups, len(loss.targets)
    peaks = margins.new_empty(n_pieces + 1)
    sums = margins.new_empty(n_pieces + 1, dtype=torch.int64)
    arguments = (
        queries.rows, margins, loss.targets, loss.weights, float(loss.beta), loss.totals,
        float(loss.padding), derivatives, summary, n_rows, peaks, sums, spans, groups.bias,
        sum(counts) - n_pieces, size_class(n_rows), size_class(n_pieces),
        loss.name == "query_softmax",
    )  # fmt: skip
    _spans_kernel[(sum(map(triton.cdiv, counts, _TILE_SPANS.value)),)](*arguments, *counts)
    if n_pieces:
        _pieces_kernel[(n_pieces,)](*arguments, groups.offsets, groups.sizes)


def derive_query_loss(
    loss: QueryLoss,
    queries: Queries,
    margins: torch.Tensor,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    """Compute a query loss's gradients and hessians, and their maxima; see the reference."""
    _launch(loss, queries, margins, derivatives, maxima.zero_())


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: torch.Tensor, buckets: torch.Tensor
) -> None:
    """Add each row's weighted query loss to an exact sum; see `reference.sum_query_loss`."""
    _launch(loss, queries, margins, None, buckets)
