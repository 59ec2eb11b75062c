"""The derived columns of a training set, and matrices in which they replace their sources."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.categories import WAS_TEXT, Coded, Label
from tritonboost.data.columns import CATEGORY, EMBEDDING, NUMBER, TEXT
from tritonboost.data.matrix import FeatureMatrix, Flag
from tritonboost.data.sets import RowSet
from tritonboost.data.stored import StoredTable
from tritonboost.data.table import Table, row_blocks
from tritonboost.features import format_1
from tritonboost.features.arithmetic import Arithmetic
from tritonboost.features.counting import KeyCounter
from tritonboost.features.derived import (
    Component,
    Ctr,
    Derived,
    Features,
    Key,
    OneHot,
    PredictorScore,
    TargetStatistic,
    WordFlag,
)
from tritonboost.features.encoding import Encoder
from tritonboost.features.matching import Matcher, respell
from tritonboost.features.permutation import draw_permutation
from tritonboost.features.predictors import Scored, fit_embedding, fit_text
from tritonboost.features.targets import choose_terms
from tritonboost.features.text import TokenCounts, choose_tokens, flag_tokens
from tritonboost.features.transform import Transformer, encode_categories, known_codes
from tritonboost.features.units import find_units
from tritonboost.features.vocabulary import Vocabulary, list_vocabularies
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters
from tritonboost_kernels.categorical import records
from tritonboost_kernels.records import Array

# What trees may split on: one of the user's columns, a derived one, or one for each output.
Feature = tuple[int | Derived, ...]


class FittedFeatures:
    """All that is learned from the training rows before trees grow."""

    def __init__(
        self,
        data: RowSet,
        task: Task,
        earlier: Features,
        parameters: Parameters,
        backend: Backend,
        pairs: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Fit to the training rows. Labels keep the codes that an `earlier` model gave them.

        `pairs` of numeric columns get their `Arithmetic`.
        """
        data = RowSet(data.table, task.objective.for_features(data.metadata))
        self._data, self._backend, self._seed = data, backend, parameters.random_state
        self._training: dict[Derived, Array] = {}  # the values that the held rows train on
        self._encoded: dict[Key, list[Feature]] = {}
        self._scores: list[PredictorScore] = []
        self._flags: list[OneHot | WordFlag] = []
        self.codes: dict[int, dict[Label, int]] = {}
        self.counted: list[int] = []  # the categorical columns that are not one-hot
        self._earlier, labels = list_vocabularies(earlier), data.table.labels
        matcher = Matcher(self._earlier, labels.columns, data.metadata.name)
        matcher.match(labels)
        matcher.conclude(warn=False)  # new labels are about to be learned
        for column in labels.columns.of_kind(CATEGORY):
            known = known_codes(earlier, labels, column)
            self._add_category(column, labels.coded[column], known, parameters.one_hot_max_size)
        self.single_keys: list[Key] = [
            (Component(records.CATEGORY, each),) for each in self.counted
        ]

        codes = backend.upload(encode_categories(labels, self.codes))
        most_labels = max(map(len, self.codes.values()), default=0)
        units = self.units = find_units(data, codes, most_labels, backend)
        self.permutation = draw_permutation(units.of_rows, self._seed, backend)
        self.placed_permutation = backend.upload_all(self.permutation)
        self.counter = KeyCounter(
            data.table, self.codes, codes, parameters.ctr_memory_limit, backend
        )
        terms, measure = choose_terms(replace(data.metadata, weights=units.weights), task, backend)
        self._encoder = Encoder(data, units, self.placed_permutation, terms, measure, self.counter)
        self._n_outputs = len(terms.scales)
        for column in labels.columns.of_kind(TEXT):
            self._add_text(column, earlier)
        for column in labels.columns.of_kind(EMBEDDING):
            self._add_scores(fit_embedding(data, column, self.permutation, self._seed, backend))
        for source in map(Arithmetic, pairs):
            scores = [PredictorScore(source, index) for index in range(source.width)]
            self._training.update(
                zip(scores, source.apply(data.table.held, backend).T, strict=True)
            )
            self._scores += scores
        self._tables = _with_scores(data.table, [self._training[each] for each in self._scores])

    def list_features(self, combinations: Sequence[Key] = ()) -> list[Feature]:
        """What trees may split on: floats, then shared levels, then each output's own."""
        keys = [*self.single_keys, *combinations]
        self._encode(keys)
        shared = [*self._data.table.columns.of_kind(NUMBER), *self._scores, *self._flags]
        encoded = sorted((feature for key in keys for feature in self._encoded[key]), key=len)
        return [*((each,) for each in shared), *encoded]

    def training_matrix(self, features: Sequence[Feature]) -> FeatureMatrix:
        """The training rows' features, with ordered values for all that use the target.

        `features` are from `list_features`. Only flags and statistics may have been left out.
        """
        return self._fill_matrix(self._tables, self._data.table.held, features, self._training)

    def match(self, data: RowSet) -> Table:
        """An evaluation set's held rows, with their labels checked and spelled as in training."""
        known = {column: Vocabulary(own) for column, own in self.codes.items()}
        matcher = Matcher(known, data.table.columns, data.metadata.name)
        labels = matcher.match(data.table.labels)
        matcher.conclude()
        return data.table.join(labels)

    def evaluation_matrix(
        self, table: StoredTable, matched: Table, features: Sequence[Feature]
    ) -> FeatureMatrix:
        """An evaluation set, with the values that predictions use. `matched` is from `match`."""
        sources = (each.source for each in self._scores if each.index == 0)
        scores = [each.apply(matched, self._backend) for each in sources]
        return self._fill_matrix(_with_scores(table, scores), matched, features, {})

    def training_inputs(self, transformer: Transformer) -> Iterator[tuple[int, Array]]:
        """`inputs` of the training rows, with the ordered values that the earlier trees grew on."""
        known = self._recall(transformer.places)
        for first, block in self.inputs(self._data.table.held, transformer):
            for place, values in known.items():
                block[:, place] = self._backend.upload(values[first : first + len(block)])
            yield first, block

    def inputs(self, table: Table, transformer: Transformer) -> Iterator[tuple[int, Array]]:
        """What an earlier model's trees read: blocks of float32 rows, each with its first row."""
        tables, table = transformer.tables_on(self._backend), respell(table, self._earlier)
        for rows in row_blocks(len(table.values), transformer.width, cells=1 << 26):
            yield rows.start, transformer.inputs(table.take(rows), tables, self._backend)

    def _fill_matrix(
        self,
        tables: list[StoredTable],
        rows: Table,
        features: Sequence[Feature],
        columns: dict[Derived, Array],
    ) -> FeatureMatrix:
        """Levels that `columns` lacks are looked up for `rows`, and but for words added to it."""
        n_floats = len(rows.columns.of_kind(NUMBER)) + len(self._scores)
        stepped = cast(Sequence[Sequence[Derived]], features[n_floats:])
        lacking = [each for feature in stepped for each in feature if each not in columns]
        columns |= self._look_up(rows, [each for each in lacking if not isinstance(each, WordFlag)])
        known = columns | _flag_words(
            rows, [each for each in lacking if isinstance(each, WordFlag)]
        )
        levels = [[known[each] for each in feature] for feature in stepped]
        return FeatureMatrix(tables, levels, [max(map(_highest_level, each)) for each in stepped])

    def _recall(self, places: Mapping[Derived, int]) -> dict[int, Array]:
        """The ordered values that an earlier model's features had in training, by their place.

        They are known where these rows give the same table again, and so are the rows that it came
        from.
        """
        self._encode([each.source.key for each in places if isinstance(each, TargetStatistic)])
        known = {place: self._training.get(each) for each, place in places.items()}
        if counted := [each for each in places if isinstance(each, Ctr)]:
            recounted = format_1.recount(counted, self._data.metadata, self._seed, self.counter)
            known |= {
                places[each]: own[self._data.table.shard.rows] for each, own in recounted.items()
            }
        return {place: values for place, values in known.items() if values is not None}

    def _encode(self, keys: Iterable[Key]) -> None:
        new = [key for key in dict.fromkeys(keys) if key not in self._encoded]
        for table, of_rows in self._encoder.encode(new):
            columns = [TargetStatistic(table, index) for index in range(len(table.levels))]
            self._training.update(
                zip(columns, of_rows[:, self._data.table.shard.rows], strict=True)
            )
            size = self._n_outputs
            self._encoded[table.key] = [
                tuple(columns[first : first + size]) for first in range(0, len(columns), size)
            ]

    def _look_up(self, table: Table, derived: Sequence[Derived]) -> dict[Derived, Array]:
        """The levels of `derived` features for the table's rows, as prediction computes them."""
        if not derived:
            return {}
        backend, n_rows = self._backend, len(table.values)
        levels = backend.zeros((len(derived), n_rows), np.uint8)
        places = {each: index for index, each in enumerate(derived)}
        transformer = Transformer(Features(codes=self.codes), places, 0)
        tables = transformer.tables_on(backend)
        for rows in row_blocks(n_rows, table.columns.count + len(derived)):
            values = backend.upload(table.values[rows])
            transformer.fill(table.take(rows), values, levels.T[rows], tables, backend)
        return dict(zip(derived, levels, strict=True))

    def _add_category(
        self, column: int, coded: Coded, known: Mapping[Label, int], most_one_hot: int
    ) -> None:
        self.codes[column], used = _code_labels(coded, known)
        if len(used) > most_one_hot:
            self.counted.append(column)
        else:
            self._flags += [OneHot(column, code) for code in sorted(used)]

    def _add_text(self, column: int, earlier: Features) -> None:
        words, flagged = choose_tokens(self._data.table.labels.coded[column])
        # An earlier model may have cut the same texts otherwise. Its trees grew on those scores.
        sources = (each.source for each in earlier.derived if isinstance(each, PredictorScore))
        own = (each for each in sources if each.columns == (column,))
        for tokens in {each.tokens for each in own if isinstance(each, TokenCounts)} - {(*words,)}:
            self._keep_scores(fit_text(self._data, column, tokens, self.permutation, self._seed))
        if words:
            self._add_scores(fit_text(self._data, column, words, self.permutation, self._seed))
        # Without words there is a constant, since a table needs a column.
        self._flags += [WordFlag(column, token) for token in (flagged if words else [""])]

    def _add_scores(self, scored: Iterable[Scored]) -> None:
        self._scores += self._keep_scores(scored)

    def _keep_scores(self, scored: Iterable[Scored]) -> list[PredictorScore]:
        kept = []
        for source, by_time in scored:
            values = np.empty_like(by_time)
            values[self.permutation.rows] = by_time
            outputs = [PredictorScore(source, index) for index in range(source.width)]
            self._training.update(zip(outputs, values[self._data.table.shard.rows].T, strict=True))
            kept += outputs
        return kept


