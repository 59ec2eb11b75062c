"""The categorical columns of new rows, checked against those of training."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress, count, repeat
from operator import is_
from threading import Lock

import numpy as np

from tritonboost.data.categories import WAS_TEXT, Coded
from tritonboost.data.columns import Columns
from tritonboost.data.numerals import NUMERAL
from tritonboost.data.table import Table
from tritonboost.features.vocabulary import Vocabulary

_NEARLY_ALL = 0.9
_LEAST_UNSEEN_ROWS = 5  # fewer may well all be new


def respell(table: Table, known: Mapping[int, Vocabulary]) -> Table:
    """The table with its labels spelled as in training."""
    coded = {column: each.respell(table.coded[column]) for column, each in known.items()}
    return replace(table, coded={**table.coded, **coded})


class Matcher:
    """Matches the labels of one X to training's. X may come in blocks, and from many threads."""

    def __init__(self, known: Mapping[int, Vocabulary], columns: Columns, name: str = "X") -> None:
        self._known, self._columns, self._name = known, columns, name
        self._n_present: Counter[int] = Counter()
        self._n_unseen: Counter[int] = Counter()
        self._n_numerals: Counter[int] = Counter()  # unseen, in a column of names
        self._examples: dict[int, set[str]] = {}
        self._lock = Lock()

    def match(self, table: Table) -> Table:
        """Like `respell`, but refuses numbers that cannot be matched, and counts unseen labels."""
        if not self._known:
            return table
        coded = {column: self._match(column, table.coded[column]) for column in self._known}
        return replace(table, coded={**table.coded, **coded})

    def conclude(self, *, warn: bool = True) -> None:
        """After the last block, refuse codes given for names, and warn if nearly all are unseen."""
        for column, examples in sorted(self._examples.items()):
            n_unseen, n_present = self._n_unseen[column], self._n_present[column]
            if self._n_numerals[column] == n_present and len(examples) > 1:
                raise self._codes_error(column, min(examples))
            if warn and n_unseen >= max(_NEARLY_ALL * n_present, _LEAST_UNSEEN_ROWS):
                warnings.warn(
                    f"{self._describe(column)} has labels that training never saw, such as "
                    f"{min(examples)[:60]!r}, in {n_unseen:,} of {n_present:,} rows. They get the "
                    f"prior.{self._recall(column)}",
                    stacklevel=2,
                )

    def _match(self, column: int, coded: Coded) -> Coded:
        coded = coded.compact() if len(coded.labels) > len(coded.codes) + 1 else coded
        n_present = len(coded.codes) - _count_missing(coded)
        with self._lock:
            self._n_present[column] += n_present
        places = self._known[column].find_unseen(coded)
        return self._match_unseen(column, coded, places) if places else coded

    def _match_unseen(self, column: int, coded: Coded, places: list[int]) -> Coded:
        known, labels = self._known[column], list(coded.labels)
        counts = np.bincount(coded.codes, minlength=len(labels))
        unseen, n_numerals = [], 0
        for place in filter(counts.item, places):
            label, origin = str(labels[place]), coded.origin(place)
            if len(found := known.find_alike(label, origin)) == 1:
                labels[place] = found[0]
                continue
            if origin != WAS_TEXT and found:
                raise ValueError(
                    f"{self._describe(column)} holds {label}, which may be training's label "
                    f"{found[0]!r} or {found[1]!r}. Give the column as it was in training."
                )
            if origin != WAS_TEXT and known.has_only_names:
                raise self._codes_error(column, label)
            if NUMERAL.fullmatch(label) and known.has_only_names:
                n_numerals += counts.item(place)
            unseen.append(place)
        if unseen:
            examples = [str(labels[place]) for place in unseen[:2]]
            with self._lock:
                self._n_unseen[column] += int(counts[unseen].sum())
                self._n_numerals[column] += n_numerals
                self._examples.setdefault(column, set()).update(examples)
        return coded._replace(labels=labels)

    def _codes_error(self, column: int, label: str) -> ValueError:
        return ValueError(
            f"{self._describe(column)} holds numbers, such as {label}, but had only names in "
            f"training.{self._recall(column)} Give the names, not their codes."
        )

    def _describe(self, column: int) -> str:
        return f"Column {self._columns.label(column)!r} of {self._name}"

    def _recall(self, column: int) -> str:
        label = next(filter(None, self._known[column].codes), None)
        return "" if label is None else f" One of training's labels is {label[:60]!r}."


def _count_missing(coded: Coded) -> int:
    places = compress(count(), map(is_, coded.labels, repeat(None)))
    return sum(int(np.count_nonzero(coded.codes == place)) for place in places)
