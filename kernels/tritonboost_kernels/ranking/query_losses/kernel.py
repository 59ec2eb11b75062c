"""A program takes a tile of spans by places, in one of three shapes, through three passes.

The passes find each group's peak, then its sum, then each row's result. Only the first reads from
the card's memory, since a tile stays in the cache. The pieces of a long query stop after two, and a
second kernel joins their sums and takes the third.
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
from tritonboost_kernels.ranking.spans import PIECE_ROWS
from tritonboost_kernels.tuning import config, size_class, tuned

_SUM_BITS = tl.constexpr(reference.SUM_BITS)
_ODDS_SCALE = tl.constexpr(reference.ODDS_SCALE)
_LN_2 = tl.constexpr(reference.LN_2)
_NARROW = tl.constexpr(4)
_PIECE_ROWS = tl.constexpr(PIECE_ROWS)
_TUNING: dict[str, Any] = {
    "key": ["size_class", "piece_class", "SOFTMAX"],
    "restore_value": ["summary_ptr"],
}


@triton.jit
def _load_spans(spans, bias, first_span, stop_span, N_SPANS: tl.constexpr):
    span = first_span + tl.arange(0, N_SPANS)[:, None]
    group = tl.load(spans.group + span, span < stop_span, 0)
    first = tl.load(spans.first + span, span < stop_span, 0) - bias
    return group, first, tl.load(spans.length + span, span < stop_span, 0)


@triton.jit
def _load_rows(table, first, length, start, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr):
    """`value` is the error or the logit; for the softmax `factor` is the weight's mantissa."""
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta = table
    place = start + tl.arange(0, WIDTH)[None, :]
    inside = place < length
    row = row_at(rows_ptr, first + place, inside)
    margin, target = (
        tl.load(margins_ptr + row, inside, 0.0),
        tl.load(targets_ptr + row, inside, 0.0),
    )
    value = beta * margin if SOFTMAX else margin - target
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
def _reduce_spans(table, spans, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr):
    """Each span's peak, and its sum as an integer."""
    _, first, length = spans
    longest, peaks = tl.max(length), tl.full([first.shape[0], WIDTH], -INFINITY, tl.float32)
    for start in range(0, longest, WIDTH):
        _row, inside, value, factor, _target, _weight = _load_rows(
            table, first, length, start, SOFTMAX, WIDTH
        )
        size = value if SOFTMAX else tl.abs(factor * value)
        peaks = tl.maximum(peaks, tl.where(inside, size, -INFINITY))
    peak, sums = tl.max(peaks, 1, keep_dims=True), tl.zeros(peaks.shape, tl.int64)
    for start in range(0, longest, WIDTH):
        _row, inside, value, factor, _target, _weight = _load_rows(
            table, first, length, start, SOFTMAX, WIDTH
        )
        if SOFTMAX:
            sums += tl.where(inside, factor * exp32(value - peak) * _ODDS_SCALE, 0.0).to(tl.int64)
        else:
            sums += to_integers(factor * value, _scale(peak))
    return peak, tl.sum(sums, 1, keep_dims=True)


@triton.jit
def _join_pieces(peaks_ptr, sums_ptr, n_pieces, SOFTMAX: tl.constexpr):
    index, peak, total = (
        tl.arange(0, 32),
        tl.full([], -INFINITY, tl.float32),
        tl.zeros([], tl.int64),
    )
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
def _raise_maximum(maximum_ptr, magnitudes):
    """Few programs raise it, and thousands of atomics on one address would take their time."""
    largest = tl.max(magnitudes)
    tl.atomic_max(maximum_ptr, largest, largest > tl.load(maximum_ptr), sem="relaxed")


@triton.jit
def _magnitude(value, inside):
    return tl.where(inside, value.to(tl.int32, bitcast=True) & 0x7FFFFFFF, 0)


@triton.jit
def _finish_spans(table, results, spans, reduced, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr):
    """With `derivatives_ptr` the summary is their maxima, and without it the loss's exact sum."""
    totals_ptr, padding, derivatives_ptr, summary_ptr, n_rows = results
    group, first, length = spans
    peak, integer = reduced
    beta, total = table[4], tl.load(totals_ptr + group)
    if SOFTMAX:
        normaliser = (integer.to(tl.float64) * (1 / _ODDS_SCALE)).to(tl.float32)
    else:
        exponent = peak.to(tl.int32, bitcast=True) >> 23
        unit = tl.where(exponent == 255, float("nan"), power_of_two(exponent - 126 - _SUM_BITS))
        mean = divide((integer.to(tl.float64) * unit).to(tl.float32), total)

    gradients = tl.zeros([first.shape[0], WIDTH], tl.int32)
    hessians = tl.zeros_like(gradients)
    for start in range(0, tl.max(length), WIDTH):
        row, inside, value, factor, target, weight = _load_rows(
            table, first, length, start, SOFTMAX, WIDTH
        )
        if derivatives_ptr is None:
            if SOFTMAX:
                loss = target * (log64(normaliser.to(tl.float64) / factor) - (value - peak))
            else:
                loss = (value - mean).to(tl.float64) * (value - mean)
            add_terms(loss * weight, inside, summary_ptr)
        else:
            if SOFTMAX:
                share = divide(factor * exp32(tl.where(inside, value - peak, 0.0)), normaliser)
                gradient = beta * (total * share - weight * target)
                hessian = beta * total * (beta * share * (1 - share) + padding)
            else:
                gradient, hessian = weight * (value - mean), weight
            tl.store(derivatives_ptr + row, gradient, inside)
            tl.store(derivatives_ptr + n_rows + row, hessian, inside)
            gradients = tl.maximum(gradients, _magnitude(gradient, inside))
            hessians = tl.maximum(hessians, _magnitude(hessian, inside))
    if derivatives_ptr is not None:
        _raise_maximum(summary_ptr, gradients)
        _raise_maximum(summary_ptr + 1, hessians)


