"""Find the training columns that float32 would damage, and replace them by their ranks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.breaks import MOST_BREAKS, NUMBERS, Breaks
from tritonboost.data.columns import NUMBER
from tritonboost.data.table import Table, open_numbers

_SAMPLE_ROWS = 4096
_MOST_MERGED = 0.01  # of the sample's values. Any two measurements may be merged by chance
_EXACT_LIMIT = 1 << 24  # float32 holds every whole number up to this


def widen(
    table: Table,
    X: Any,
    kept: np.ndarray | None,
    rows: slice | None = None,
    gather: Callable[[Any], list[Any]] = lambda own: [own],
) -> Table:
    """`table` was read from the rows `kept` of X, or from all. Its values may be overwritten.

    Columns that have breaks get those of these rows as well. Others get them if they need them.
    With workers, `rows` are this one's among all, and `gather` lists what each of them gives.
    """
    columns, source = table.columns, open_numbers(X, table.columns, kept)
    rows, breaks = slice(0, len(table.values)) if rows is None else rows, dict(columns.breaks or {})
    is_idle = rows.start == rows.stop

    def find_distinct(column: int) -> np.ndarray:
        own = [] if is_idle else [np.unique(source.read(column, breaks[column].unit)[1])]
        return np.unique(np.concatenate([each for found in gather(own) for each in found]))

    damaged, suspects = list(breaks), []
    inexact = set().union(*gather([] if is_idle else source.list_inexact()))
    thresholds = columns.earlier_thresholds or {}
    inexact -= {*breaks, *(column for column, own in thresholds.items() if own is None)}
    if numeric := [each for each in columns.of_kind(NUMBER) if each in inexact]:
        n_rows = max(gather(rows.stop))
        sample = np.unique(np.arange(_SAMPLE_ROWS) * n_rows // _SAMPLE_ROWS)
        sample = sample[(sample >= rows.start) & (sample < rows.stop)] - rows.start
        own = source.take(sample, numeric), _find_largest(table, numeric, is_idle)
        samples, largest = zip(*gather(own), strict=True)
        is_merged, is_large = _judge(np.concatenate(samples), np.max(largest, axis=0))
        damaged += np.compress(is_merged, numeric).tolist()
        suspects = np.compress(is_large & ~is_merged, numeric).tolist()

    values = table.values
    for column in damaged + suspects:
        earlier = breaks.setdefault(column, Breaks.none(NUMBERS))
        distinct = find_distinct(column)
        if column in suspects and not _loses_any(distinct):
            del breaks[column]
            continue
        if (own_thresholds := thresholds.get(column)) is not None:
            earlier = Breaks.of_thresholds(own_thresholds, distinct.dtype)
        room = MOST_BREAKS - len(earlier.values)
        new = Breaks.between(earlier.unit, distinct[:: len(distinct) // room + 1])
        breaks[column] = earlier.join(new)
        if not is_idle:
            source.write_ranks(column, breaks[column], values)
    columns = replace(columns, breaks=dict(sorted(breaks.items())) or None, earlier_thresholds=None)
    return replace(table, columns=columns)


def _find_largest(table: Table, numeric: list[int], is_idle: bool) -> np.ndarray:
    """The greatest magnitude in each of these columns, as float32."""
    values = table.values
    if is_idle:
        return np.zeros(len(numeric), np.float32)
    if table.on_gpu:
        return to_host(values.nan_to_num(0, np.inf, np.inf).abs_().amax(0))[numeric]
    high, low = np.fmax.reduce(values, initial=0), np.fmin.reduce(values, initial=0)
    return np.maximum(high, -low)[numeric]


def _judge(sample: np.ndarray, largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, whether float32 merges much of its sample, and whether to look at it whole.

    Large whole numbers are ids, dates or counts, and no two of those may be merged.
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
