"""NumPy reference for sending training and evaluation rows through a round's trees."""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.common.hashing.reference import is_sampled
from tritonboost_kernels.common.routing.reference import decode_split, goes_left, split_column
from tritonboost_kernels.records import (
    N_BINS,
    Bins,
    GrownTrees,
    RandomStream,
    RawTable,
    SiftedTable,
    WalkedTable,
)

_ROWS_AT_ONCE = 1 << 14  # keeps the temporaries in the processor's cache


def walk_trees(table: WalkedTable, grown: GrownTrees, rate: float, margins: np.ndarray) -> None:
    """Add the round's trees to the rows' margins.

    - `table`: the rows. `Bins` and a `RawTable` are walked from the root, a `SiftedTable` takes one
      step from each row's node, and a `SortedTable` knows its leaves already.
    - `grown`: one tree for each output.
    - `rate`: the learning rate.
    - `margins`: float32 (outputs, rows). Each gets `rate` times the weight of its row's leaf added.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        for output, rows, leaves in _walk(table, grown):
            margins[output, rows] += grown.weight[output].take(leaves) * np.float32(rate)


def locate_rows(
    table: WalkedTable, grown: GrownTrees, sampling: RandomStream, share: int, leaves: np.ndarray
) -> None:
    """Find the leaf of each sampled row in the round's trees.

    - `table`, `grown`: as for `walk_trees`.
    - `sampling`, `share`: the round's subsample; see `is_sampled`.
    - `leaves`: int32 (outputs, rows), filled with node numbers, and -1 for rows not sampled.
    """
    for output, rows, reached in _walk(table, grown):
        leaves[output, rows] = reached
    leaves[:, ~is_sampled(sampling, share, np.arange(leaves.shape[1]))] = -1


def _walk(table: WalkedTable, grown: GrownTrees) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Yield an output, a slice of the rows, and their leaves in that output's tree."""
    if isinstance(table, SiftedTable):
        return _walk_bins(table.bins, table.row_nodes, grown)
    if isinstance(table, Bins):
        return _walk_bins(table, None, grown)
    if isinstance(table, RawTable):
        return _walk_values(table.values, grown)
    return ((output, slice(None), leaves) for output, leaves in enumerate(table.leaves))


def _walk_values(values: np.ndarray, grown: GrownTrees) -> Iterator[tuple[int, slice, np.ndarray]]:
    rows = np.arange(len(values))
    for output, height in enumerate(grown.height):
        node = np.zeros(len(values), np.intp)
        for _ in range(height):
            left = grown.left[output, node]
            feature, missing_left, _ = decode_split(grown.split[output, node])
            value = values[rows, feature]
            is_left = (value < grown.threshold[output, node]) | np.isnan(value) & (missing_left > 0)
            node = np.where(left > 0, left + ~is_left, node)
        yield output, slice(None), node


def _walk_bins(
    bins: Bins, row_nodes: np.ndarray | None, grown: GrownTrees
) -> Iterator[tuple[int, slice, np.ndarray]]:
    n_rows, width = bins.by_row.shape
    for output, n_nodes in enumerate(grown.n_nodes):
        left, split = grown.left[output, :n_nodes], grown.split[output, :n_nodes]
        # Whether each bin goes right at each node. A leaf is its own left child.
        goes_right = ~goes_left(np.arange(N_BINS), split[:, None]) & (left > 0)[:, None]
        left = np.where(left > 0, left, np.arange(n_nodes))
        column = split_column(bins, output, split).astype(np.intp)
        for first in range(0, n_rows, _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            block = bins.by_row[rows]
            row_starts = np.arange(len(block)) * width
            node, n_steps = np.zeros(len(block), np.intp), grown.height[output]
            if row_nodes is not None:
                node[:], n_steps = row_nodes[output, rows], 1
            for _ in range(n_steps):
                row_bin = block.take(row_starts + column.take(node))
                node = left.take(node) + goes_right.take(node * N_BINS + row_bin)
            yield output, rows, node
