"""What a pass over all batches learns of X: the kinds of its columns, and all its labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tritonboost.data.batches.source import BatchSource, Part
from tritonboost.data.breaks import NUMBERS, Breaks
from tritonboost.data.categories import WAS_TEXT, Coded, Label, read_labels
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.data.frames import has_categorical_type
from tritonboost.data.numerals import NotANumberError
from tritonboost.data.parts import Strings, join_tables, judge_strings
from tritonboost.data.table import (
    Table,
    find_columns,
    open_numbers,
    read_column,
    read_training_table,
)
from tritonboost.data.widening import find_largest


class Survey:
    """Reads batch after batch under the same `columns`, and keeps all but their numbers."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.inexact: set[int] = set()  # the columns whose type float32 does not hold
        # Each column's greatest magnitude. None where ranks hide it, or it is seldom needed.
        has_ranks = any(each.unit == NUMBERS for each in (columns.breaks or {}).values())
        self.largest = None if has_ranks else np.zeros(columns.count, np.float32)
        self._labels: dict[int, _Labels] = defaultdict(_Labels)
        self._vectors: list[Table] = []

    def add(self, X: Part) -> None:
        """Check and read the next batch."""
        table = read_training_table(X, self.columns, {})
        self.inexact.update(inexact := open_numbers(X, self.columns, None).list_inexact())
        if inexact and self.largest is not None:
            self.largest = np.maximum(self.largest, find_largest(table.values))
        else:
            self.largest = None
        for column, coded in table.coded.items():
            self._labels[column].add(coded)
        self._vectors.append(replace(table.without_numbers(), coded={}))

    @cached_property
    def labels(self) -> Table:
        """After the last batch: all rows' categorical, text and embedding columns."""
        if not self._vectors:
            return Table(np.zeros((0, 0), np.float32), self.columns)
        table, self._vectors = join_tables(self._vectors, "in some batches"), []
        coded = {column: self._labels.pop(column).join() for column in list(self._labels)}
        return replace(table, coded=coded)


class KindFinder:
    """Finds the columns that the whole table would have. One batch's may be others.

    The first batch is usually right, so the same pass makes a survey under its columns.
    """

    def __init__(self, declared: Mapping[str, Any]) -> None:
        self.declared = declared
        self._first: Columns | None = None
        self._concluded: Columns | None = None
        self.survey: Survey | None = None  # None once a batch has shown it to be wrong
        self._doubtful: set[int] = set()
        self._times: dict[int, Breaks] = {}

    def add(self, X: Part) -> None:
        """Look at the next batch."""
        found = find_columns(X, self.declared)
        if self._first is None:
            self._first, self.survey = found, Survey(found)
        pairs = enumerate(zip(_list_kinds(found), _list_kinds(self._first), strict=True))
        self._doubtful.update(column for column, (own, first) in pairs if own != first)
        self._times = {**(found.breaks or {}), **self._times}
        if self._doubtful or self._times.keys() != (self._first.breaks or {}).keys():
            self.survey = None
        try:
            if self.survey is not None:
                self.survey.add(X)
        except NotANumberError:  # later batches may show that the column holds labels
            self.survey = None

    def conclude(self, source: BatchSource) -> Columns:
        """The columns of all batches together. Where batches disagree, that takes another pass."""
        self._concluded = self._concluded or self._settle(source)
        return self._concluded

    def _settle(self, source: BatchSource) -> Columns:
        first = self._first or find_columns(source.example, self.declared)
        kinds, doubtful = list(_list_kinds(first)), sorted(self._doubtful)
        for column, strings in zip(doubtful, read_strings(source, first, doubtful), strict=True):
            coded, label = strings[1], first.label(column)
            was_text = {
                coded.origin(at) == WAS_TEXT for at, each in enumerate(coded.labels) if each
            }
            if len(was_text) > 1:
                raise TypeError(
                    f"Column {label!r} holds numbers in some batches and text in others. Give it "
                    "one type, or name it in cat_features."
                )
            kinds[column] = judge_strings([strings], label)
        return replace(
            first,
            kinds=None if set(kinds) <= {NUMBER} else tuple(kinds),
            breaks=dict(sorted(self._times.items())) or None,
        )


def read_strings(source: BatchSource, columns: Columns, chosen: Sequence[int]) -> list[Strings]:
    """Read the `chosen` columns of all batches as labels, in one pass."""
    labels, categorical = {column: _Labels() for column in chosen}, set()

    def add(X: Part) -> None:
        for column, own in labels.items():
            own.add(read_labels(given := read_column(X, column), columns.label(column)))
            if has_categorical_type(given):
                categorical.add(column)

    source.map(add, range(source.bounds[-1] if chosen else 0), ends=True)
    return [(column in categorical, own.join()) for column, own in labels.items()]


class _Labels:
    """Joins the batches of a coded column. Unlike `Coded.join`, it keeps each label only once."""

    def __init__(self) -> None:
        self._places: dict[tuple[Label, int], int] = {}  # of each label with its origin
        self._codes = [np.zeros(0, np.int32)]

    def add(self, coded: Coded) -> None:
        coded, places = coded.compact(), self._places
        keys = ((label, coded.origin(at)) for at, label in enumerate(coded.labels))
        own = [places.setdefault(key, len(places)) for key in keys]
        self._codes.append(np.array(own, np.int32)[coded.codes])

    def join(self) -> Coded:
        origins = np.array([origin for _, origin in self._places], np.uint8)
        return Coded(np.concatenate(self._codes), [label for label, _ in self._places], origins)


def _list_kinds(columns: Columns) -> tuple[str, ...]:
    return columns.kinds or (NUMBER,) * columns.count
