"""Numba code for sending sparse rows through a round's trees. A thread takes a range of rows.

It writes a row's bins over a copy of the absent ones, so that no split has to search.
"""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.common.routing.compiled import goes_right
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.records import GrownTrees
from tritonboost_kernels.sparse.columns.compiled import column_of
from tritonboost_kernels.sparse.records import SparseRows


@threaded
def _walk_sparse_rows(task, n_tasks, table, grown, rate, margins):
    bins = empty(len(table.absent), np.uint8)
    for column in range(len(bins)):
        bins[column] = table.absent[column]
    for row in range(*share_of(task, n_tasks, margins.shape[1])):
        start, stop = uint64(table.start[row]), uint64(table.start[row + uint64(1)])
        for entry in range(start, stop):
            bins[uint32(table.column[entry])] = table.bin[entry]
        for tree in range(len(margins)):
            node = uint32(0)
            while grown.left[tree, node]:
                split = grown.split[tree, node]
                bin = bins[column_of(table.columns, tree, split >> 9)]
                node = uint32(grown.left[tree, node] + goes_right(bin, split))
            margins[tree, row] += grown.weight[tree, node] * rate
        for entry in range(start, stop):
            bins[uint32(table.column[entry])] = table.absent[uint32(table.column[entry])]


def walk_sparse_rows(
    table: SparseRows, grown: GrownTrees, rate: float, margins: np.ndarray
) -> None:
    """Add the round's trees to the rows' margins; see the reference."""
    table = SparseRows(*map(read_only, table))
    _walk_sparse_rows(plan_tasks(margins.size, 4000), table, grown, np.float32(rate), margins)
