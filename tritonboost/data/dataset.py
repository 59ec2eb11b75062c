"""X with its targets, weights and margins, ready to train or to evaluate on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tritonboost.data.columns import Columns
from tritonboost.data.labels import encode_labels, find_classes, refuse_other_labels
from tritonboost.data.queries import Grouping, QueryReader, RawQueries
from tritonboost.data.table import Table, read_training_table
from tritonboost.data.vectors import read_numbers, read_vector, read_weights, refuse_rows
from tritonboost.data.widening import widen

TRAINING_SET = "the training set"


@dataclass(frozen=True)
class RawSet:
    """The user's arguments for one set, unchecked."""

    X: Any
    y: Any
    sample_weight: Any = None
    base_margin: Any = None
    queries: RawQueries | None = None


@dataclass(frozen=True)
class Dataset:
    name: str
    table: Table
    targets: np.ndarray  # float32 (targets, rows); for a classifier, one row of places in `classes`
    weights: np.ndarray | None  # float32, positive; in ranking, times the query's weight
    base_margin: np.ndarray | None  # float32 (outputs, rows)
    classes: np.ndarray | None
    grouping: Grouping | None = None
    # With workers, the above is of all their rows, but `table` lacks the numeric values.
    shard: "Shard | None" = None
    # The numeric targets and margins with all the digits that they were given. See `centring`.
    given: tuple[np.ndarray, np.ndarray | None] | None = None
    offsets: np.ndarray | None = None  # float64 (targets, 1 or rows), taken out of the margins

    @property
    def y(self) -> np.ndarray:
        """The targets as they were given, even if `targets` are centred."""
        return self.targets if self.given is None else self.given[0]

    @property
    def own(self) -> "Dataset":
        """This worker's rows."""
        return self if self.shard is None else self.shard.data

    @property
    def own_rows(self) -> slice:
        return slice(0, self.n_rows) if self.shard is None else self.shard.rows

    @property
    def is_idle(self) -> bool:
        return self.shard is not None and self.shard.is_empty

    def with_own(self, **changes: Any) -> "Dataset":
        own = replace(self.own, **changes)
        return own if self.shard is None else replace(self, shard=self.shard._replace(data=own))

    @property
    def n_rows(self) -> int:
        return self.targets.shape[1]

    @property
    def ranked(self) -> Grouping:
        """The grouping of a set that is known to have one."""
        assert self.grouping is not None
        return self.grouping


class Shard(NamedTuple):
    data: Dataset
    rows: slice
    is_empty: bool  # if so it has one row all the same, which never counts, so no array is empty


def read_dataset(
    raw: RawSet,
    *,
    classify: bool,
    name: str = TRAINING_SET,
    columns: Columns | None = None,
    classes: np.ndarray | None = None,
    declaring: Mapping[str, Any] | None = None,
) -> Dataset:
    """`columns` and `classes` are those that the set must match, if they are known already.

    Rows of weight zero are dropped here, so that they leave no trace in the model.
    """
    table = read_training_table(raw.X, columns, declaring or {})
    data, kept = complete_dataset(raw, table, classify, name, classes)
    if name != TRAINING_SET:
        return data
    return replace(data, table=widen(data.table, raw.X, kept))


def complete_dataset(
    raw: RawSet, table: Table, classify: bool, name: str, classes: np.ndarray | None
) -> tuple[Dataset, np.ndarray | None]:
    """And the rows that were kept, unless all were."""
    if raw.y is None and (raw.queries is None or raw.queries.pairs is None):
        raise ValueError("fit requires y to be passed, but the target y is None.")
    shape = table.values.shape
    y = np.zeros(shape[0]) if raw.y is None else raw.y
    targets = (read_vector if classify else read_numbers)(y, f"y of {name}", shape)
    weights = margins = rows = None
    if raw.sample_weight is not None:
        weights = read_weights(raw.sample_weight, f"sample_weight of {name}", shape)
    if raw.base_margin is not None:
        margins = read_numbers(raw.base_margin, f"base_margin of {name}", shape)
    queries = None if raw.queries is None else QueryReader(raw.queries, name, shape)
    if queries is not None:
        if len(targets) > 1:
            raise ValueError(f"y of {name} must have one column to rank by, not {len(targets)}.")
        weights = _multiply_weights(weights, queries.row_weights, name)

    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        table = table.take(rows)
        targets, weights = targets.take(rows, axis=-1), weights[rows]
        margins = None if margins is None else margins.take(rows, axis=-1)
    if classify:
        if classes is None:
            classes = find_classes(targets)
        else:
            refuse_other_labels(targets, classes, f"y of {name}")
        targets = encode_labels(targets, classes)[None]
    grouping = None if queries is None else queries.group(rows)
    given = None if classify else (targets, margins)
    targets = targets.astype(np.float32, copy=False)
    margins = None if margins is None else margins.astype(np.float32, copy=False)
    return Dataset(name, table, targets, weights, margins, classes, grouping, given=given), rows


def _multiply_weights(
    of_rows: np.ndarray | None, of_queries: np.ndarray | None, name: str
) -> np.ndarray | None:
    if of_rows is None or of_queries is None:
        return of_queries if of_rows is None else of_rows
    with np.errstate(over="ignore"):
        weights = of_rows * of_queries
    refuse_rows(np.isinf(weights), f"sample_weight times group_weight of {name} overflows float32")
    if not weights.any():
        raise ValueError(f"Every row of {name} has a sample_weight or a group_weight of zero.")
    return weights
