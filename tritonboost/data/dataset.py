"""X with its targets, weights and margins, ready to train or to evaluate on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tritonboost.data.labels import encode_labels, find_classes, refuse_other_labels
from tritonboost.data.table import Columns, Table, read_training_table
from tritonboost.data.vectors import read_numbers, read_vector, read_weights

TRAINING_SET = "the training set"


@dataclass(frozen=True)
class Dataset:
    name: str
    table: Table
    targets: np.ndarray  # float32 (targets, rows); for a classifier, one row of places in `classes`
    weights: np.ndarray | None  # float32, positive
    base_margin: np.ndarray | None  # float32 (outputs, rows)
    classes: np.ndarray | None

    @property
    def n_rows(self) -> int:
        return self.targets.shape[1]


def read_dataset(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    base_margin: Any = None,
    *,
    classify: bool,
    name: str = TRAINING_SET,
    columns: Columns | None = None,
    classes: np.ndarray | None = None,
) -> Dataset:
    """`columns` and `classes` are those that the set must match, if they are known already.

    Rows of weight zero are dropped here, so that they leave no trace in the model.
    """
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    table = read_training_table(X, columns, warn_of_constants=name == TRAINING_SET)
    shape = table.values.shape
    targets = (read_vector if classify else read_numbers)(y, f"y of {name}", shape)
    weights = margins = None
    if sample_weight is not None:
        weights = read_weights(sample_weight, f"sample_weight of {name}", shape)
    if base_margin is not None:
        margins = read_numbers(base_margin, f"base_margin of {name}", shape)

    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        table = replace(table, values=table.values[rows])
        targets, weights = targets.take(rows, axis=-1), weights[rows]
        margins = None if margins is None else margins.take(rows, axis=-1)
    if classify:
        if classes is None:
            classes = find_classes(targets)
        else:
            refuse_other_labels(targets, classes, f"y of {name}")
        targets = encode_labels(targets, classes)[None]
    return Dataset(name, table, targets, weights, margins, classes)
