"""Numba code for `exp` and `log` of one number; see the reference. Loops of them run on vectors."""

import math

import numpy as np

from tritonboost_kernels.common.elementary.reference import (
    EXP_LIMIT_32,
    EXP_LIMIT_64,
    LN2_HIGH,
    LN2_LOW,
    LOG2_E,
    SQRT_2,
)
from tritonboost_kernels.cpu.compiling import inlined

_EXP_TERMS_64 = np.array([1 / math.factorial(term) for term in reversed(range(14))])
_EXP_TERMS_32 = _EXP_TERMS_64[-8:].astype(np.float32)
_LOG_TERMS = np.array([2 / (2 * term + 1) for term in reversed(range(11))])


@inlined
def exp32(x):
    """e**x in float32, with x clipped to +-80. NaN stays NaN."""
    limit = np.float32(EXP_LIMIT_32)
    x = -limit if x < -limit else limit if x > limit else x
    power = np.floor(x * np.float32(LOG2_E) + np.float32(0.5))
    rest, series = x - power * np.float32(LN2_HIGH) - power * np.float32(LN2_LOW), _EXP_TERMS_32[0]
    for term in range(1, len(_EXP_TERMS_32)):
        series = series * rest + _EXP_TERMS_32[term]
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)


@inlined
def exp64(x):
    """e**x in float64. It overflows to infinity and underflows to 0."""
    x = -EXP_LIMIT_64 if x < -EXP_LIMIT_64 else EXP_LIMIT_64 if x > EXP_LIMIT_64 else x
    power = np.floor(x * LOG2_E + 0.5)
    rest, series = x - power * LN2_HIGH - power * LN2_LOW, _EXP_TERMS_64[0]
    for term in range(1, len(_EXP_TERMS_64)):
        series = series * rest + _EXP_TERMS_64[term]
    half = np.int32(power) >> 1
    return series * power_of_two(half) * power_of_two(np.int32(power) - half)


@inlined
def power_of_two(exponent):
    """2**exponent in float64, for integers from -1022 to 1023."""
    return np.int64((exponent + 1023) << 52).view(np.float64)


@inlined
def log64(x):
    """The natural logarithm of a positive, normal float64."""
    bits = np.float64(x).view(np.int64)
    mantissa = np.int64(bits & ((1 << 52) - 1) | (1023 << 52)).view(np.float64)
    large = mantissa > SQRT_2
    power = np.float64(np.int32((bits >> 52) - 1023 + large))
    mantissa = mantissa * 0.5 if large else mantissa
    z = (mantissa - 1.0) / (mantissa + 1.0)
    series = _LOG_TERMS[0]
    for term in range(1, len(_LOG_TERMS)):
        series = series * (z * z) + _LOG_TERMS[term]
    return series * z + power * LN2_LOW + power * LN2_HIGH
