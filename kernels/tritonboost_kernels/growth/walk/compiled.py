"""Numba code for sending binned rows through a round's trees. Each thread takes a range of rows."""

import numpy as np
from numba import uint8, uint64

from tritonboost_kernels.common.hashing.reference import EVERY_ROW, is_sampled
from tritonboost_kernels.common.routing.compiled import column_of, columns_of
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import brief, inlined, internal
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.growth.walk import reference
from tritonboost_kernels.records import (
    N_BINS,
    Bins,
    GrownTrees,
    RandomStream,
    SiftedTable,
    WalkedTable,
)

_BLOCK_ROWS = 512
_NO_NODES, _NO_MARGINS, _NO_LEAVES = (
    np.zeros((0, 0), kind) for kind in (np.uint8, np.float32, np.int32)
)


@internal
def _write_route(routes, node, left, split, columns, tree, n_rows):
    """Fill a node's row of uint64 (nodes, 4) with what `_follow` needs. A leaf leads to itself."""
    missing_left = split >> 8 & 1
    routes[node, 0] = column_of(columns, tree, split >> 9) * n_rows if left else 0
    routes[node, 1] = missing_left
    routes[node, 2] = (split & 255) + missing_left if left else N_BINS + 1
    routes[node, 3] = left if left else node


@inlined
def _follow(routes, node, by_column, row):
    """The child that a row reaches from `node`, without a branch. `by_column` is flat."""
    node = uint64(node)
    bin = uint8(by_column[routes[node, 0] + row] + routes[node, 1])
    return routes[node, 3] + uint64(bin >= routes[node, 2])


@internal
def _walk_blocks(
    task, n_tasks, by_column, n_rows, columns, row_nodes, grown, rate, margins, leaves
):
    """Fills `margins` or `leaves`, whichever has rows."""
    start, stop = share_of(task, n_tasks, n_rows)
    nodes = empty(_BLOCK_ROWS, np.uint32)
    for tree in range(len(grown.n_nodes)):
        routes = empty((grown.n_nodes[tree], 4), np.uint64)
        for node in range(len(routes)):
            left, split = grown.left[tree, node], grown.split[tree, node]
            _write_route(routes, node, left, split, columns, tree, n_rows)
        for first in range(start, stop, uint64(_BLOCK_ROWS)):
            size = min(stop - first, uint64(_BLOCK_ROWS))
            for row in range(size):
                nodes[row] = row_nodes[tree, first + row] if len(row_nodes) else 0
            # A level at a time, so that no row waits for its own loads.
            for _ in range(1 if len(row_nodes) else grown.height[tree]):
                for row in range(size):
                    nodes[row] = _follow(routes, nodes[row], by_column, first + row)
            if len(margins):
                for row in range(size):
                    margins[tree, first + row] += grown.weight[tree, nodes[row]] * rate
            else:
                for row in range(size):
                    leaves[tree, first + row] = nodes[row]


@brief
def _walk_bins(team, by_column, n_rows, columns, row_nodes, grown, rate, margins, leaves):
    arguments = by_column, n_rows, columns, row_nodes, grown, np.float32(rate), margins, leaves
    run_tasks(team, _walk_blocks, count_tasks(team, n_rows * len(grown.n_nodes), 4000), arguments)


def _walk(
    table: Bins | SiftedTable,
    grown: GrownTrees,
    rate: float,
    margins: np.ndarray,
    leaves: np.ndarray,
) -> None:
    bins, row_nodes = table if isinstance(table, SiftedTable) else (table, _NO_NODES)
    _walk_bins(
        current_team(), read_only(bins.by_column).ravel(), len(bins.by_row), columns_of(bins),
        row_nodes, grown, float(rate), margins, leaves,
    )  # fmt: skip


def walk_trees(table: WalkedTable, grown: GrownTrees, rate: float, margins: np.ndarray) -> None:
    """Add the round's trees to the rows' margins; see the reference, which serves exact splits."""
    if isinstance(table, Bins | SiftedTable):
        _walk(table, grown, rate, margins, _NO_LEAVES)
    else:
        reference.walk_trees(table, grown, rate, margins)


def locate_rows(
    table: WalkedTable, grown: GrownTrees, sampling: RandomStream, share: int, leaves: np.ndarray
) -> None:
    """Find the leaf of each sampled row in the round's trees; see the reference."""
    if not isinstance(table, Bins | SiftedTable):
        return reference.locate_rows(table, grown, sampling, share, leaves)
    _walk(table, grown, 0, _NO_MARGINS, leaves)
    if share < EVERY_ROW:
        leaves[:, ~is_sampled(sampling, share, np.arange(leaves.shape[1]))] = -1
