"""NumPy reference for what the exact method's ops share.

The exact method grows one tree at a time, so every tree axis here has length 1. A *scan* sums
gradients along a sorted column: up it to try missing values on the right, or down it to try them on
the left. `records.TileRuns` describes tiles and runs.

A *winner* is an int64 that is larger for a better split: its gain's float32 bits, then its rank.
The rank follows XGBoost's `exact`: the lowest feature, then the scan up the column before the scan
down it, then the entry that the scan meets first.
"""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.records import Gradients, Layout, Level, Nodes, SortedColumns

LAST_RANK = (1 << 32) - 1


def each_column(layout: Layout, columns: SortedColumns) -> Iterator[tuple[int, slice]]:
    """Yield each feature with the slice of `columns` that its remaining entries fill."""
    for feature, length in enumerate(columns.lengths.tolist()):
        yield feature, slice(layout.start[feature], layout.start[feature] + length)


def runs_of(layout: Layout, feature: int) -> slice:
    """The slice of a feature's runs in the arrays of `TileRuns`."""
    return slice(2 * int(layout.first_tile[feature]), 2 * int(layout.first_tile[feature + 1]))


def scans_of(layout: Layout, feature: int) -> Iterator[tuple[int, slice]]:
    """Yield each scan of a feature: 1 if missing values go left, and its order as a slice."""
    if layout.tries_right[feature]:
        yield 0, slice(None)
    yield 1, slice(None, None, -1)


def first_open_node(level: Level, nodes: Nodes) -> int:
    """The lowest number of an open node. The open nodes are the newest."""
    return int(2 * nodes.n_splits[0] + 1 - level.size[0])


def read_rows(gradients: Gradients, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's node, int32 (rows,), and its gradient and hessian, int64 (2, rows)."""
    entries = gradients.entries[0].take(rows)
    if gradients.wide is None:
        return entries.astype(np.int32), np.stack([entries >> 48, entries << 16 >> 48])
    return entries.astype(np.int32), gradients.wide[0].take(rows, axis=0).T


def running_sums(node: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Inclusive prefix sums of `amounts`, (2, entries), that restart where `node` changes."""
    sums = np.cumsum(amounts, axis=1)
    heads = np.flatnonzero(np.diff(node, prepend=-1))
    before = sums[:, heads] - amounts[:, heads]
    return sums - np.repeat(before, np.diff(heads, append=len(node)), axis=1)
