"""How large and how scattered the targets are, with the same bits on every machine."""

import numpy as np

from tritonboost.data.dataset import Dataset
from tritonboost.data.sampling import sample_rows
from tritonboost.objectives.averages import quantile, weighted_mean
from tritonboost_kernels.common.elementary.reference import exp64, log64


def typical_errors(data: Dataset) -> list[float]:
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


def mean_of_positives(data: Dataset) -> float:
    """The least over the targets. It is 1 or more for counts and labels, however rare they are."""
    means = [
        weighted_mean(y[kept], None if data.weights is None else data.weights[kept])
        for y in _amounts(data)
        if (kept := y > 0).any()
    ]
    return min(means, default=1.0)


def share_of_zeros(data: Dataset) -> float:
    """The least over the targets."""
    return min(weighted_mean((y == 0).astype(np.float32), data.weights) for y in _amounts(data))


def gamma_deviance(data: Dataset) -> float:
    """Of the best constant; the least over the targets."""
    rows = sample_rows(data.n_rows, 0)
    weights = None if data.weights is None else data.weights[rows]
    targets = _amounts(data)[:, rows].astype(np.float64)
    return min(-2 * weighted_mean(log64(y / weighted_mean(y, weights)), weights) for y in targets)


def _amounts(data: Dataset) -> np.ndarray:
    return data.targets if data.offsets is None else data.y


def power(base: float, exponent: float) -> float:
    return float(exp64(exponent * log64(np.array([base])))[0])
