"""Which training rows must not see each other's targets: those of a query, and copies.

Rows with equal features may be independent events, as in a log of visits. Each then tells about the
others just what it will tell about new rows. Or they are one event written several times, by
oversampling, or once for each outcome, in a table of counts. Then they give each other away.
"""

import math
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.columns import NUMBER, TEXT
from tritonboost.data.metadata import Metadata
from tritonboost.data.sampling import sample_rows
from tritonboost.data.sets import RowSet
from tritonboost.data.table import row_blocks
from tritonboost.features.derived import Component
from tritonboost.features.packing import pack_keys
from tritonboost.features.sparse_rows import hash_sparse_rows, list_tie_chances
from tritonboost.features.transform import encode_categories
from tritonboost.objectives.averages import weighted_mean
from tritonboost_kernels.categorical.records import CATEGORY, VALUE, KeyColumns
from tritonboost_kernels.common.hashing.reference import random_bits
from tritonboost_kernels.records import Array

_RARE_TIE = 0.01  # if two targets are equal less often than this, equal ones mark a copy
# Events differ in their targets at least this often, as a share of how often any two rows do.
_OF_IDS, _OF_OTHERS = 0.05, 0.5
_MOST_WEIGHT = 4  # times the median. A few heavier rows would be all that a label's mean rests on
_MANY_REPEATS = 0.1  # as a share of the rows
_CROWDED = 0.2  # the share of all possible rows that a table holds, if chance explains its repeats
_CROWDING_ROWS = 4096
_VECTOR_HEAD = 16  # dimensions that tell vectors apart


class Units(NamedTuple):
    """The groups of training rows that stay together in the random order."""

    of_rows: np.ndarray  # int32 (rows,)
    size: int  # how many there are
    weights: np.ndarray | None  # of the rows, in statistics
    n_observations: float  # the independent rows of equal weight that they are worth
    # Whether a unit has a row for each outcome, with its count as the weight.
    lists_outcomes: bool = False


def query_units(data: Metadata, backend: Backend) -> np.ndarray:
    """Each row's unit, int32 (rows,): its query, or without usable queries the row itself."""
    # With most rows in one query, too few would have an earlier query to learn from.
    if data.grouping is None or 2 * data.ranked.queries.groups.sizes.max() > data.n_rows:
        return np.arange(data.n_rows, dtype=np.int32)
    return to_host(data.ranked.query_of_rows(backend))


def find_units(rows: RowSet, codes: Array, most_labels: int, backend: Backend) -> Units:
    """Group into units the rows or queries that are copies of each other.

    `codes` is int32 (categorical columns, rows), and no column has more than `most_labels`.
    """
    data = rows.metadata
    table, items = _Table(rows, codes, backend), query_units(data, backend)
    n_items, hashes = int(items.max()) + 1, table.hash_features()
    # For each item, the first with its features, and the first with its targets as well.
    alike = same = _find_first(hashes, items, n_items, backend)
    if has_repeats := (n_distinct := _count_distinct(alike)) < n_items:
        table.extend(hashes, VALUE, data.targets)
        same = _find_first(hashes, items, n_items, backend)
    has_many_repeats = n_distinct <= (1 - _MANY_REPEATS) * n_items
    tie = _chance_of_tie(data.targets) if has_repeats else 0

    weights, is_discrete = data.weights, tie >= _RARE_TIE
    if weights is not None and _are_counts(weights) and _count_distinct(same) == len(items):
        lists_outcomes = has_many_repeats and is_discrete
        if lists_outcomes or ((is_discrete or not has_repeats) and table.is_crowded(n_distinct)):
            total = weighted_mean(weights, None) * n_items
            return Units(alike, n_distinct, weights, total, lists_outcomes)

    joined, apart = alike, np.arange(n_items, dtype=np.int32)
    # Joining events would leave a column that tells them all apart with no history at all.
    least = _OF_IDS if 2 * most_labels > n_distinct else _OF_OTHERS
    if has_repeats and _measure_disagreement(alike, same) > least * (1 - tie):
        joined = apart if is_discrete else same
    elif has_many_repeats and table.is_crowded(n_distinct):
        joined = apart
    if (size := _count_distinct(joined)) == data.n_rows and weights is None:
        return Units(items, size, None, size)
    if weights is not None:
        with np.errstate(over="ignore"):
            weights = np.minimum(weights, _MOST_WEIGHT * np.quantile(weights, 0.5, method="higher"))
    masses = np.bincount(joined[items], weights)
    # Kish's effective sample size.
    effective = weighted_mean(masses, None) * len(masses) / weighted_mean(masses, masses)
    return Units(joined[items], size, weights, effective)


def _are_counts(weights: np.ndarray) -> bool:
    return bool(weights.max() > 1 and (weights == np.floor(weights)).all())


