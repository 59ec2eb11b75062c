"""A program takes a tile of spans by places, in one of three shapes, through three passes.

The passes find each group's peak, then its sum, then each row's result. Only the first reads from
the card's memory, since a tile stays in the cache. A long query gets its peak and its sum from two
earlier kernels, in which all its pieces work at once.
"""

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
from tritonboost_kernels.tuning import config, size_class, tuned

_SUM_BITS = tl.constexpr(reference.SUM_BITS)
_ODDS_SCALE = tl.constexpr(2.0 ** (reference.SUM_BITS - 1))
_LN_2 = tl.constexpr(reference.LN_2)
_NARROW = tl.constexpr(4)
_KEY = ["size_class", "piece_class", "SOFTMAX"]
_PIECE_CONFIGS = [config(1, WIDE=256), config(2, WIDE=512)]
_CONFIGS = [config(1, WIDE=256, MIDDLE=64), config(1, WIDE=128, MIDDLE=32)]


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
def _find_peaks(table, first, length, stop, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr):
    peak = tl.full([first.shape[0], WIDTH], -INFINITY, tl.float32)
    for start in range(0, stop, WIDTH):
        _, inside, value, factor, _, _ = _load_rows(table, first, length, start, SOFTMAX, WIDTH)
        size = value if SOFTMAX else tl.abs(factor * value)
        peak = tl.maximum(peak, tl.where(inside, size, -INFINITY))
    return tl.max(peak, 1, keep_dims=True)


@triton.jit
def _sum_terms(table, first, length, stop, peak, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr):
    total = tl.zeros([first.shape[0], WIDTH], tl.int64)
    scale = scale_for(peak.to(tl.int32, bitcast=True), _SUM_BITS)
    for start in range(0, stop, WIDTH):
        _, inside, value, factor, _, _ = _load_rows(table, first, length, start, SOFTMAX, WIDTH)
        if SOFTMAX:
            total += tl.where(inside, factor * exp32(value - peak) * _ODDS_SCALE, 0.0).to(tl.int64)
        else:
            total += to_integers(factor * value, scale)
    return tl.sum(total, 1, keep_dims=True)


@triton.jit
def _raise_maximum(maximum_ptr, magnitudes):
    """Few programs raise it, and thousands of atomics on one address would take their time."""
    largest = tl.max(magnitudes)
    tl.atomic_max(maximum_ptr, largest, largest > tl.load(maximum_ptr), sem="relaxed")


@triton.jit
def _magnitude(value, inside):
    return tl.where(inside, value.to(tl.int32, bitcast=True) & 0x7FFFFFFF, 0)


@triton.jit
def _serve_tile(
    table, shared, results, spans, is_piece, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr
):
    totals_ptr, peaks_ptr, sums_ptr, padding = shared
    derivatives_ptr, maxima_ptr, buckets_ptr, n_rows = results
    group, first, length = spans
    beta, total, longest = table[4], tl.load(totals_ptr + group), tl.max(length)
    if is_piece:
        peak, integer = tl.load(peaks_ptr + group), tl.load(sums_ptr + group)
    else:
        peak = _find_peaks(table, first, length, longest, SOFTMAX, WIDTH)
        integer = _sum_terms(table, first, length, longest, peak, SOFTMAX, WIDTH)
    if SOFTMAX:
        normaliser = (integer.to(tl.float64) * (1 / _ODDS_SCALE)).to(tl.float32)
    else:
        exponent = peak.to(tl.int32, bitcast=True) >> 23
        unit = tl.where(exponent == 255, float("nan"), power_of_two(exponent - 126 - _SUM_BITS))
        mean = divide((integer.to(tl.float64) * unit).to(tl.float32), total)

    gradients = tl.zeros([first.shape[0], WIDTH], tl.int32)
    hessians = tl.zeros_like(gradients)
    for start in range(0, longest, WIDTH):
        row, inside, value, factor, target, weight = _load_rows(
            table, first, length, start, SOFTMAX, WIDTH
        )
        if buckets_ptr is not None:
            if SOFTMAX:
                loss = target * (log64(normaliser.to(tl.float64) / factor) - (value - peak))
            else:
                loss = (value - mean).to(tl.float64) * (value - mean)
            add_terms(loss * weight, inside, buckets_ptr)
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
    if buckets_ptr is None:
        _raise_maximum(maxima_ptr, gradients)
        _raise_maximum(maxima_ptr + 1, hessians)


