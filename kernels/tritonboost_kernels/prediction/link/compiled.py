"""Numba code for the commonest links: NumPy's many small calls would dominate a row's time."""

import math

import numpy as np

from tritonboost_kernels.common.elementary.reference import EXP_LIMIT_64, LN2_HIGH, LN2_LOW, LOG2_E
from tritonboost_kernels.cpu.compiling import compiled, inlined
from tritonboost_kernels.prediction.link import reference

_COEFFICIENTS = tuple(1 / math.factorial(term) for term in reversed(range(14)))


@inlined
def _exp64(x):
    x = min(max(x, -EXP_LIMIT_64), EXP_LIMIT_64)
    power = np.floor(x * LOG2_E + 0.5)
    rest, series = x - power * LN2_HIGH - power * LN2_LOW, 0.0
    for coefficient in _COEFFICIENTS:
        series = series * rest + coefficient
    half = np.int64(power) >> 1
    return series * _power_of_two(half) * _power_of_two(np.int64(power) - half)


@inlined
def _power_of_two(exponent):
    return np.int64((exponent + 1023) << 52).view(np.float64)


@compiled
def _elementwise_link(is_sigmoid, raw, result):
    for index in range(len(raw)):
        result[index] = 1 / (1 + _exp64(-raw[index])) if is_sigmoid else _exp64(raw[index])


@compiled
def _probabilities(raw, result):
    skipped = result.shape[1] - raw.shape[1]  # the first of two classes has a margin of 0
    for row in range(len(raw)):
        largest, total = 0.0 if skipped else -np.inf, 0.0
        for output in range(raw.shape[1]):
            largest = max(largest, raw[row, output])
        for label in range(result.shape[1]):
            result[row, label] = _exp64(
                (0.0 if label < skipped else raw[row, label - skipped]) - largest
            )
            total += result[row, label]
        for label in range(result.shape[1]):
            result[row, label] /= total


def apply_link(link: str, raw: np.ndarray, result: np.ndarray) -> None:
    """Turn raw margins into predictions with the function `link`; see `reference.apply_link`."""
    if link == "probability":
        _probabilities(raw, result)
    elif link in ("sigmoid", "exponent"):
        _elementwise_link(link == "sigmoid", raw.reshape(-1), result.reshape(-1))
    else:
        reference.apply_link(link, raw, result)
