"""Triton code for turning floats into integers, whose sums do not depend on order."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import NOISE_BITS
from tritonboost_kernels.common.elementary.kernel import power_of_two


@triton.jit
def scale_for(maximum, bits):
    """The power of two that takes each maximum just under 2**bits; see `reference.scale_for`."""
    exponent = maximum >> 23
    return tl.where(exponent == 255, float("nan"), power_of_two(126 - exponent + bits))


@triton.jit
def to_integers(value, scale):
    """`values * scale` as int64, rounded towards zero; see `reference.to_integers`."""
    return tl.where(scale == scale, value.to(tl.float64) * scale, 0.0).to(tl.int64)


@triton.jit
def round_at_random(value, scale, noise, bits):
    """`value * scale` as int64 below 2**bits, rounded up or down by `NOISE_BITS` of `noise`."""
    fixed = (to_integers(value, scale * 2**NOISE_BITS) + noise.to(tl.int64)) >> NOISE_BITS
    return tl.minimum(fixed, (tl.full([], 1, tl.int64) << bits) - 1)