@triton.jit
def _serve(
    table, shared, results, spans, bias, n_pieces, n_wide, n_middle, n_spans,
    SOFTMAX: tl.constexpr, WIDE: tl.constexpr, MIDDLE: tl.constexpr,
):  # fmt: skip
    """Every tile has `WIDE` places: for one long span, some middle ones or many narrow ones."""
    program = tl.program_id(0)
    first_narrow = n_wide + tl.cdiv(n_middle, WIDE // MIDDLE)
    if program < n_wide:
        wide = _load_spans(spans, bias, program, n_wide, 1)
        _serve_tile(table, shared, results, wide, program < n_pieces, SOFTMAX, WIDE)
    elif program < first_narrow:
        first_span = n_wide + (program - n_wide) * (WIDE // MIDDLE)
        middle = _load_spans(spans, bias, first_span, n_wide + n_middle, WIDE // MIDDLE)
        _serve_tile(table, shared, results, middle, False, SOFTMAX, MIDDLE)
    else:
        first_span = n_wide + n_middle + (program - first_narrow) * (WIDE // _NARROW)
        narrow = _load_spans(spans, bias, first_span, n_spans, WIDE // _NARROW)
        _serve_tile(table, shared, results, narrow, False, SOFTMAX, _NARROW)


@tuned(_PIECE_CONFIGS, key=_KEY)
def _group_maxima_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, peaks_ptr, sums_ptr, spans, bias,
    size_class, piece_class, SOFTMAX: tl.constexpr, WIDE: tl.constexpr,
):  # fmt: skip
    """One program per piece. It also clears the sum for the next kernel."""
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta
    group, first, length = _load_spans(spans, bias, tl.program_id(0), tl.num_programs(0), 1)
    peak = _find_peaks(table, first, length, tl.max(length), SOFTMAX, WIDE)
    tl.atomic_max(peaks_ptr + group, peak, sem="relaxed")
    tl.store(sums_ptr + group, 0)


@tuned(_PIECE_CONFIGS, key=_KEY, reset_to_zero=["sums_ptr"])
def _group_sums_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, peaks_ptr, sums_ptr, spans, bias,
    size_class, piece_class, SOFTMAX: tl.constexpr, WIDE: tl.constexpr,
):  # fmt: skip
    """One program per piece."""
    table = rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta
    group, first, length = _load_spans(spans, bias, tl.program_id(0), tl.num_programs(0), 1)
    peak = tl.load(peaks_ptr + group)
    total = _sum_terms(table, first, length, tl.max(length), peak, SOFTMAX, WIDE)
    tl.atomic_add(sums_ptr + group, total, sem="relaxed")


@tuned(_CONFIGS, key=_KEY)
def _query_derivatives_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, peaks_ptr, sums_ptr, spans, bias,
    size_class, piece_class, SOFTMAX: tl.constexpr, totals_ptr, n_pieces, n_wide, n_middle, n_spans,
    padding, derivatives_ptr, maxima_ptr, n_rows, WIDE: tl.constexpr, MIDDLE: tl.constexpr,
):  # fmt: skip
    _serve(
        (rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta),
        (totals_ptr, peaks_ptr, sums_ptr, padding), (derivatives_ptr, maxima_ptr, None, n_rows),
        spans, bias, n_pieces, n_wide, n_middle, n_spans, SOFTMAX, WIDE, MIDDLE,
    )  # fmt: skip


@tuned(
    [config(4, WIDE=256, MIDDLE=32), config(2, WIDE=128, MIDDLE=32)],
    key=_KEY,
    restore_value=["buckets_ptr"],
)
def _query_loss_kernel(
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, peaks_ptr, sums_ptr, spans, bias,
    size_class, piece_class, SOFTMAX: tl.constexpr, totals_ptr, n_pieces, n_wide, n_middle, n_spans,
    buckets_ptr, WIDE: tl.constexpr, MIDDLE: tl.constexpr,
):  # fmt: skip
    _serve(
        (rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta),
        (totals_ptr, peaks_ptr, sums_ptr, None), (None, None, buckets_ptr, None), spans, bias,
        n_pieces, n_wide, n_middle, n_spans, SOFTMAX, WIDE, MIDDLE,
    )  # fmt: skip


def _reduce_long_queries(
    loss: QueryLoss, queries: Queries, margins: torch.Tensor
) -> tuple[object, ...]:
    """Returns the arguments that both of the last kernels start with."""
    spans, n_pieces, n_wide, n_middle = loss.tiling
    peaks, sums = torch.empty_like(loss.totals), torch.empty_like(loss.totals, dtype=torch.int64)
    arguments = (
        queries.rows, margins, loss.targets, loss.weights, float(loss.beta), peaks, sums, spans,
        queries.groups.bias, size_class(len(loss.targets)), size_class(n_pieces),
        loss.name == "query_softmax",
    )  # fmt: skip
    if n_pieces:
        peaks.fill_(-torch.inf)
        _group_maxima_kernel[(n_pieces,)](*arguments)
        _group_sums_kernel[(n_pieces,)](*arguments)
    return *arguments, loss.totals, n_pieces, n_wide, n_middle, len(spans.group)


def _count_tiles(loss: QueryLoss, tile: dict[str, int]) -> tuple[int]:
    spans, _, n_wide, n_middle = loss.tiling
    n_narrow = len(spans.group) - n_wide - n_middle
    middle = triton.cdiv(n_middle * tile["MIDDLE"], tile["WIDE"])
    return (n_wide + middle + triton.cdiv(n_narrow * _NARROW.value, tile["WIDE"]),)


def derive_query_loss(
    loss: QueryLoss,
    queries: Queries,
    margins: torch.Tensor,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    maxima.zero_()
    _query_derivatives_kernel[lambda tile: _count_tiles(loss, tile)](
        *_reduce_long_queries(loss, queries, margins), float(loss.padding), derivatives, maxima,
        len(loss.targets),
    )  # fmt: skip


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: torch.Tensor, buckets: torch.Tensor
) -> None:
    _query_loss_kernel[lambda tile: _count_tiles(loss, tile)](
        *_reduce_long_queries(loss, queries, margins), buckets
    )
