"""Triton code for the accelerated failure time loss."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import exp64, log64
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.gradients.derivatives.kernel import store_derivatives
from tritonboost_kernels.survival.aft import reference
from tritonboost_kernels.survival.aft.reference import Bounds
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_FARTHEST = tl.constexpr(reference.FARTHEST)
_LEAST_MASS = tl.constexpr(reference.LEAST_MASS)
_LEAST_HESSIAN = tl.constexpr(reference.LEAST_HESSIAN)
_SMALL_RATE = tl.constexpr(reference.SMALL_RATE)
_NORMAL_PEAK = tl.constexpr(reference.NORMAL_PEAK)
_MILLS_CENTRE = tl.constexpr(reference.MILLS_CENTRE)
_N_MILLS_TERMS = tl.constexpr(len(reference.MILLS_TERMS))
_MILLS_TERMS = tl.constexpr(reference.MILLS_TERMS)
_INVERSE_SCALE = tl.constexpr(reference.INVERSE_SCALE)
_LOG_SCALE = tl.constexpr(reference.LOG_SCALE)
_TURN = tl.constexpr(reference.TURN)
_MOST_GRADIENT = tl.constexpr(reference.MOST_GRADIENT)
_MOST_HESSIAN = tl.constexpr(reference.MOST_HESSIAN)
_MOST_LOSS = tl.constexpr(reference.MOST_LOSS)
_EARLY = tl.constexpr(reference.EARLY)
_LATE = tl.constexpr(reference.LATE)
_CONFIGS = [config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=512)]


@triton.constexpr_function
def _pick(terms, index):
    return terms[index]


@triton.jit
def _wide(VALUE: tl.constexpr):
    """Outside arithmetic, Triton would round a bare constant to float32."""
    return tl.full([], VALUE, tl.float64)


@triton.jit
def _describe(logs, margins, settings_ptr, DISTRIBUTION: tl.constexpr):
    """z, and then the fields of `reference.Noise`."""
    z = (logs - margins) * tl.load(settings_ptr + _INVERSE_SCALE)
    z = tl.minimum(tl.maximum(z, -_FARTHEST), _FARTHEST)
    if DISTRIBUTION == "extreme":
        slope = exp64(z)
        above = exp64(-slope)
        series = slope * (1 - slope * (0.5 - slope * (1 / 6)))
        below = tl.where(slope < _wide(_SMALL_RATE), series, 1 - above)
        density, score = slope * above, slope - 1
    elif DISTRIBUTION == "logistic":
        odds = exp64(-tl.abs(z))
        larger = 1 / (1 + odds)
        tail = odds * larger
        below, above = tl.where(z > 0, 1 - tail, tail), tl.where(z > 0, tail, 1 - tail)
        density, score, slope = tail * larger, below - above, 2 * (tail * larger)
    else:
        density, inverse = exp64(-0.5 * z * z) * _NORMAL_PEAK, 1 / (tl.abs(z) + _MILLS_CENTRE)
        x, series = (tl.abs(z) - _MILLS_CENTRE) * inverse, tl.zeros_like(z)
        for term in tl.static_range(_N_MILLS_TERMS):
            series = series * x + _pick(_MILLS_TERMS, term)
        tail = density * (series * inverse)
        below = tl.where(z > 0, 0.5 * (1 + (1 - 2 * tail)), tail)
        above, score, slope = tl.where(z > 0, tail, 1 - tail), z, tl.zeros_like(z) + 1
    return z, density, below, above, score, slope


@triton.jit
def _measure(bounds, lower, margins, settings_ptr, row, inside, DISTRIBUTION: tl.constexpr):
    """The noise at the lower bound, its density and score at the upper, and the mass between."""
    z, density, below, above, score, slope = _describe(lower, margins, settings_ptr, DISTRIBUTION)
    nothing = tl.zeros_like(z)
    high = z, nothing, nothing + 1, nothing, nothing, nothing
    if bounds.upper is not None:
        high = _describe(
            tl.load(bounds.upper + row, inside, 0.0), margins, settings_ptr, DISTRIBUTION
        )
    mass = tl.where(z > tl.load(settings_ptr + _TURN), above - high[3], high[2] - below)
    return z, density, score, slope, high[1], high[4], mass


@tuned(_CONFIGS)
def _take_logs_kernel(times_ptr, logs_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr):
    """One program owns a block of rows."""
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    times = tl.load(times_ptr + row, row < n_rows, 1.0).to(tl.float64)
    logs = tl.where(times == 0, -INFINITY, tl.where(times == INFINITY, times, log64(times)))
    tl.store(logs_ptr + row, logs, row < n_rows)


@tuned(_CONFIGS, key=["size_class", "DISTRIBUTION"], overlapped=True)
def _aft_derivatives_kernel(
    settings_ptr, margins_ptr, bounds, weights_ptr, derivatives_ptr, maxima_ptr, n_rows, size_class,
    DISTRIBUTION: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, and finds the maxima on the way.

    Where rows are only exact or right-censored, the upper bounds are neither read nor evaluated.
    """
    await_inputs()
    # Backwards: the cache holds the last margins written, and rounding reads the first rows next.
    block = (tl.num_programs(0) - 1 - tl.program_id(0)).to(tl.int64)
    row = block * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    margins = tl.load(margins_ptr + row, inside, 0.0).to(tl.float64)
    z, density, score, slope, high_density, high_score, mass = _measure(
        bounds, tl.load(bounds.lower + row, inside, 0.0), margins, settings_ptr, row, inside,
        DISTRIBUTION,
    )  # fmt: skip
    is_far, is_exact = mass < _wide(_LEAST_MASS), tl.load(bounds.is_exact + row, inside, 0) > 0
    inverse = 1 / tl.where(is_far, 1.0, mass)
    at_low, at_high = density * inverse, high_density * inverse
    gradient = at_high - at_low
    hessian = gradient * gradient + (high_score * at_high - score * at_low)
    early, late = settings_ptr + _EARLY, settings_ptr + _LATE
    gradient = tl.where(is_far, tl.where(z > 0, tl.load(late), tl.load(early)), gradient)
    hessian = tl.where(is_far, tl.where(z > 0, tl.load(late + 1), tl.load(early + 1)), hessian)

    unit, most = tl.load(settings_ptr + _INVERSE_SCALE), tl.load(settings_ptr + _MOST_GRADIENT)
    gradient = tl.where(is_exact, 0 - score, gradient) * unit
    gradient = tl.minimum(tl.maximum(gradient, -most), most).to(tl.float32)
    hessian = tl.maximum(tl.where(is_exact, slope, hessian) * unit * unit, _wide(_LEAST_HESSIAN))
    hessian = tl.minimum(hessian, tl.load(settings_ptr + _MOST_HESSIAN)).to(tl.float32)
    if weights_ptr is not None:
        weights = tl.load(weights_ptr + row, inside, 0.0)
        gradient, hessian = gradient * weights, hessian * weights
    store_derivatives(derivatives_ptr + row, maxima_ptr, gradient, inside)
    store_derivatives(derivatives_ptr + row + n_rows, maxima_ptr + 1, hessian, inside)


