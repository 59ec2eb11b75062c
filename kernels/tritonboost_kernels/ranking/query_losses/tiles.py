"""Triton code for a query loss on one *tile*: rows that a warp holds in its registers.

A tile has one query, a piece of one, or a few short ones side by side. It is a tuple of *strips*,
each (queries, places), so that the work on those past the query's end can be skipped. The steps
are to find each query's *peak*, the maximum that scales its terms, then its sum, then the results.

`table` and `results` are the kernels' arguments, gathered as in `kernel._queries_kernel`.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import divide, exp32, log64, power_of_two
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.common.faults.kernel import flag
from tritonboost_kernels.common.fixed_point.kernel import scale_for, to_integers
from tritonboost_kernels.ranking.query_losses import reference

_SUM_BITS = tl.constexpr(reference.SUM_BITS)
_ODDS_SCALE = tl.constexpr(reference.ODDS_SCALE)
_LN_2 = tl.constexpr(reference.LN_2)
_NO_LOGIT = tl.constexpr(-3.4028234663852886e38)  # float32's least, whose odds round to 0
_LEAST_WEIGHT = tl.constexpr(2.0**-126)
_MAGNITUDE = tl.constexpr(0x7FFFFFFF)  # all bits of a float32 but its sign


@triton.jit
def load_tile(
    table, first, length, SOFTMAX: tl.constexpr, WIDTH: tl.constexpr, N_STRIPS: tl.constexpr = 1
):
    """Load `length` positions from `first`. Both are scalars, or columns with a cell a query.

    A strip's `value` is the error or the logit. For the softmax `factor` is the weight's mantissa.
    """
    rows_ptr, margins_ptr, targets_ptr, weights_ptr, beta, _fault_ptr = table
    tile = ()
    for strip in tl.static_range(N_STRIPS):
        place = strip * WIDTH + tl.arange(0, WIDTH)[None, :]
        inside = place < length
        # A row is a base and an offset, so that a thread's addresses differ by constants.
        row = (first, place) if rows_ptr is None else (0, tl.load(rows_ptr + first + place, inside))
        margin = tl.load(margins_ptr + row[0] + row[1], inside, 0.0)
        target = tl.load(targets_ptr + row[0] + row[1], inside, 0.0)
        value = tl.where(inside, beta * margin, _NO_LOGIT) if SOFTMAX else margin - target
        weight = tl.full(inside.shape, 1.0, tl.float32)
        factor = weight
        if weights_ptr is not None:
            weight = tl.load(weights_ptr + row[0] + row[1], inside, 1.0)
            factor = weight
            if SOFTMAX:
                bits = weight.to(tl.int32, bitcast=True)
                factor = (bits & 0x7FFFFF | 127 << 23).to(tl.float32, bitcast=True)
                value += ((bits >> 23) - 127).to(tl.float32) * _LN_2
        tile = tile + ((value, factor, target, weight, row, inside, margin),)  # type: ignore[assignment]  # noqa: RUF005
    return tile


@triton.jit
def check_tile(table, tile, SOFTMAX: tl.constexpr):
    """Set the fault, if there is one, unless all numbers are finite and in their ranges."""
    _rows_ptr, _margins_ptr, _targets_ptr, _weights_ptr, _beta, fault_ptr = table
    if fault_ptr is not None:
        is_valid = tl.full(tile[0][0].shape, True, tl.int1)
        for strip in tl.static_range(len(tile)):
            _value, _factor, target, weight, _row, _inside, margin = tile[strip]
            is_valid &= (tl.abs(margin) < INFINITY) & (tl.abs(target) < INFINITY)
            is_valid &= (weight >= _LEAST_WEIGHT) & (weight < INFINITY)
            if SOFTMAX:
                is_valid &= target >= 0
        flag(fault_ptr, ~is_valid)


@triton.jit
def _flip(bits):
    """Make a float32's bits order as integers do, or undo that."""
    return bits ^ (bits >> 31 & _MAGNITUDE)


@triton.jit
def highest(values):
    """The maximum of each row of float32 `values`. A warp finds that of integers in one step."""
    bits = tl.max(_flip(values.to(tl.int32, bitcast=True)), 1, keep_dims=True)
    return _flip(bits).to(tl.float32, bitcast=True)


@triton.jit
def find_peak(tile, SOFTMAX: tl.constexpr):
    """Each query's greatest logit, or the greatest magnitude of its weighted errors."""
    if SOFTMAX:
        logits = tile[0][0]
        for strip in tl.static_range(1, len(tile)):
            logits = tl.maximum(logits, tile[strip][0])
        peak = highest(logits)
    else:
        bits = tl.zeros(tile[0][0].shape, tl.int32)
        for strip in tl.static_range(len(tile)):
            error = tile[strip][1] * tile[strip][0]
            bits = tl.maximum(bits, error.to(tl.int32, bitcast=True) & _MAGNITUDE)
        peak = tl.max(bits, 1, keep_dims=True).to(tl.float32, bitcast=True)
    return peak