def code_categories(labels: Table) -> dict[int, dict[Label, int]]:
    """The codes that a fit to all these rows would give the labels of each categorical column."""
    categorical = labels.columns.of_kind(CATEGORY)
    return {column: _code_labels(labels.coded[column], {})[0] for column in categorical}


def _code_labels(coded: Coded, known: Mapping[Label, int]) -> tuple[dict[Label, int], set[int]]:
    """The `known` codes with those of new labels, and the codes that occur.

    New labels are coded in sorted order, so a frame's own order of categories is moot.
    """
    coded = coded.compact()
    aliases = _find_aliases(coded, known)
    present, codes = {aliases.get(each, each) for each in coded.labels}, dict(known)
    unknown = present - {None, *codes}
    new = [*([None] if None in present and None not in codes else []), *sorted(map(str, unknown))]
    codes.update(zip(new, range(len(codes), len(codes) + len(new)), strict=True))
    codes.update((each, codes[aliases[each]]) for each in sorted(aliases, key=str))
    return codes, {codes[each] for each in present}


def _with_scores(table: StoredTable, scores: list[np.ndarray]) -> list[StoredTable]:
    """The tables of floats: the user's, then the scores of texts and vectors if there are any."""
    by_column = [each.T for each in scores]  # which stack far faster than columns do
    return [table, table.with_values(np.vstack(by_column).T)] if scores else [table]


