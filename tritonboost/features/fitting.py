"""The derived columns of a training set, and tables in which they replace the columns they read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.categories import Label
from tritonboost.data.columns import CATEGORY, EMBEDDING, TEXT, Columns
from tritonboost.data.dataset import Dataset
from tritonboost.data.table import ExpandedTable, Table, row_blocks
from tritonboost.features.counting import KeyCounter
from tritonboost.features.derived import (
    Derived,
    Features,
    Flag,
    Key,
    Output,
    Part,
    Predictor,
    Statistic,
    Word,
)
from tritonboost.features.embeddings import MOST_VECTORS, Discriminant, Neighbours
from tritonboost.features.history import arrange_past, highest_level
from tritonboost.features.text import TokenCounts, choose_tokens, find_tokens
from tritonboost.features.transform import Transformer, encode_categories
from tritonboost.parameters import Parameters
from tritonboost_kernels.categorical import records
from tritonboost_kernels.records import Array

Meaning = int | Derived | None  # of a table's column: one of the user's, derived, or kept free


class FittedFeatures:
    def __init__(
        self, data: Dataset, earlier: Features, parameters: Parameters, backend: Backend
    ) -> None:
        self._table, self._backend = data.table, backend
        self._own_table, self._own_rows = data.own.table, data.own_rows
        self._past = arrange_past(data, parameters.random_state, backend)
        self._ordered: dict[Derived, Array] = {}  # the training rows' values, from their past
        self._statistics: dict[Key, list[Derived]] = {}
        self.codes: dict[int, dict[Label, int]] = {}
        self.counted: list[int] = []  # the categorical columns that are not one-hot
        self.basic: list[Derived] = []  # all that read a single column
        for column in data.table.columns.of_kind(CATEGORY):
            self._add_category(column, earlier, parameters.one_hot_max_size)
        self.counter = KeyCounter(
            data, self._past, self.codes, encode_categories(data.table, self.codes), backend
        )
        for column in self.counted:
            self.basic += self.statistics((Part(records.CATEGORY, column),))
        for column in data.table.columns.of_kind(TEXT):
            self.basic += self._fit_text(column)
        for column in data.table.columns.of_kind(EMBEDDING):
            self.basic += self._fit_embedding(column)

    def statistics(self, key: Key) -> list[Derived]:
        if key not in self._statistics:
            counter, backend = self.counter, self._backend
            tested = [part.column for part in key if part.kind == records.AT_LEAST]
            values = backend.upload(
                self._own_table.values[:, tested] if tested else np.zeros((1, 1), "f")
            )
            counted = counter.count(
                key, values, lambda part: part._replace(column=tested.index(part.column))
            )
            levels = backend.zeros((len(counter.recipes), counter.n_own_rows), np.uint8)
            counter.write(counted, levels.T)
            table = counter.tabulate(counted)
            self._statistics[key] = [Statistic(table, recipe) for recipe in counter.recipes]
            self._ordered.update(zip(self._statistics[key], levels, strict=True))
        return self._statistics[key]

    def expand(self, table: Table, meanings: Sequence[Meaning]) -> ExpandedTable:
        """`meanings` must be as `arrange` leaves them.

        The training table gets ordered values wherever its own rows were learned from.
        """
        backend, n_rows = self._backend, len(table.values)
        ordered = self._ordered if table is self._own_table else {}
        numbers = [each for each in meanings if isinstance(each, int)]
        outputs = [each for each in meanings if isinstance(each, Output)]
        values = table.values[:, numbers]
        if outputs:
            values = np.hstack([to_host(values), *self._predict(table, outputs, ordered)])

        stepped = meanings[values.shape[1] :]
        levels, looked_up = backend.zeros((len(stepped), n_rows), np.uint8), {}
        for index, each in enumerate(stepped):
            if each in ordered:
                levels[index] = ordered[each]
            elif isinstance(each, Derived):
                looked_up[each] = index
        transformer = Transformer(Features(codes=self.codes), looked_up, 0)
        tables = transformer.tables_on(backend)
        for rows in row_blocks(n_rows, table.columns.count + len(looked_up)) if looked_up else ():
            transformer.fill(
                table.take(rows),
                backend.upload(table.values[rows]),
                levels.T[rows],
                tables,
                backend,
            )
        any_statistic = self.counter.highest.max()
        highest = np.array([_highest_level(each, any_statistic) for each in stepped])
        return ExpandedTable(values, Columns(len(meanings), None), levels=levels, highest=highest)

    def inputs(self, table: Table, transformer: Transformer) -> Iterator[tuple[int, Array]]:
        """Blocks for an earlier model's trees, with the ordered values that they grew on."""
        backend, ordered = self._backend, self._ordered if table is self._own_table else {}
        known = {
            place: ordered[each] for each, place in transformer.places.items() if each in ordered
        }
        tables = transformer.tables_on(backend)
        for rows in row_blocks(len(table.values), transformer.width, cells=1 << 26):
            block = transformer.inputs(table.take(rows), tables, backend)
            for place, values in known.items():
                block[:, place] = backend.upload(values[rows])
            yield rows.start, block

    def _predict(
        self, table: Table, outputs: list[Output], ordered: dict[Derived, Array]
    ) -> Iterator[np.ndarray]:
        sources = {each.source for each in outputs if each not in ordered}
        applied = {source: source.apply(table, self._backend) for source in sources}
        for each in outputs:
            yield (ordered[each] if each in ordered else applied[each.source][:, each.index])[
                :, None
            ]

    def _add_category(self, column: int, earlier: Features, most_one_hot: int) -> None:
        """Codes follow the labels' order, so no frame's own order of categories leaves a trace."""
        present = set(self._table.coded[column].compact().labels)
        codes = self.codes[column] = dict(earlier.codes.get(column, {}))
        unknown = present - {None, *codes}
        new = [
            *([None] if None in present and None not in codes else []),
            *sorted(map(str, unknown)),
        ]
        codes.update(zip(new, range(len(codes), len(codes) + len(new)), strict=True))
        if len(present) > most_one_hot:
            self.counted.append(column)
        else:
            self.basic += [Flag(column, code) for code in sorted(codes[each] for each in present)]

    def _fit_text(self, column: int) -> list[Derived]:
        past, texts = self._past, self._table.coded[column]
        words, flagged = choose_tokens(texts)
        if not words:
            return [Word(column, "")]  # a constant, since a table needs a column
        found = find_tokens(texts.take(past.timeline.rows), words)
        outputs = []
        for classes in past.classes:
            counts = np.zeros((past.n_classes, len(words)), np.int64)
            fitted, scores = TokenCounts((column,), tuple(words), counts.sum(axis=1), counts), []
            for times in past.stretches(len(classes)):
                scores.append(fitted.score(found[times]))
                fitted = fitted.with_texts(found[times], classes[times])
            scores[0][:] = np.nan  # nothing was known yet
            outputs += self._add_outputs(fitted, scores)
        return [*outputs, *(Word(column, token) for token in flagged)]

    def _fit_embedding(self, column: int) -> Iterator[Derived]:
        past, rows = self._past, self._past.timeline.rows
        learned = past.stretches(MOST_VECTORS)
        later = [*learned[1:], slice(learned[-1].stop, len(rows))]
        fits: list[Callable[..., Predictor]] = [Discriminant.fit, Neighbours.fit]
        for classes, fit in product(past.classes, fits):
            scores = []
            for times in later:
                known = slice(min(times.start, MOST_VECTORS))
                vectors = self._table.vectors[column][rows[known]]
                fitted = fit(column, vectors, classes[known], past.n_classes)
                if times.start < times.stop:
                    scores.append(fitted.apply(self._table.take(rows[times]), self._backend))
            unknown = np.full((learned[0].stop, fitted.width), np.nan, np.float32)
            yield from self._add_outputs(fitted, [unknown, *scores])

    def _add_outputs(self, source: Predictor, by_time: list[np.ndarray]) -> list[Derived]:
        values = np.empty((self.counter.n_rows, source.width), np.float32)
        values[self._past.timeline.rows] = np.concatenate(by_time)
        outputs: list[Derived] = [Output(source, index) for index in range(source.width)]
        self._ordered.update(zip(outputs, values[self._own_rows].T, strict=True))
        return outputs


def arrange(meanings: Sequence[Meaning]) -> list[Meaning]:
    """In the order of an expanded table: the user's numbers, other floats, then levels."""
    return sorted(
        meanings, key=lambda each: (not isinstance(each, int), not isinstance(each, Output))
    )


def _highest_level(meaning: Meaning, any_statistic: int) -> int:
    if isinstance(meaning, Flag | Word):
        return 1
    # A free column must have room for any statistic.
    return highest_level(meaning.recipe) if isinstance(meaning, Statistic) else any_statistic
