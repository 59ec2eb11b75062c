"""The derived columns of a training set, and tables in which they replace the columns they read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.categories import WAS_TEXT, Coded, Label
from tritonboost.data.columns import CATEGORY, EMBEDDING, NUMBER, TEXT, Columns
from tritonboost.data.dataset import Dataset
from tritonboost.data.expanded import ExpandedTable
from tritonboost.data.table import Table, row_blocks
from tritonboost.features import format_1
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
from tritonboost.features.text import TokenCounts, choose_tokens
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
        self, data: Dataset, task: Task, earlier: Features, parameters: Parameters, backend: Backend
    ) -> None:
        """The codes of an `earlier` model's labels are kept."""
        self._data, self._backend, self._seed = data, backend, parameters.random_state
        self._training: dict[Derived, Array] = {}  # the values that this worker's rows train on
        self._encoded: dict[Key, list[Feature]] = {}
        self._outputs: list[PredictorScore] = []
        self._flags: list[OneHot | WordFlag] = []
        self.codes: dict[int, dict[Label, int]] = {}
        self.counted: list[int] = []  # the categorical columns that are not one-hot
        self._earlier = list_vocabularies(earlier)
        matcher = Matcher(self._earlier, data.table.columns, data.name)
        matcher.match(data.table)
        matcher.conclude(warn=False)  # new labels are about to be learned
        for column in data.table.columns.of_kind(CATEGORY):
            known = known_codes(earlier, data.table, column)
            self._add_category(column, data.table.coded[column], known, parameters.one_hot_max_size)
        self.single_keys: list[Key] = [
            (Component(records.CATEGORY, each),) for each in self.counted
        ]

        codes = backend.upload(encode_categories(data.table, self.codes))
        most_labels = max(map(len, self.codes.values()), default=0)
        units = self.units = find_units(data, codes, most_labels, backend)
        self.permutation = draw_permutation(units.of_rows, self._seed, backend)
        self.placed_permutation = backend.upload_all(self.permutation)
        self.counter = KeyCounter(data, self.codes, codes, parameters.ctr_memory_limit, backend)
        terms, measure = choose_terms(replace(data, weights=units.weights), task, backend)
        self._encoder = Encoder(data, units, self.placed_permutation, terms, measure, self.counter)
        self._n_outputs = len(terms.scales)
        for column in data.table.columns.of_kind(TEXT):
            self._add_text(column, earlier)
        for column in data.table.columns.of_kind(EMBEDDING):
            self._add_outputs(fit_embedding(data, column, self.permutation, self._seed, backend))

    def match(self, data: Dataset) -> Dataset:
        """An evaluation set with its labels as training spelled them.

        Every worker checks the rows of all, so that all of them raise an error or none does.
        """
        known = {column: Vocabulary(own) for column, own in self.codes.items()}
        matcher = Matcher(known, data.table.columns, data.name)
        table = matcher.match(data.table)
        matcher.conclude()
        return data.with_own(table=table if data.own is data else respell(data.own.table, known))

    def list_features(self, combinations: Sequence[Key] = ()) -> list[Feature]:
        """In the order of an expanded table: floats, shared levels, then each output's own."""
        keys = [*self.single_keys, *combinations]
        self._encode(keys)
        shared = [*self._data.table.columns.of_kind(NUMBER), *self._outputs, *self._flags]
        encoded = sorted((feature for key in keys for feature in self._encoded[key]), key=len)
        return [*((each,) for each in shared), *encoded]

    @cached_property
    def training_numbers(self) -> Table:
        """This worker's features that are floats."""
        return self._read_numbers(self._data.own.table)

    def expand(self, table: Table, features: Sequence[Feature]) -> ExpandedTable:
        """`features` are from `list_features`. Only flags and statistics may have been left out.

        The training table gets ordered values wherever its own rows were learned from.
        """
        is_training = table is self._data.own.table
        numbers = self.training_numbers if is_training else self._read_numbers(table)
        stepped, columns = features[numbers.columns.count :], self._training if is_training else {}
        derived = (each for feature in stepped for each in feature if not isinstance(each, int))
        columns |= self._look_up(table, [each for each in derived if each not in columns])
        return ExpandedTable(
            numbers.values,
            Columns(len(features), None),
            levels=[[columns[each] for each in feature] for feature in stepped],  # type: ignore[index]
            highest=np.array([max(map(_highest_level, feature)) for feature in stepped]),
        )

    def inputs(self, table: Table, transformer: Transformer) -> Iterator[tuple[int, Array]]:
        """Blocks for an earlier model's trees, with the ordered values that they grew on."""
        backend = self._backend
        known = self._recall(transformer.places) if table is self._data.own.table else {}
        tables, table = transformer.tables_on(backend), respell(table, self._earlier)
        for rows in row_blocks(len(table.values), transformer.width, cells=1 << 26):
            block = transformer.inputs(table.take(rows), tables, backend)
            for place, values in known.items():
                block[:, place] = backend.upload(values[rows])
            yield rows.start, block

    def _recall(self, places: Mapping[Derived, int]) -> dict[int, Array]:
        """Where these rows give the same table again, they are the rows that it came from."""
        self._encode([each.source.key for each in places if isinstance(each, TargetStatistic)])
        known = {place: self._training.get(each) for each, place in places.items()}
        if counted := [each for each in places if isinstance(each, Ctr)]:
            recounted = format_1.recount(counted, self._data, self._seed, self.counter)
            known |= {places[each]: own[self._data.own_rows] for each, own in recounted.items()}
        return {place: values for place, values in known.items() if values is not None}

    def _encode(self, keys: Iterable[Key]) -> None:
        new = [key for key in dict.fromkeys(keys) if key not in self._encoded]
        for table, of_rows in self._encoder.encode(new):
            columns = [TargetStatistic(table, index) for index in range(len(table.levels))]
            self._training.update(zip(columns, of_rows[:, self._data.own_rows], strict=True))
            size = self._n_outputs
            self._encoded[table.key] = [
                tuple(columns[first : first + size]) for first in range(0, len(columns), size)
            ]

    def _look_up(self, table: Table, derived: Sequence[Derived]) -> dict[Derived, Array]:
        """Their levels, as new rows get them."""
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

    def _read_numbers(self, table: Table) -> Table:
        """The user's numeric columns, then the scores of texts and vectors."""
        columns = table.columns.of_kind(NUMBER)
        is_range = columns and columns[-1] - columns[0] < len(columns)  # which needs no copy
        values = table.values[:, slice(columns[0], columns[-1] + 1) if is_range else columns]
        if self._outputs and table is self._data.own.table:
            ordered = (self._training[each] for each in self._outputs)
            values = np.column_stack([to_host(values), *ordered])
        elif self._outputs:
            sources = (each.source for each in self._outputs if each.index == 0)
            scores = (each.apply(table, self._backend) for each in sources)
            values = np.hstack([to_host(values), *scores])
        return Table(values, Columns(values.shape[1], None))

    def _add_category(
        self, column: int, coded: Coded, known: Mapping[Label, int], most_one_hot: int
    ) -> None:
        """Codes follow the labels' order, so no frame's own order of categories leaves a trace."""
        coded = coded.compact()
        aliases = _find_aliases(coded, known)
        present = {aliases.get(each, each) for each in coded.labels}
        codes = self.codes[column] = dict(known)
        unknown = present - {None, *codes}
        new = [
            *([None] if None in present and None not in codes else []),
            *sorted(map(str, unknown)),
        ]
        codes.update(zip(new, range(len(codes), len(codes) + len(new)), strict=True))
        codes.update((each, codes[aliases[each]]) for each in sorted(aliases, key=str))
        used = {codes[each] for each in present}
        if len(used) > most_one_hot:
            self.counted.append(column)
        else:
            self._flags += [OneHot(column, code) for code in sorted(used)]

    def _add_text(self, column: int, earlier: Features) -> None:
        words, flagged = choose_tokens(self._data.table.coded[column])
        # An earlier model may have cut the same texts otherwise. Its trees grew on those scores.
        sources = (each.source for each in earlier.derived if isinstance(each, PredictorScore))
        own = (each for each in sources if each.columns == (column,))
        for tokens in {each.tokens for each in own if isinstance(each, TokenCounts)} - {(*words,)}:
            self._keep_scores(fit_text(self._data, column, tokens, self.permutation, self._seed))
        if words:
            self._add_outputs(fit_text(self._data, column, words, self.permutation, self._seed))
        # Without words there is a constant, since a table needs a column.
        self._flags += [WordFlag(column, token) for token in (flagged if words else [""])]

    def _add_outputs(self, scored: Iterable[Scored]) -> None:
        self._outputs += self._keep_scores(scored)

    def _keep_scores(self, scored: Iterable[Scored]) -> list[PredictorScore]:
        kept = []
        for source, by_time in scored:
            values = np.empty_like(by_time)
            values[self.permutation.rows] = by_time
            outputs = [PredictorScore(source, index) for index in range(source.width)]
            self._training.update(zip(outputs, values[self._data.own_rows].T, strict=True))
            kept += outputs
        return kept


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


def _highest_level(derived: int | Derived) -> int:
    return (
        len(derived.source.scales[derived.index].cuts)
        if isinstance(derived, TargetStatistic)
        else 1
    )
