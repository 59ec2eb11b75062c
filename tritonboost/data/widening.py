"""Find the training columns that float32 would damage, and replace them by their ranks."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.breaks import MOST_BREAKS, NUMBERS, Breaks
from tritonboost.data.columns import Columns
from tritonboost.data.numeric import Numbers
from tritonboost.data.shard import Shard
from tritonboost.data.table import Table, open_numbers

_SAMPLE_ROWS = 4096
_MOST_MERGED = 0.01  # of the sample's values. Any two measurements may be merged by chance
_EXACT_LIMIT = 1 << 24  # float32 holds every whole number up to this


def widen(table: Table, X: Any, kept: np.ndarray | None, shard: Shard) -> Columns:
    """Overwrite the damaged columns of `table.values` with ranks, and give them their breaks.

    `table` was read from the rows `kept` of X, or from all. Columns that have breaks already get
    those of these rows as well. Others get them if they need them.
    """
    source, breaks = open_numbers(X, table.columns, kept), dict(table.columns.breaks or {})
    damaged, suspects = _survey(table, source, shard)
    thresholds = table.columns.earlier_thresholds or {}
    for column in [*breaks, *damaged, *suspects]:
        earlier = breaks.get(column, Breaks.none(NUMBERS))
        own = [] if shard.is_empty else [np.unique(source.read(column, earlier.unit)[1])]
        distinct = np.unique(np.concatenate(list(chain(*shard.collect(own)))))
        if column in suspects and not _loses_any(distinct):
            continue
        if (own_thresholds := thresholds.get(column)) is not None:
            earlier = Breaks.of_thresholds(own_thresholds, distinct.dtype)
        room = MOST_BREAKS - len(earlier.values)
        new = Breaks.between(earlier.unit, distinct[:: len(distinct) // room + 1])
        breaks[column] = earlier.join(new)
        if not shard.is_empty:
            source.write_ranks(column, breaks[column], table.values)
    breaks = dict(sorted(breaks.items()))
    return replace(table.columns, breaks=breaks or None, earlier_thresholds=None)


def _survey(table: Table, source: Numbers, shard: Shard) -> tuple[list[int], list[int]]:
    """The columns of which float32 merges much of a sample, and others that need a closer look."""
    inexact = set().union(*shard.collect([] if shard.is_empty else source.list_inexact()))
    in_sets = (at for at, own in (table.columns.earlier_thresholds or {}).items() if own is None)
    numeric = sorted(inexact.difference(table.columns.breaks or (), in_sets))
    if not numeric:
        return [], []
    rows = shard.find(np.unique(np.arange(_SAMPLE_ROWS) * shard.n_rows // _SAMPLE_ROWS))
    own = source.take(rows, numeric), _find_largest(table, numeric)
    samples, largest = zip(*shard.collect(own), strict=True)
    is_merged, is_large = _judge(np.concatenate(samples), np.max(largest, axis=0))
    suspects = np.compress(is_large & ~is_merged, numeric).tolist()
    return np.compress(is_merged, numeric).tolist(), suspects


def _find_largest(table: Table, numeric: list[int]) -> np.ndarray:
    """The greatest magnitude in each of these columns, as float32."""
    values = table.values
    if table.on_gpu:
        return to_host(values.nan_to_num(0, np.inf, np.inf).abs_().amax(0))[numeric]
    high, low = np.fmax.reduce(values, initial=0), np.fmin.reduce(values, initial=0)
    return np.maximum(high, -low)[numeric]


def _judge(sample: np.ndarray, largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two masks over the columns: float32 merges much of the sample, or may merge large values.

    Columns of the second kind are checked in full. Large whole numbers are ids, dates or counts,
    and no two of those may be merged.
    """
    ordered = np.sort(sample.T)
    with np.errstate(over="ignore"):
        narrow = ordered.astype(np.float32)
    n_steps, n_kept = ((each[:, :-1] < each[:, 1:]).sum(axis=1) for each in (ordered, narrow))
    is_whole = ~(np.floor(ordered) < ordered).any(axis=1)
    is_large = np.isinf(largest) | (is_whole & (largest >= _EXACT_LIMIT))
    return n_steps - n_kept > _MOST_MERGED * n_steps, is_large


def _loses_any(distinct: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        narrow = distinct.astype(np.float32)
    return bool((narrow[:-1] == narrow[1:]).any() or (np.isinf(narrow) > np.isinf(distinct)).any())
