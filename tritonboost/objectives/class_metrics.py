"""F1 and balanced accuracy: scores of the predicted classes, as scikit-learn defines them."""

import math

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.task import Task
from tritonboost_kernels.common.exact_sum.reference import read_sum
from tritonboost_kernels.records import Array

CLASS_METRICS = ("f1", "f1_macro", "f1_micro", "f1_weighted", "balanced_accuracy")


class ClassScore(Metric):
    """A score from each class's true positives, and its weight among true and predicted labels.

    With targets of 0, the "error" of `sum_losses` is the weight of the rows whose value exceeds a
    threshold. The values here are the predicted classes' numbers, so two neighbouring thresholds
    enclose one class. The sums are exact, and so are their differences.
    """

    maximize = True

    def __init__(self, name: str, task: Task, data: Metadata, backend: Backend) -> None:
        labels = data.targets[0]
        if task.objective.link != "softmax" and (
            task.n_outputs > 1 or not np.isin(labels, (0, 1)).all()
        ):
            raise ValueError(f"{name} needs one column of classes as y of {data.name}.")
        n_classes = max(task.n_outputs, 2)
        self.name, self.n_sums, self.backend = name, 3 * n_classes, backend
        self._positive = task.positive if n_classes == 2 else None
        weights = np.ones(data.n_rows, np.float32) if data.weights is None else data.weights
        self._support = np.array([math.fsum(weights[labels == k]) for k in range(n_classes)])
        self._class_weights = [backend.upload(weights * (labels == k)) for k in range(n_classes)]
        self._thresholds = [backend.upload(np.full(1, k - 0.5, "f")) for k in range(n_classes + 1)]
        self._raw = backend.zeros((data.n_rows, task.n_outputs), np.float64)
        self._classes = backend.zeros((data.n_rows, 1), np.int64)
        self._predicted = backend.zeros((1, data.n_rows), np.float32)
        self._zeros = backend.zeros((1, data.n_rows), np.float32)

    def add_to(self, rows: Rows, sums: Array) -> None:
        """For each class k, the weight of the rows that are predicted as k or a later class.

        Then the same among the rows of class k, and of those that are predicted as a later one.
        """
        ops = self.backend.ops
        self._raw[:] = rows.margins.T
        ops.apply_link("class", self._raw, self._classes)
        self._predicted[:] = self._classes.T
        for k, own in enumerate(self._class_weights):
            below, above = self._thresholds[k : k + 2]
            counts = (below, rows.weights), (below, own), (above, own)
            for place, (threshold, weights) in enumerate(counts, 3 * k):
                ops.sum_losses(
                    "error", "identity", threshold, self._predicted, self._zeros, weights,
                    sums[place],
                )  # fmt: skip

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        """Classes that are neither true nor predicted in any row are left out of the averages."""
        predicted = np.array([read_sum(each) for each in -np.diff(sums[::3], axis=0, append=0)])
        hits = np.array([read_sum(each) for each in sums[1::3] - sums[2::3]])
        support = self._support
        if self.name == "balanced_accuracy":
            return _mean(hits[support > 0] / support[support > 0])
        if self.name == "f1_micro":
            return math.fsum(hits) / math.fsum(support)
        occurs = support + predicted > 0
        f1 = np.divide(2 * hits, support + predicted, np.zeros(len(hits)), where=occurs)
        if self.name == "f1_weighted":
            return math.fsum(f1 * support) / math.fsum(support)
        if self.name == "f1" and self._positive is not None:
            return float(f1[self._positive])
        return _mean(f1[occurs])


def _mean(values: np.ndarray) -> float:
    return math.fsum(values) / len(values)
