"""A winner is an int64 that is larger for a better split: its gain's float32 bits, then its rank.

The rank follows XGBoost's `exact`: the lowest feature, then the scan up the column before the scan
down it, then the entry that the scan meets first.
"""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.records import Gradients, Layout, Level, Nodes, SortedColumns

LAST_RANK = (1 << 32) - 1


def each_column(layout: Layout, columns: SortedColumns) -> Iterator[tuple[int, slice]]:
    for feature, length in enumerate(columns.lengths.tolist()):
        yield feature, slice(layout.start[feature], layout.start[feature] + length)


def runs_of(layout: Layout, feature: int) -> slice:
    return slice(2 * int(layout.first_tile[feature]), 2 * int(layout.first_tile[feature + 1]))


def scans_of(layout: Layout, feature: int) -> Iterator[tuple[int, slice]]:
    """1 if missing values are tried on the left, and the order of that scan."""
    if layout.tries_right[feature]:
        yield 0, slice(None)
    yield 1, slice(None, None, -1)


def first_open_node(level: Level, nodes: Nodes) -> int:
    """The open nodes are the newest."""
    return int(2 * nodes.n_splits[0] + 1 - level.size[0])


def read_rows(gradients: Gradients, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' nodes, and their gradients and hessians as (2, rows)."""
    entries = gradients.entries[0].take(rows)
    if gradients.wide is None:
        return entries.astype(np.int32), np.stack([entries >> 48, entries << 16 >> 48])
    return entries.astype(np.int32), gradients.wide[0].take(rows, axis=0).T


def running_sums(node: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Inclusive sums of `amounts`, (2, entries), that start afresh where the node changes."""
    sums = np.cumsum(amounts, axis=1)
    heads = np.flatnonzero(np.diff(node, prepend=-1))
    before = sums[:, heads] - amounts[:, heads]
    return sums - np.repeat(before, np.diff(heads, append=len(node)), axis=1)
