"""X, y and weights together, ready to train on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tritonboost.data.table import Table, read_training_table
from tritonboost.data.targets import encode_labels, read_vector, read_weights, to_float32


@dataclass(frozen=True)
class TrainingSet:
    table: Table
    targets: np.ndarray  # float32; for a classifier, places in `classes`
    weights: np.ndarray | None  # float32, positive
    classes: np.ndarray | None


def read_training_set(X: Any, y: Any, sample_weight: Any, *, classify: bool) -> TrainingSet:
    """Rows of weight zero are dropped here, so that they leave no trace in the model."""
    table = read_training_table(X)
    targets = read_vector(y, "y", table.values.shape)
    if not classify:
        targets = to_float32(targets, "y")
    weights = None if sample_weight is None else read_weights(sample_weight, table.values.shape)
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        table = replace(table, values=table.values[rows])
        targets, weights = targets[rows], weights[rows]
    classes = None
    if classify:
        classes, targets = encode_labels(targets)
    return TrainingSet(table, targets, weights, classes)
