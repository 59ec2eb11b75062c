"""`Batches`, which stands in for an X that is not held, and the first pass, which makes one."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from itertools import accumulate
from typing import Any, NoReturn, Self

import numpy as np

from tritonboost.data.batches.source import (
    NAME,
    Batch,
    BatchSource,
    Part,
    Result,
    RowNumbers,
    index_part,
    split_rows,
)
from tritonboost.data.batches.survey import KindFinder, Survey
from tritonboost.data.columns import Columns, read_declared
from tritonboost.data.factorising import factorise
from tritonboost.data.parts import Vectors, describe_form, join_parts
from tritonboost.data.raw import RawSet, Streamed
from tritonboost.data.table import find_columns
from tritonboost_kernels.records import MAX_ROWS


class Sample:
    """A copy of some rows as the batches gave them, so that reading them takes no pass."""

    def __init__(self) -> None:
        self.fill(np.arange(0), [])

    def fill(self, rows: np.ndarray, parts: list[Part]) -> None:
        """Hold just these rising `rows`, which are those of the `parts` in turn."""
        self._held = rows, parts, [0, *accumulate(map(len, parts))]

    def find(self, rows: RowNumbers) -> list[Part] | None:
        """The parts that make up the rising `rows`, or None if any row is not held."""
        held, parts, bounds = self._held
        if len(rows) > len(held):
            return None
        places = np.searchsorted(held, rows := _as_array(rows))
        if not np.array_equal(held.take(places, mode="clip"), rows):
            return None
        return [index_part(parts[index], own) for index, own in split_rows(places, bounds)]


class Batches(Streamed):
    """The X of a source of batches, or some of its rows. Selecting rows reads nothing."""

    def __init__(self, source: BatchSource, finder: KindFinder) -> None:
        """The `finder` has seen the `source`'s first pass."""
        self.source, self._finder, self._sample = source, finder, Sample()
        self.rows: RowNumbers = range(source.bounds[-1])
        self._surveys = [] if finder.survey is None else [finder.survey]

    @property
    def example(self) -> Any:
        return self.source.example

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.rows), self.example.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        selected, own = copy(self), self.rows
        if isinstance(rows, slice):
            selected.rows = own[rows] if rows.step is None else _as_array(own[rows])
        elif isinstance(own, range):
            selected.rows = rows + own.start if own.start else rows
        else:
            selected.rows = own[rows]
        return selected

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "This needs all of X at once, which a table of batches never holds. Give it one batch, "
            "or the whole table."
        )

    @property
    def is_in_order(self) -> bool:
        """Whether the rows rise, as they must for `map`."""
        return isinstance(self.rows, range) or bool((self.rows[:-1] < self.rows[1:]).all())

    def map(self, use: Callable[[Part], Result], rows: slice = slice(None)) -> list[Result]:
        """Call `use` with each batch's share of a range of the rows. It must copy what it keeps.

        Ranges that follow one another take one pass in all.
        """
        if (parts := self._sample.find(chosen := self.rows[rows])) is not None:
            return list(map(use, parts))
        return self.source.map(use, chosen, ends=rows.stop is None or rows.stop >= len(self))

    def with_sample(self, rows: np.ndarray) -> Self:
        """The same rows, with a copy of these rising ones. All its selections share that."""
        sampled = copy(self)
        sampled._sample = Sample()
        sampled.resample(rows)
        return sampled

    def resample(self, rows: np.ndarray) -> None:
        """Keep a copy of these rising rows in place of the earlier ones."""
        chosen = self[rows]
        self._sample.fill(_as_array(chosen.rows), chosen.map(lambda part: part))

    def find_columns(self, declared: Mapping[str, Any]) -> Columns:
        """The names and kinds of the columns. `declared` holds `cat_features` and its kin."""
        finder, plain = self._finder, find_columns(self.example, {})
        if read_declared(declared, plain) != read_declared(finder.declared, plain):
            finder = KindFinder(declared)
            self.source.map(finder.add, range(self.source.bounds[-1]), ends=True)
            self._surveys += [] if finder.survey is None else [finder.survey]
        return finder.conclude(self.source)

    def survey(self, columns: Columns) -> Survey:
        """All of the source's rows under these columns. That takes a pass only once."""
        for survey in self._surveys:
            if survey.columns == columns:
                return survey
        survey = Survey(columns)
        self.source.map(survey.add, range(self.source.bounds[-1]), ends=True)
        self._surveys.append(survey)
        return survey


def read_batches(make_batches: Callable[[], Any], declared: Mapping[str, Any]) -> RawSet:
    """The first pass: a set with all targets, weights and queries, whose X is a `Batches`."""
    source, finder = BatchSource(make_batches), KindFinder(declared)
    parts: list[Vectors] = []
    first_rows = []

    def add(batch: Batch) -> None:
        if source.bounds[-1] + len(batch.X) > MAX_ROWS:
            raise ValueError(f"The batches have more than {MAX_ROWS:,} rows, which is the limit.")
        for key, form in describe_form(batch.vectors).items():
            if parts and form != describe_form(parts[0])[key]:
                raise ValueError(f"Every batch must give {key} in the same form, or none.")
        finder.add(batch.X)
        parts.append({key: _own_copy(each) for key, each in batch.vectors.items()})
        first_rows.append(source.bounds[-1])

    source.read_first(add)
    X = Batches(source, finder)
    return replace(join_parts(parts, first_rows, NAME, "batch"), X=X) if parts else RawSet(X, None)


def _own_copy(vector: np.ndarray | None) -> np.ndarray | None:
    if vector is None or vector.dtype != object:
        return copy(vector)
    distinct, codes = factorise(vector.ravel(), "of labels")  # so that rows share their strings
    return distinct[codes].reshape(vector.shape)


def _as_array(rows: RowNumbers) -> np.ndarray:
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
