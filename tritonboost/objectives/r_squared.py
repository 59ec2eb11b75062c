"""R squared, the share of the targets' variance that is explained, as scikit-learn defines it."""

import math
from collections.abc import Sequence

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.averages import weighted_mean
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.sizes import mean_weight
from tritonboost.objectives.task import Task
from tritonboost_kernels.common.exact_sum.reference import read_sum
from tritonboost_kernels.records import Array


class RSquared(Metric):
    """The mean over the outputs, each of which has its own sum of squared errors."""

    name, maximize = "r2", True

    def __init__(self, task: Task, data: Metadata, backend: Backend) -> None:
        self.n_sums, self.backend, self._link = task.n_outputs, backend, task.objective.link
        self._no_setting = backend.zeros((1,), np.float32)
        self._totals = total_squares(data, task.n_outputs)

    def add_to(self, rows: Rows, sums: Array) -> None:
        """Sum each output's squared errors."""
        for output in range(self.n_sums):
            target = min(output, len(rows.targets) - 1)  # several quantiles share one
            self.backend.ops.sum_losses(
                "rmse", self._link, self._no_setting, rows.margins[output : output + 1],
                rows.targets[target : target + 1], rows.weights, sums[output],
            )  # fmt: skip

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        """R squared from the sums of `add_to`."""
        return explained_share([read_sum(each) for each in sums], self._totals)


def total_squares(data: Metadata, n_outputs: int) -> list[float]:
    """For each output, the weighted sum of its target's squared distances from their mean."""
    totals = []
    for y in data.y:
        y = y.astype(np.float64) - y.min()  # so that the mean keeps its digits, far from zero too
        variance = weighted_mean((y - weighted_mean(y, data.weights)) ** 2, data.weights)
        totals.append(variance * mean_weight(data) * data.n_rows)
    return totals * (n_outputs // len(totals))


def explained_share(errors: Sequence[float], totals: Sequence[float]) -> float:
    """The mean R squared, from sums of squares. A constant target scores 1 if it is met, else 0."""
    pairs = zip(errors, totals, strict=True)
    shares = [1 - error / total if total else float(error == 0) for error, total in pairs]
    return math.fsum(shares) / len(shares)
