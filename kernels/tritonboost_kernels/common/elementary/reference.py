"""NumPy reference for `exp` and `log` that give the same bits on every device."""

import math

import numpy as np

# ln 2 in two parts. The first is short, so that its product with an exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469057e-4
LOG2_E = 1.4426950408889634
SQRT_2 = 1.4142135623730951
EXP_LIMIT_32 = 80.0  # softmax may divide by thousands and stay a normal number
EXP_LIMIT_64 = 750.0  # beyond where float64 overflows and underflows


def exp32(x: np.ndarray) -> np.ndarray:
    """e**x in float32, with x clipped to +-80.

    It is within about one unit in the last place.
    """
    power, series = _reduce(np.clip(x, -EXP_LIMIT_32, EXP_LIMIT_32), degree=7)
    return series * ((power.astype(np.int32) + 127) << 23).view(np.float32)


def exp64(x: np.ndarray) -> np.ndarray:
    """e**x in float64. It overflows to infinity and underflows to 0."""
    power, series = _reduce(np.clip(x, -EXP_LIMIT_64, EXP_LIMIT_64), degree=13)
    # Two factors, since 2**power alone may be out of range.
    half = power.astype(np.int64) >> 1
    with np.errstate(over="ignore"):
        return series * power_of_two(half) * power_of_two(power.astype(np.int64) - half)


def _reduce(x: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """`power` and `series` with e**x = series * 2**power."""
    power = np.floor(x * LOG2_E + 0.5)
    rest = x - power * LN2_HIGH - power * LN2_LOW
    series = np.full_like(x, 1 / math.factorial(degree))
    for term in reversed(range(degree)):
        series *= rest
        series += 1 / math.factorial(term)
    return power, series


def power_of_two(exponent: np.ndarray) -> np.ndarray:
    """2**exponent in float64, for integers from -1022 to 1023."""
    return ((exponent.astype(np.int64) + 1023) << 52).view(np.float64)


def log64(x: np.ndarray) -> np.ndarray:
    """The natural logarithm of positive, normal float64 numbers."""
    bits = x.view(np.int64)
    mantissa = (bits & ((1 << 52) - 1) | (1023 << 52)).view(np.float64)
    large = mantissa > SQRT_2
    power = ((bits >> 52) - 1023 + large).astype(np.float64)
    mantissa = np.where(large, mantissa * 0.5, mantissa)
    # log(m) = 2 atanh(z), whose series in z = (m - 1) / (m + 1) converges fast.
    z = (mantissa - 1.0) / (mantissa + 1.0)
    series = np.zeros_like(z)
    for term in reversed(range(11)):
        series = series * (z * z) + 2 / (2 * term + 1)
    return series * z + power * LN2_LOW + power * LN2_HIGH