@triton.jit
def _exponent(magnitude):
    return magnitude.to(tl.int32, bitcast=True) >> 23


@triton.jit
def _power_of_two_32(exponent):
    return (exponent + 127 << 23).to(tl.float32, bitcast=True)


@triton.jit
def sum_tile(tile, length, peak, SOFTMAX: tl.constexpr, N_USED: tl.constexpr = 1):
    """Each query's sum as an integer, on the scale of its `peak`, and each strip's odds.

    The first `N_USED` strips are known to hold rows.
    """
    shift = 126 - _exponent(peak) + _SUM_BITS
    sums, all_odds = tl.zeros(tile[0][0].shape, tl.int64), ()
    for strip in tl.static_range(len(tile)):
        value, factor = tile[strip][:2]
        odds = value
        if strip < N_USED or length > strip * value.shape[1]:
            if SOFTMAX:
                odds = factor * exp32(value - peak)
                sums += (odds * _ODDS_SCALE).to(tl.int64)
            else:
                # The scale may be beyond float32, but its two halves are not.
                halves = _power_of_two_32(shift >> 1), _power_of_two_32(shift + 1 >> 1)
                sums += (factor * value * halves[0] * halves[1]).to(tl.int64)
        all_odds = all_odds + (odds,)  # type: ignore[assignment]  # noqa: RUF005
    # A warp sums 32-bit integers in one step too.
    upper = tl.sum((sums >> 16).to(tl.int32), 1, keep_dims=True)
    lower = tl.sum((sums & 0xFFFF).to(tl.int32), 1, keep_dims=True)
    return (upper.to(tl.int64) << 16) + lower, all_odds


@triton.jit
def join_sums(sums, peaks, peak, SOFTMAX: tl.constexpr):
    """The total of pieces' `sums`, each taken from the scale of its own peak to the query's."""
    if SOFTMAX:
        ratio = exp32(peaks - peak).to(tl.float64)
    else:
        scale = scale_for(peak.to(tl.int32, bitcast=True), _SUM_BITS)
        ratio = scale * power_of_two(_exponent(peaks) - 126 - _SUM_BITS)
    return tl.sum(to_integers(sums, ratio), 1, keep_dims=True)


@triton.jit
def finish_tile(
    table, results, tile, length, summed, maxima, SOFTMAX: tl.constexpr, N_USED: tl.constexpr = 1
):
    """Store the rows' derivatives and return their `maxima` so far, or add up their losses.

    `summed` has each query's total, peak and integer sum, and each strip's odds.
    """
    _totals_ptr, padding, derivatives_ptr, buckets_ptr, n_rows = results
    total, peak, integer, all_odds = summed
    beta = table[4]
    if SOFTMAX:
        normaliser = integer.to(tl.float32) * (1 / _ODDS_SCALE)
        inverse = divide(1.0, normaliser)
    else:
        unit = power_of_two(_exponent(peak) - 126 - _SUM_BITS)
        unit = tl.where(_exponent(peak) == 255, float("nan"), unit)
        mean = divide((integer.to(tl.float64) * unit).to(tl.float32), total)

    gradients = tl.zeros(tile[0][0].shape, tl.int32)  # the bits of the greatest magnitudes
    hessians = gradients
    for strip in tl.static_range(len(tile)):
        value, factor, target, weight, row, inside, _margin = tile[strip]
        if strip < N_USED or length > strip * value.shape[1]:
            if derivatives_ptr is None:
                if SOFTMAX:
                    loss = target * (log64(normaliser.to(tl.float64) / factor) - (value - peak))
                else:
                    loss = (value - mean).to(tl.float64) * (value - mean)
                add_terms(loss * weight, inside, buckets_ptr)
            else:
                if SOFTMAX:
                    share = all_odds[strip] * inverse
                    gradient = beta * (total * share - weight * target)
                    hessian = beta * total * (beta * share * (1 - share) + padding)
                else:
                    gradient, hessian = weight * (value - mean), weight
                tl.store(derivatives_ptr + row[0] + row[1], gradient, inside)
                tl.store(derivatives_ptr + n_rows + row[0] + row[1], hessian, inside)
                mask = tl.where(inside, _MAGNITUDE, 0)
                gradients = tl.maximum(gradients, gradient.to(tl.int32, bitcast=True) & mask)
                hessians = tl.maximum(hessians, hessian.to(tl.int32, bitcast=True) & mask)
    return tl.maximum(maxima[0], tl.max(gradients)), tl.maximum(maxima[1], tl.max(hessians))
