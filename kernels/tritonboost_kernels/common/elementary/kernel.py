"""Triton code for `exp` and `log` that give the same bits on every device."""

import math

import triton
import triton.language as tl

from tritonboost_kernels.common.elementary import reference

_LN2_HIGH = tl.constexpr(reference.LN2_HIGH)
_LN2_LOW = tl.constexpr(reference.LN2_LOW)
_LOG2_E = tl.constexpr(reference.LOG2_E)
_SQRT_2 = tl.constexpr(reference.SQRT_2)
_EXP_LIMIT_32 = tl.constexpr(reference.EXP_LIMIT_32)
_EXP_LIMIT_64 = tl.constexpr(reference.EXP_LIMIT_64)


@triton.constexpr_function
def _exp_coefficient(term):
    return 1 / math.factorial(term)


@triton.jit
def divide(numerator, denominator):
    """Divide with IEEE rounding, as NumPy does. Triton's `/` is approximate in float32."""
    if denominator.dtype == tl.float32:
        quotient = tl.div_rn(numerator, denominator)
    else:
        quotient = numerator / denominator
    return quotient


@triton.jit
def exp32(x):
    """e**x in float32, with x clipped to +-80; see `reference.exp32`."""
    power, series = _reduce(tl.minimum(tl.maximum(x, -_EXP_LIMIT_32), _EXP_LIMIT_32), 7)
    return series * ((power.to(tl.int32) + 127) << 23).to(tl.float32, bitcast=True)


@triton.jit
def exp64(x):
    """e**x in float64. It overflows to infinity and underflows to 0; see `reference.exp64`."""
    power, series = _reduce(tl.minimum(tl.maximum(x, -_EXP_LIMIT_64), _EXP_LIMIT_64), 13)
    half = power.to(tl.int64) >> 1
    return series * power_of_two(half) * power_of_two(power.to(tl.int64) - half)


@triton.jit
def _reduce(x, DEGREE: tl.constexpr):
    power = tl.floor(x * _LOG2_E + 0.5)
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    series = rest * _exp_coefficient(DEGREE) + _exp_coefficient(DEGREE - 1)
    for term in tl.static_range(DEGREE - 2, -1, -1):
        series = series * rest + _exp_coefficient(term)
    return power, series


@triton.jit
def power_of_two(exponent):
    """2**exponent in float64, for integers from -1022 to 1023; see `reference.power_of_two`."""
    return ((exponent.to(tl.int64) + 1023) << 52).to(tl.float64, bitcast=True)


@triton.jit
def log64(x):
    """The natural logarithm of positive, normal float64 numbers; see `reference.log64`."""
    bits = x.to(tl.int64, bitcast=True)
    mantissa = (bits & ((1 << 52) - 1) | (1023 << 52)).to(tl.float64, bitcast=True)
    large = mantissa > tl.full([], _SQRT_2, tl.float64)
    power = ((bits >> 52) - 1023 + large.to(tl.int64)).to(tl.float64)
    mantissa = tl.where(large, mantissa * 0.5, mantissa)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    series = tl.zeros_like(z)
    for term in tl.static_range(10, -1, -1):
        series = series * (z * z) + 2 / (2 * term + 1)
    return series * z + power * _LN2_LOW + power * _LN2_HIGH