def _flag_words(table: Table, words: Sequence[WordFlag]) -> dict[Derived, Flag]:
    """Few texts hold any one word, so these columns are kept as lists of rows."""
    flags: dict[Derived, Flag] = {}
    for column in {each.column for each in words}:
        own = [each for each in words if each.column == column]
        found = flag_tokens(table.coded[column], [each.token for each in own])
        flags.update(zip(own, found, strict=True))
    return flags


def _find_aliases(coded: Coded, known: Mapping[Label, int]) -> dict[Label, Label]:
    """The labels that stand for an earlier model's, and the numbers that stand for a text here."""
    aliases: dict[Label, Label] = {}
    if known:
        pairs = zip(coded.labels, Vocabulary(known).respell(coded).labels, strict=True)
        aliases = {label: meant for label, meant in pairs if label != meant}
    if coded.origins is not None and (are_texts := coded.origins == WAS_TEXT).any():
        texts = set(compress(coded.labels, are_texts)) - aliases.keys()
        among = Vocabulary({label: code for code, label in enumerate(texts)})
        for label, meant in zip(coded.labels, among.respell(coded).labels, strict=True):
            if label != meant and label not in known:
                aliases.setdefault(label, meant)
    return aliases


def _highest_level(derived: Derived) -> int:
    return (
        len(derived.source.scales[derived.index].cuts)
        if isinstance(derived, TargetStatistic)
        else 1
    )
