"""How large and how scattered the targets are, with the same bits on every machine."""

import math

import numpy as np

from tritonboost.data.metadata import Metadata, remembered
from tritonboost.data.sampling import sample_rows
from tritonboost.objectives.averages import quantile, weighted_mean
from tritonboost_kernels.common.elementary.reference import exp32, exp64, log64


@remembered
def mean_weight(data: Metadata) -> float:
    """The mean of the rows' weights, or 1 if they have none."""
    return 1.0 if data.weights is None else weighted_mean(data.weights, None)


@remembered
def typical_errors(data: Metadata) -> list[float]:
    """Each target's median distance from its median, or from `base_margin`, among those not 0."""
    rows, sizes = sample_rows(data.n_rows, 0), []
    # Given weights, `quantile` does not interpolate, so the centre is one of the targets.
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    for output, y in enumerate(data.targets[:, rows].astype(np.float64)):
        margins = data.base_margin
        errors = np.abs(
            y - (quantile(y, weights, 0.5) if margins is None else margins[output, rows])
        )
        if (off := errors > 0).any():
            median, upper = (quantile(errors[off], weights[off], level) for level in (0.5, 0.75))
            sizes.append(max(median, upper / 10))  # a quarter of the rows are no outliers
        else:
            sizes.append(1.0)
    return sizes


@remembered
def mean_of_positives(data: Metadata) -> float:
    """The weighted mean of the y above 0, or with several targets the least such mean.

    It is 1 or more for counts and labels, however rare they are.
    """
    means = [
        weighted_mean(y[kept], None if data.weights is None else data.weights[kept])
        for y in _amounts(data)
        if (kept := y > 0).any()
    ]
    return min(means, default=1.0)


@remembered
def median_of_positives(data: Metadata) -> float:
    """The weighted median of the y above 0, or with several targets the least such median."""
    medians = [
        quantile(y[kept], None if data.weights is None else data.weights[kept], 0.5)
        for y in _amounts(data)
        if (kept := y > 0).any()
    ]
    return min(medians, default=1.0)


@remembered
def share_of_zeros(data: Metadata) -> float:
    """The weighted share of rows whose y is 0, or with several targets the least such share."""
    return min(weighted_mean((y == 0).astype(np.float32), data.weights) for y in _amounts(data))


@remembered
def relative_deviance(data: Metadata, power: float) -> float:
    """The mean Tweedie deviance of y / mean(y) from 1, or the least among several targets.

    `power` is above 1 and at most 2. With a `base_margin`, y is first divided by its prediction.
    """
    rows, deviances = sample_rows(data.n_rows, 0), []
    weights = None if data.weights is None else data.weights[rows]
    for output, y in enumerate(data.targets[:, rows].astype(np.float64)):
        if data.base_margin is not None:
            y = y * exp32(-data.base_margin[output, rows])
        if not y.any():  # positive y are so rare that the sample has none
            deviances.append(math.inf)
            continue
        logs = log64(y / weighted_mean(y, weights))
        if power == 2:
            deviances.append(-2 * weighted_mean(logs, weights))
        else:
            moment = weighted_mean(np.where(y > 0, exp64((2 - power) * logs), 0), weights)
            deviances.append(2 * (1 - moment) / ((power - 1) * (2 - power)))
    return min(deviances)


def _amounts(data: Metadata) -> np.ndarray:
    return data.targets if data.offsets is None else data.y


def power(base: float, exponent: float) -> float:
    """`base ** exponent` for a positive base, with the same bits on every machine."""
    return float(exp64(exponent * log64(np.array([base])))[0])
