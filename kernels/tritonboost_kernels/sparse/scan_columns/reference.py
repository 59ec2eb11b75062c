"""NumPy reference for split evaluation on sparse columns."""

import numpy as np

from tritonboost_kernels.common.gain.reference import split_gain
from tritonboost_kernels.common.routing.reference import encode_candidate, encode_split
from tritonboost_kernels.records import Constraints, Gradients, Level, Nodes, Regularisation
from tritonboost_kernels.sparse.columns.reference import columns_of, read_pairs
from tritonboost_kernels.sparse.records import LevelSplits, LongCells, SparseColumns


def scan_columns(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: np.ndarray,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    long_cells: LongCells,
    shared: LevelSplits | None,
    *,
    max_open: int,
) -> None:
    """Find each open node's best split: that of `scan_histograms` for the table's dense form.

    The sums of an absent bin are the node's less those of the column's other cells, which is exact
    in integers. This reference makes each node's histogram. The kernel and the compiled loop keep
    none: they score a column for all nodes while they read it.

    - `gradients`: `pairs` is read, or `wide` in high precision.
    - `row_nodes`: int32 (trees, rows), each row's node.
    - `level`: the open nodes, at most `max_open` in each tree. They are its newest, in order.
    - `rules`, `constraints`: what makes a split valid, and its gain. See `common.gain`.
    - `nodes`: `best` gets each open node's best candidate. It must start at 0, and stays 0 if no
      split gains anything.
    - `long_cells`: for the kernel.
    - `shared`: for symmetric trees, or None. Its `best` gets the candidate whose gains have the
      highest sum, as in `sum_level_gains`, and `nodes` is left alone.
    """
    for tree, size in enumerate(level.size):
        column = columns_of(table.columns, tree)
        n_boundaries = np.diff(table.first_cell)[column] - 1
        feature = np.repeat(np.arange(len(column)), n_boundaries)
        boundary = np.arange(len(feature)) - (np.cumsum(n_boundaries) - n_boundaries)[feature]
        splits = encode_split(feature, np.arange(2)[:, None], boundary)
        first, last = table.first_cell[column][feature], table.first_cell[column + 1][feature] - 1
        direction = None if constraints.monotone is None else constraints.monotone[feature]
        totals = np.zeros(splits.shape)
        for index, node in enumerate(level.node[tree, :size]):
            sums = _sum_cells(table, gradients, row_nodes, nodes, tree, node)
            before = np.cumsum(sums, axis=1) - sums
            below = before[:, first + boundary] - before[:, first]
            left = np.stack([below, below + sums[:, last]], axis=1)
            gain = split_gain(left, tree, np.array([[node]]), rules, direction, nodes)
            if constraints.allowed is not None:
                gain = np.where(constraints.allowed[tree, index, feature] == 1, gain, 0)
            if shared is None:
                nodes.best[tree, node] = _choose(gain, splits)
            totals += gain
        if shared is not None:
            shared.best[tree] = _choose(totals.astype(np.float32), splits)


def _sum_cells(
    table: SparseColumns,
    gradients: Gradients,
    row_nodes: np.ndarray,
    nodes: Nodes,
    tree: int,
    node: int,
) -> np.ndarray:
    """A node's histogram: int64 (2, cells)."""
    entry = np.flatnonzero(row_nodes[tree, table.row] == node)
    sums, first = np.zeros((len(table.start) - 1, 2), np.int64), table.first_cell[:-1]
    cell = np.searchsorted(table.start, entry, side="right") - 1
    np.add.at(sums, cell, read_pairs(gradients, tree, table.row[entry]))
    absent = np.minimum(first + table.absent, table.first_cell[1:] - 1)
    sums[absent] = nodes.sums[tree, node] - np.add.reduceat(sums, first)
    return sums.T


def _choose(gain: np.ndarray, splits: np.ndarray) -> int:
    return encode_candidate(gain, splits).max(initial=0, where=gain > 0)
