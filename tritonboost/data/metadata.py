"""What a set holds besides its features: targets, weights, base margins and queries."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.threads import map_blocks
from tritonboost.data.labels import (
    encode_labels,
    find_classes,
    read_indicators,
    refuse_other_labels,
)
from tritonboost.data.queries import Grouping, QueryReader
from tritonboost.data.raw import RawSet
from tritonboost.data.vectors import (
    as_labels,
    as_numbers,
    read_numbers,
    read_targets,
    read_weights,
    refuse_rows,
)
from tritonboost_kernels.records import Array

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])


def remembered(function: _Function) -> _Function:
    """Make a function of a `Metadata`, and of hashable arguments after it, keep its results."""

    @wraps(function)
    def recall(data: "Metadata", *arguments: Hashable) -> Any:
        key = function.__module__, function.__qualname__, *arguments
        return data.remember(key, lambda: function(data, *arguments))

    return cast(_Function, recall)


@dataclass(frozen=True, eq=False)
class Metadata:
    """The checked targets and weights of a set's rows, on the host. Never write to its arrays."""

    name: str  # for messages
    # float32 (targets, rows). A classifier's are places in `classes`, with a row for each label.
    targets: np.ndarray
    weights: np.ndarray | None  # float32, positive; in ranking, times the query's weight
    base_margin: np.ndarray | None  # float32 (outputs, rows)
    classes: np.ndarray | None
    grouping: Grouping | None = None
    # The numeric targets and margins with all the digits that they were given. See `centring`.
    given: tuple[np.ndarray, np.ndarray | None] | None = None
    offsets: np.ndarray | None = None  # float64 (targets, 1 or rows), taken out of the margins
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def y(self) -> np.ndarray:
        """The targets as they were given, even if `targets` are centred."""
        return self.targets if self.given is None else self.given[0]

    @property
    def n_rows(self) -> int:
        """How many rows the set has. Those of weight zero are gone."""
        return self.targets.shape[1]

    @property
    def is_multilabel(self) -> bool:
        """Whether y has a column for each of several labels. The classes are then 0 and 1."""
        return self.classes is not None and len(self.targets) > 1

    @property
    def ranked(self) -> Grouping:
        """The grouping of a set that is known to have one."""
        assert self.grouping is not None
        return self.grouping

    @cached_property
    def target_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each target: float32 (targets,) each."""

        def find_ends(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            return self.targets[:, rows].min(axis=1), self.targets[:, rows].max(axis=1)

        least, greatest = zip(*map_blocks(find_ends, self.n_rows), strict=True)
        return np.min(least, axis=0), np.max(greatest, axis=0)

    def take(self, rows: np.ndarray) -> "Metadata":
        """The metadata of some rows. It must have no queries, and not be centred yet."""
        given = self.given and (_take(self.given[0], rows), _take(self.given[1], rows))
        return replace(
            self, targets=_take(self.targets, rows), weights=_take(self.weights, rows),
            base_margin=_take(self.base_margin, rows), given=given,
        )  # fmt: skip

    def remember(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """The result of `compute`, which may depend only on these rows and on `key`.

        A pass over the rows then serves every later fit on the same `Dataset`.
        """
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def on(self, backend: Backend) -> tuple[Array, Array | None]:
        """The targets and the weights on a device, to which they are copied only once."""
        return self.remember(
            backend.name, lambda: (backend.upload(self.targets), backend.upload_all(self.weights))
        )


class MetadataReader:
    """Checks all of a `RawSet` but X. Whether y holds classes or numbers is decided later."""

    def __init__(self, raw: RawSet, name: str, table_shape: tuple[int, ...]) -> None:
        self._y = self._weights = self._margins = self._queries = None
        if raw.y is not None:
            self._y = read_targets(raw.y, f"y of {name}", table_shape)
        elif raw.queries is not None and raw.queries.pairs is not None:
            self._y = np.zeros(table_shape[0])
        if raw.sample_weight is not None:
            self._weights = read_weights(raw.sample_weight, f"sample_weight of {name}", table_shape)
        if raw.base_margin is not None:
            self._margins = read_numbers(raw.base_margin, f"base_margin of {name}", table_shape)
        if raw.queries is not None:
            self._queries = QueryReader(raw.queries, name, table_shape)
            self._weights = _multiply_weights(self._weights, self._queries.row_weights, name)
        self._table_shape = table_shape

    @property
    def query_numbers(self) -> np.ndarray | None:
        """Each row's query, if the set has queries."""
        return None if self._queries is None else self._queries.query_numbers

    def find_counted(self, rows: np.ndarray | None) -> np.ndarray | None:
        """Those of the rising `rows` whose weight is not zero. None stands for all rows."""
        if self._weights is None:
            return rows
        if rows is None:
            return None if self._weights.all() else np.flatnonzero(self._weights)
        return rows[self._weights[rows] > 0]

    def take_weights(self, rows: np.ndarray | None) -> np.ndarray | None:
        """float32 weights of these rows or of all, or None if there are no weights."""
        return _take(self._weights, rows)

    def read(
        self, rows: np.ndarray | None, name: str, classify: bool, classes: np.ndarray | None
    ) -> Metadata:
        """The metadata of some counted rows, or of all. No other row leaves a trace in it.

        With `classify`, y holds labels. They must be among `classes`, if those are given.
        """
        if self._y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        y, margins = self._y, _take(self._margins, rows)
        if not classify:
            targets = _take(as_numbers(y, f"y of {name}", self._table_shape), rows)
        elif y.ndim == 2 and y.shape[1] > 1:
            y = y if rows is None else y[rows]
            targets, classes = read_indicators(y, classes, f"y of {name}")
        else:
            targets = _take(as_labels(y, f"y of {name}", self._table_shape), rows)
            if classes is None:
                classes = find_classes(targets)
            else:
                refuse_other_labels(targets, classes, f"y of {name}")
            targets = encode_labels(targets, classes)[None]
        if self._queries is not None and len(targets) > 1:
            raise ValueError(f"y of {name} must have one column to rank by, not {len(targets)}.")
        grouping = None if self._queries is None else self._queries.group(rows)
        given = None if classify else (targets, margins)
        targets = targets.astype(np.float32, copy=False)
        margins = None if margins is None else margins.astype(np.float32, copy=False)
        return Metadata(name, targets, self.take_weights(rows), margins, classes, grouping, given)


def _take(array: Any, rows: np.ndarray | None) -> Any:
    return array if array is None or rows is None else array.take(rows, axis=-1)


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