class _Table:
    """Hashes and compares rows by everything but their targets and weights."""

    def __init__(self, data: RowSet, codes: Array, backend: Backend) -> None:
        self._table, self._codes, self._backend = data.table, codes, backend
        labels, margins = data.table.labels, data.metadata.base_margin
        self._numbers = labels.columns.of_kind(NUMBER)
        texts = {
            column: {text: code for code, text in enumerate(labels.coded[column].labels)}
            for column in labels.columns.of_kind(TEXT)
        }
        self._texts = encode_categories(labels, texts)
        self._floats = [each[:, :_VECTOR_HEAD].T for each in labels.vectors.values()]
        self._floats += [] if margins is None else [margins]

    def hash_features(self) -> Array:
        """A hash of each row's features: int64 (1, rows)."""
        backend, values = self._backend, self._table.values
        hashes = backend.zeros((1, len(values)), np.int64)
        key = tuple(Component(VALUE, column) for column in self._numbers)
        if self._table.is_sparse:
            hashes[0], key = backend.upload(hash_sparse_rows(self._table.numbers())), ()
        for rows in row_blocks(*values.shape) if key else ():
            cells = KeyColumns(self._codes, backend.upload(values[rows]))
            self._combine(key, cells, hashes[:, rows])
        hashes = self._table.shard.gather(hashes, np.int64, backend)
        for codes in self._codes, self._texts:
            self.extend(hashes, CATEGORY, codes)
        for floats in self._floats:
            self.extend(hashes, VALUE, floats)
        return hashes

    def extend(self, hashes: Array, kind: int, columns: Array) -> None:
        """Mix (columns, rows) of codes or floats into `hashes`, in place."""
        if key := tuple(Component(kind, column) for column in range(len(columns))):
            columns, unused = self._backend.upload(columns), self._backend.zeros((1, 1), np.float32)
            cells = (
                KeyColumns(columns, unused)
                if kind == CATEGORY
                else KeyColumns(self._codes, columns.T)
            )
            self._combine(key, cells, hashes)

    def is_crowded(self, n_distinct: int) -> bool:
        """Whether a new row would often equal one of so many, if the columns were independent."""
        shard, values = self._table.shard, self._table.values
        rows = np.unique(random_bits(0, np.arange(_CROWDING_ROWS)).astype(np.int64) % shard.n_rows)
        if self._table.is_sparse:
            chances = list_tie_chances(self._table.numbers().take(rows))
        else:
            numbers = to_host(shard.sample(values, rows, self._backend)).T[self._numbers]
            chances = [_chance_of_tie(each[None]) for each in numbers]
        others = [to_host(each[:, rows]) for each in (self._codes, self._texts, *self._floats)]
        chances += [_chance_of_tie(column[None]) for block in others for column in block]
        return n_distinct * math.prod(chances) >= _CROWDED

    def _combine(self, key: tuple[Component, ...], cells: KeyColumns, hashes: Array) -> None:
        backend, rows = self._backend, np.arange(hashes.shape[1], dtype=np.int32)
        backend.ops.combine_keys(
            backend.upload_all(pack_keys([key])), cells, backend.upload(rows), hashes
        )


def _find_first(hashes: Array, items: np.ndarray, n_items: int, backend: Backend) -> np.ndarray:
    """For each item the first one with the same rows. An item is a row or a query."""
    if n_items < len(items):
        totals = np.zeros((1, n_items), np.int64)
        mixed = to_host(hashes)[0]  # mixed, or queries that traded cells would have the same sum
        np.add.at(totals[0], items, mixed * (mixed >> 32 | 1))
        hashes = backend.upload(totals)
    in_order, order = backend.sort_keys(hashes[0])
    in_order = to_host(in_order)
    is_first = np.insert(in_order[1:] != in_order[:-1], 0, True)
    first = np.arange(n_items, dtype=np.int32)
    if not is_first.all():
        order = to_host(order)
        first[order] = order[is_first][np.cumsum(is_first) - 1]
    return first


def _count_distinct(first: np.ndarray) -> int:
    return int(np.count_nonzero(first == np.arange(len(first), dtype=np.int32)))


def _measure_disagreement(alike: np.ndarray, same: np.ndarray) -> float:
    """The chance that a repeated item and another with its features have different targets."""
    n_alike, n_same = np.bincount(alike)[alike], np.bincount(same)[same]
    is_repeated = n_alike > 1
    return weighted_mean((n_alike - n_same)[is_repeated] / (n_alike[is_repeated] - 1), None)


def _chance_of_tie(columns: np.ndarray) -> float:
    """The chance that two rows of (columns, rows) are equal in a column, at its least."""
    sample = columns[:, sample_rows(columns.shape[1], 0)]
    counts = [np.unique(column, return_counts=True)[1] for column in sample]
    n_pairs = max(sample.shape[1] * (sample.shape[1] - 1), 1)
    return min(int(each @ (each - 1)) for each in counts) / n_pairs