@tuned(_CONFIGS, key=["size_class", "DISTRIBUTION"], restore_value=["buckets_ptr"])
def _aft_losses_kernel(
    settings_ptr, margins_ptr, bounds, weights_ptr, buckets_ptr, n_rows, size_class,
    DISTRIBUTION: tl.constexpr, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows."""
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    margins = tl.load(margins_ptr + row, inside, 0.0).to(tl.float64)
    lower = tl.load(bounds.lower + row, inside, 0.0)
    is_exact = tl.load(bounds.is_exact + row, inside, 0) > 0
    if DISTRIBUTION == "":
        upper = tl.where(is_exact, lower, INFINITY)
        if bounds.upper is not None:
            upper = tl.load(bounds.upper + row, inside, 0.0)
        losses = ((lower <= margins) & (margins <= upper)).to(tl.float64)
    else:
        found = _measure(bounds, lower, margins, settings_ptr, row, inside, DISTRIBUTION)
        likelihood = tl.maximum(tl.where(is_exact, found[1], found[6]), _wide(_LEAST_MASS))
        stretch = tl.where(is_exact, lower + tl.load(settings_ptr + _LOG_SCALE), 0.0)
        losses = tl.minimum(stretch - log64(likelihood), tl.load(settings_ptr + _MOST_LOSS))
    if weights_ptr is not None:
        losses *= tl.load(weights_ptr + row, inside, 0.0).to(tl.float64)
    add_terms(losses, inside, buckets_ptr)


def take_logs(times: torch.Tensor, logs: torch.Tensor) -> None:
    """Fill `logs` from `times`; see the reference."""
    _take_logs_kernel[lambda tile: (triton.cdiv(len(times), tile["BLOCK_ROWS"]),)](
        times, logs, len(times), size_class(len(times))
    )


def derive_aft(
    distribution: str,
    settings: torch.Tensor,
    margins: torch.Tensor,
    bounds: Bounds,
    weights: torch.Tensor | None,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    """Compute each row's weighted gradient and hessian, and their maxima; see the reference."""
    n_rows = len(margins)
    maxima.zero_()
    _aft_derivatives_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        settings, margins, bounds, weights, derivatives, maxima, n_rows, size_class(n_rows),
        distribution,
    )  # fmt: skip


def sum_aft_losses(
    distribution: str | None,
    settings: torch.Tensor,
    margins: torch.Tensor,
    bounds: Bounds,
    weights: torch.Tensor | None,
    buckets: torch.Tensor,
) -> None:
    """Add each row's weighted loss to an exact sum; see the reference."""
    n_rows = len(margins)
    _aft_losses_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        settings, margins, bounds, weights, buckets, n_rows, size_class(n_rows), distribution or ""
    )
