"""Find the training columns that float32 would damage, and replace them by their ranks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, Protocol

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.breaks import MOST_BREAKS, NUMBERS, Breaks
from tritonboost.data.columns import Columns
from tritonboost.data.numeric import Numbers
from tritonboost.data.sampling import digit_rows
from tritonboost.data.shard import Shard
from tritonboost.data.sparse import SparseValues, is_sparse
from tritonboost.data.table import Table, open_numbers
from tritonboost_kernels.records import Array

_MOST_MERGED = 0.01  # of the sample's values. Any two measurements may be merged by chance
_EXACT_LIMIT = 1 << 24  # float32 holds every whole number up to this


class Digits(Protocol):
    """The numeric columns of a set's held rows, with all the digits that they were given."""

    def list_inexact(self) -> list[int]:
        """The columns whose type holds numbers that float32 does not."""

    def take(self, rows: np.ndarray, columns: list[int]) -> Any:
        """Some rising rows of some columns, as float64 (rows, columns) on the host.

        They are a sparse matrix if the table is kept sparse.
        """

    def find_largest(self) -> np.ndarray:
        """Each column's greatest magnitude, as float32 (columns,)."""

    def find_distinct(self, units: Mapping[int, str]) -> Iterator[np.ndarray]:
        """The sorted distinct values of some columns, each read in its unit."""


def widen(table: Table, X: Any, kept: np.ndarray | None, shard: Shard) -> Columns:
    """Overwrite the damaged columns of `table.values` with ranks, and give them their breaks.

    `table` was read from the rows `kept` of X, or from all.
    """
    source = open_numbers(X, table.columns, kept)
    columns = find_breaks(table.columns, _TableDigits(table, source), shard)
    for column, breaks in ({} if shard.is_empty else columns.breaks or {}).items():
        source.write_ranks(column, breaks, table.values)
    return columns


def find_breaks(columns: Columns, source: Digits, shard: Shard) -> Columns:
    """The columns with breaks between the values of those that float32 would damage.

    Columns that have breaks already get those of these rows as well.
    """
    breaks, thresholds = dict(columns.breaks or {}), columns.earlier_thresholds or {}
    damaged, suspects = _survey(columns, source, shard)
    before = breaks | dict.fromkeys([*damaged, *suspects], Breaks.none(NUMBERS))
    found = source.find_distinct({column: each.unit for column, each in before.items()})
    for column, earlier in before.items():
        own = [] if shard.is_empty else [next(found)]
        distinct = np.unique(np.concatenate(list(chain(*shard.collect(own)))))
        if column in suspects and not _loses_any(distinct):
            continue
        if (own_thresholds := thresholds.get(column)) is not None:
            earlier = Breaks.of_thresholds(own_thresholds, distinct.dtype)
        room = MOST_BREAKS - len(earlier.values)
        new = Breaks.between(earlier.unit, distinct[:: len(distinct) // room + 1])
        breaks[column] = earlier.join(new)
    breaks = dict(sorted(breaks.items()))
    return replace(columns, breaks=breaks or None, earlier_thresholds=None)


def find_largest(values: Array) -> np.ndarray:
    """The greatest magnitude in each column of float32 (rows, columns), on the host."""
    if isinstance(values, SparseValues):
        largest = np.zeros(values.shape[1], np.float32)
        np.fmax.at(largest, values.entries.indices, np.abs(values.entries.data))
        return largest
    if not isinstance(values, np.ndarray):
        return to_host(values.nan_to_num(0, np.inf, np.inf).abs_().amax(0))
    return np.maximum(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))


class _TableDigits:
    """The `Digits` of a table that is held whole."""

    def __init__(self, table: Table, source: Numbers) -> None:
        self._table, self._source = table, source
        is_kept_sparse = isinstance(table.values, SparseValues)
        self.list_inexact = source.list_inexact
        self.take = source.take_entries if is_kept_sparse else source.take

    def find_largest(self) -> np.ndarray:
        return find_largest(self._table.values)

    def find_distinct(self, units: Mapping[int, str]) -> Iterator[np.ndarray]:
        return (np.unique(self._source.read(*each)[1]) for each in units.items())


def _survey(columns: Columns, source: Digits, shard: Shard) -> tuple[list[int], list[int]]:
    """The columns of which float32 merges much of a sample, and others that need a closer look."""
    inexact = set().union(*shard.collect([] if shard.is_empty else source.list_inexact()))
    in_sets = (at for at, own in (columns.earlier_thresholds or {}).items() if own is None)
    numeric = sorted(inexact.difference(columns.breaks or (), in_sets))
    if not numeric:
        return [], []
    own = source.take(shard.find(digit_rows(shard.n_rows)), numeric), source.find_largest()[numeric]
    samples, largest = zip(*shard.collect(own), strict=True)
    steps = (
        _count_sparse_steps(*samples)
        if is_sparse(own[0])
        else _count_steps(np.concatenate(samples))
    )
    is_merged, is_large = _judge(*steps, np.max(largest, axis=0))
    suspects = np.compress(is_large & ~is_merged, numeric).tolist()
    return np.compress(is_merged, numeric).tolist(), suspects


def _count_steps(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By column: the steps between distinct values, those left in float32, and if all are whole."""
    ordered = np.sort(sample.T)
    with np.errstate(over="ignore"):
        narrow = ordered.astype(np.float32)
    n_steps, n_kept = ((each[:, :-1] < each[:, 1:]).sum(axis=1) for each in (ordered, narrow))
    return n_steps, n_kept, ~(np.floor(ordered) < ordered).any(axis=1)


def _count_sparse_steps(sample: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`_count_steps` for a CSR matrix. One zero stands for all that a column leaves out."""
    n_rows, width = sample.shape
    gapped = np.flatnonzero(np.bincount(sample.indices, minlength=width) < n_rows)
    column, value = np.append(sample.indices, gapped), np.append(sample.data, 0.0 * gapped)
    order = np.lexsort([value, column])
    column, value = column[order], value[order]
    with np.errstate(over="ignore"):
        narrow = value.astype(np.float32)
    goes_on = column[:-1] == column[1:]
    n_steps, n_kept = (
        np.bincount(column[1:][goes_on & (each[:-1] < each[1:])], minlength=width)
        for each in (value, narrow)
    )
    return n_steps, n_kept, np.bincount(column[np.floor(value) < value], minlength=width) == 0


def _judge(
    n_steps: np.ndarray, n_kept: np.ndarray, is_whole: np.ndarray, largest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Two masks over the columns: float32 merges much of the sample, or may merge large values.

    Columns of the second kind are checked in full. Large whole numbers are ids, dates or counts,
    and no two of those may be merged.
    """
    is_large = np.isinf(largest) | (is_whole & (largest >= _EXACT_LIMIT))
    return n_steps - n_kept > _MOST_MERGED * n_steps, is_large


def _loses_any(distinct: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        narrow = distinct.astype(np.float32)
    return bool((narrow[:-1] == narrow[1:]).any() or (np.isinf(narrow) > np.isinf(distinct)).any())
