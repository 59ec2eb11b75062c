"""Weighted means and quantiles through integer sums, which no order of rows changes."""

import math

import numpy as np

_ROWS_AT_ONCE = 1 << 15


def weighted_mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    """The weighted mean of `values`, (rows,). None stands for equal weights."""
    total = _weighted_sums(values, weights)[0]
    if weights is None:
        return total / len(values)
    return total / _weighted_sums(weights, None)[0]


def class_shares(places: np.ndarray, n_classes: int, weights: np.ndarray | None) -> np.ndarray:
    """Each class's share of the weight, float64 (classes,). `places` has each row's class."""
    ones = np.broadcast_to(np.float32(1), len(places))
    totals = _weighted_sums(ones, weights, places, n_classes)
    return totals / math.fsum(totals)


def quantile(values: np.ndarray, weights: np.ndarray | None, level: float) -> float:
    """The weighted quantile of `values`, (rows,), by the rule of the op `leaf_quantiles`."""
    level = float(np.float32(level))
    if weights is None:
        return float(np.quantile(values.astype(np.float64), level, method="weibull"))
    order = np.argsort(values)
    running = np.cumsum(integer_weights(weights)[order])
    place = np.searchsorted(running, math.ceil(np.float32(running[-1] * level)))
    return float(values[order[min(int(place), len(order) - 1)]]) + 0


def integer_weights(weights: np.ndarray) -> np.ndarray:
    """The weights scaled to positive int64, with a sum that float64 holds exactly."""
    exponent = 52 - len(weights).bit_length() - math.frexp(weights.max())[1]
    return np.ceil(np.ldexp(weights.astype(np.float64), exponent)).astype(np.int64)


def _weighted_sums(
    values: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None = None,
    n_groups: int = 1,
) -> np.ndarray:
    """Each group's sum as float64, accumulated in the finest fixed point that cannot overflow."""
    largest = np.array([max(values.max(), -values.min()), 1 if weights is None else weights.max()])
    exponents = np.frexp(largest)[1]
    scale = math.ldexp(1, 62 - len(values).bit_length() - int(exponents.sum()))
    sums = np.zeros(n_groups, np.int64)
    for first in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        terms = values[rows] * np.float64(scale)
        if weights is not None:
            terms *= weights[rows]
        fixed = np.rint(terms).astype(np.int64)
        if groups is None:
            sums += fixed.sum()
        else:
            np.add.at(sums, groups[rows].astype(np.intp), fixed)
    return sums / scale
