"""A set of rows, read and checked once, and what a fit takes from it."""

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from tritonboost.data.batches.predicting import open_source
from tritonboost.data.batches.rows import Batches
from tritonboost.data.batches.values import StreamedValues, read_streamed_table
from tritonboost.data.batches.widening import widen_streamed
from tritonboost.data.binning import Binning
from tritonboost.data.columns import Columns
from tritonboost.data.metadata import Metadata, MetadataReader
from tritonboost.data.raw import TRAINING_SET, RawSet
from tritonboost.data.shard import Shard
from tritonboost.data.sparse import take_values
from tritonboost.data.stored import StoredTable, TableView
from tritonboost.data.table import ConvertedSource, Source, Table, read_training_table
from tritonboost.data.widening import widen
from tritonboost_kernels.records import Array

_MOST_KEPT_CELLS = 1 << 22


class RowSet(NamedTuple):
    """The training rows of a fit, or one of its evaluation sets."""

    table: StoredTable
    metadata: Metadata


@dataclass(frozen=True)
class Reading:
    """How a set is to be read."""

    name: str = TRAINING_SET  # for messages
    columns: Columns | None = None  # that X must match. Otherwise they are found from X
    declared: Mapping[str, Any] = field(default_factory=dict)  # `cat_features` and its kin
    binning: Binning = field(default_factory=Binning)
    # Whether columns that float32 would damage become their ranks. An evaluation set only takes
    # the ranks of training's `columns`.
    widens: bool = True


class CheckedSet(NamedTuple):
    """A set's arguments after their checks, with all of the caller's rows still in them."""

    values: Array  # float32 (held rows, columns)
    labels: Table  # the columns of other kinds, of all rows
    metadata: MetadataReader
    shard: Shard


def read_table(X: Any, columns: Columns | None, reading: Reading, **options: Any) -> Table:
    """Check X and convert it, or if it comes in batches, all but its numbers.

    The `options` are those of `read_training_table`.
    """
    if isinstance(X, Batches):
        return read_streamed_table(X, columns, reading.declared)
    return read_training_table(X, columns, reading.declared, **options)


def check_set(raw: RawSet, reading: Reading) -> CheckedSet:
    """Convert X and check all arguments, for a process that holds all of the rows."""
    table = read_table(raw.X, reading.columns, reading, keeps_sparse=True)
    metadata = MetadataReader(raw, reading.name, table.values.shape)
    return CheckedSet(table.values, table.without_numbers(), metadata, Shard(len(table.values)))


class StoredSet:
    """A set that fits can take again and again, whole or in part. `Dataset` is its public form.

    Rows of weight zero are dropped here, so that they leave no trace in a model.
    """

    def __init__(self, raw: RawSet, reading: Reading, checked: CheckedSet) -> None:
        values, labels, self._metadata, self._given_shard = checked
        self.raw, self.reading = raw, reading
        self._is_view = False
        self._converted: ConvertedSource | None = None
        self._selections: dict[Hashable, RowSet] = {}
        # Which of the caller's rows the table has, and which of those are held. None for all.
        self._stored = kept = self._find_counted(reading.name)
        shard, held = checked.shard, None
        if kept is not None:
            shard, held, labels = shard.narrow(kept), shard.find(kept), labels.take(kept)
            values = take_values(values, held)
        is_streamed = isinstance(values, StreamedValues)
        if is_streamed and reading.widens:
            values = widen_streamed(values, shard, reading.binning.seed)
            labels = replace(labels, columns=values.columns)
        if shard.is_empty:
            values = np.zeros((1, labels.columns.count), np.float32)
        if reading.widens and not is_streamed:
            columns = widen(Table(values, labels.columns), raw.X, held, shard)
            labels = replace(labels, columns=columns)
        weights = self._metadata.take_weights(kept)
        self.table = StoredTable(values, labels, shard, weights, reading.binning)

    def view(self, rows: np.ndarray) -> Self:
        """The set of just these of the caller's rows. It shares the table."""
        view = copy(self)
        view.raw, view._is_view, view._selections = replace(self.raw, rows=rows), True, {}
        view._converted = None
        return view

    def open(self, columns: Columns) -> Source:
        """The caller's rows, for a model of these columns to predict for.

        A small view keeps them converted, since a search scores hundreds of models on it.
        """
        rows, table = self.raw.rows, self.table
        is_plain = columns == table.columns and not columns.breaks
        if rows is None or not (is_plain and 0 < len(rows) * columns.count <= _MOST_KEPT_CELLS):
            return open_source(self.raw.take(self.raw.X), columns)
        if self._converted is None:
            has_all_rows = self._stored is None and table.shard.n_rows == len(table.values)
            if has_all_rows and isinstance(table.values, np.ndarray):
                own = table.held.take(rows)
                coded = {column: each.compact() for column, each in own.coded.items()}
                self._converted = ConvertedSource(replace(own, coded=coded))
            elif (source := open_source(self.raw.take(self.raw.X), columns)).tensor is None:
                self._converted = ConvertedSource(source.read(slice(0, source.shape[0])))
            else:
                return source
        return self._converted

    def select(self, name: str, classify: bool, classes: np.ndarray | None = None) -> RowSet:
        """The rows as a fit needs them: y as numbers or, with `classify`, as places in classes.

        The labels must be among `classes`, if those are given.
        """
        key = name, classify, None if classes is None else (classes.dtype, *classes.tolist())
        if key not in self._selections:
            rows = self._find_counted(name) if self._is_view else self._stored
            table, metadata = self.table, self._metadata.read(rows, name, classify, classes)
            if rows is not None and self._is_view:
                places = rows if self._stored is None else np.searchsorted(self._stored, rows)
                table = TableView(table, places)
            self._selections[key] = RowSet(table, metadata)
        return self._selections[key]

    def list_queries(self) -> np.ndarray | None:
        """The number of the query of each of the caller's rows, if the set has queries."""
        return self.raw.take(self._metadata.query_numbers)

    def number_rows(self, is_chosen: np.ndarray) -> np.ndarray:
        """The caller's row numbers for a boolean mask over the rows of `select`'s result."""
        rows = self._find_counted(self.reading.name)
        return self._given_shard.find(
            np.flatnonzero(is_chosen) if rows is None else rows[is_chosen]
        )

    def _find_counted(self, name: str) -> np.ndarray | None:
        rows = self.raw.rows
        rows = None if rows is None else self._given_shard.number(np.sort(rows))
        counted = self._metadata.find_counted(rows)
        if counted is not None and not len(counted):
            raise ValueError(
                f"{name.capitalize()} has no rows, or none whose weight is above zero."
            )
        return counted


def read_rows(raw: RawSet, reading: Reading, classify: bool) -> RowSet:
    """Read a set for one use, in a process that holds all of its rows."""
    return StoredSet(raw, reading, check_set(raw, reading)).select(reading.name, classify)