@tuned(
    [config(1, WIDE=128, MIDDLE=64), config(1, WIDE=128, MIDDLE=32), config(1, WIDE=64, MIDDLE=32)],
    **_TUNING,
)
def _spans_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, totals_ptr, padding, derivatives_ptr,
    summary_ptr, n_rows, peaks_ptr, sums_ptr, spans, bias, size_class, piece_class,
    SOFTMAX: tl.constexpr, n_pieces, n_wide, n_middle, n_spans, WIDE: tl.constexpr,
    MIDDLE: tl.constexpr,
):  # fmt: skip
    """One program per tile of `WIDE` places: for one long span, some middle or many narrow ones."""
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta
    results = totals_ptr, padding, derivatives_ptr, summary_ptr, n_rows
    program, first_narrow = tl.program_id(0), n_wide + tl.cdiv(n_middle, WIDE // MIDDLE)
    if program < n_wide:
        wide = _load_spans(spans, bias, program, n_wide, 1)
        peak, integer = _reduce_spans(table, wide, SOFTMAX, WIDE)
        if program < n_pieces:
            tl.store(peaks_ptr + program, tl.max(peak))
            tl.store(sums_ptr + program, tl.sum(integer))
        else:
            _finish_spans(table, results, wide, (peak, integer), SOFTMAX, WIDE)
    elif program < first_narrow:
        first_span = n_wide + (program - n_wide) * (WIDE // MIDDLE)
        middle = _load_spans(spans, bias, first_span, n_wide + n_middle, WIDE // MIDDLE)
        of_middle = _reduce_spans(table, middle, SOFTMAX, MIDDLE)
        _finish_spans(table, results, middle, of_middle, SOFTMAX, MIDDLE)
    else:
        first_span = n_wide + n_middle + (program - first_narrow) * (WIDE // _NARROW)
        narrow = _load_spans(spans, bias, first_span, n_spans, WIDE // _NARROW)
        of_narrow = _reduce_spans(table, narrow, SOFTMAX, _NARROW)
        _finish_spans(table, results, narrow, of_narrow, SOFTMAX, _NARROW)


@tuned([config(2, WIDE=512), config(1, WIDE=256), config(1, WIDE=128)], **_TUNING)
def _pieces_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, totals_ptr, padding, derivatives_ptr,
    summary_ptr, n_rows, peaks_ptr, sums_ptr, spans, bias, size_class, piece_class,
    SOFTMAX: tl.constexpr, offsets_ptr, sizes_ptr, WIDE: tl.constexpr,
):  # fmt: skip
    """One program per piece. A query's pieces are listed together, in order."""
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta
    results = totals_ptr, padding, derivatives_ptr, summary_ptr, n_rows
    program = tl.program_id(0)
    group, piece = tl.load(spans.group + program), _load_spans(spans, bias, program, program + 1, 1)
    first = program - (tl.load(spans.first + program) - tl.load(offsets_ptr + group)) // _PIECE_ROWS
    n_pieces = tl.cdiv(tl.load(sizes_ptr + group), _PIECE_ROWS)
    joined = _join_pieces(peaks_ptr + first, sums_ptr + first, n_pieces, SOFTMAX)
    _finish_spans(table, results, piece, joined, SOFTMAX, WIDE)


def _launch(
    loss: QueryLoss,
    queries: Queries,
    margins: torch.Tensor,
    derivatives: torch.Tensor | None,
    summary: torch.Tensor,
) -> None:
    (spans, n_pieces, n_wide, n_middle), groups, n_rows = (
        loss.tiling,
        queries.groups,
        len(loss.targets),
    )
    peaks, sums = (
        margins.new_empty(n_pieces + 1),
        margins.new_empty(n_pieces + 1, dtype=torch.int64),
    )
    arguments = (
        queries.rows, margins, loss.targets, loss.weights, float(loss.beta), loss.totals,
        float(loss.padding), derivatives, summary, n_rows, peaks, sums, spans, groups.bias,
        size_class(n_rows), size_class(n_pieces), loss.name == "query_softmax",
    )  # fmt: skip

    def grid(tile: dict[str, int]) -> tuple[int]:
        places = n_middle * tile["MIDDLE"], (len(spans.group) - n_wide - n_middle) * _NARROW.value
        return (n_wide + sum(triton.cdiv(each, tile["WIDE"]) for each in places),)

    _spans_kernel[grid](*arguments, n_pieces, n_wide, n_middle, len(spans.group))
    if n_pieces:
        _pieces_kernel[(n_pieces,)](*arguments, groups.offsets, groups.sizes)


def derive_query_loss(
    loss: QueryLoss,
    queries: Queries,
    margins: torch.Tensor,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    _launch(loss, queries, margins, derivatives, maxima.zero_())


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: torch.Tensor, buckets: torch.Tensor
) -> None:
    _launch(loss, queries, margins, None, buckets)
