"""Numba code for moving the rows of split nodes to their children.

Threads share the segments' entries evenly. Each divides a block of them, and reserves room with an
atomic add: the left child fills its parent's range from the start, and the right from the end.
"""

import numpy as np
from numba import int64, uint32, uint64

from tritonboost_kernels.common.routing.compiled import column_of, columns_of, goes_right
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import brief, internal
from tritonboost_kernels.cpu.intrinsics import atomic_add, empty
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import Bins, Nodes, Segments

_BLOCK_ROWS = 1024


@internal
def _partition_blocks(task, n_tasks, by_column, columns, splits, parents, entries, child_sizes):
    n_rows, sides = by_column.shape[1], empty((2, _BLOCK_ROWS), np.int64)
    for tree in range(len(entries)):
        low, high = share_of(task, n_tasks, parents.n_rows[tree])
        for segment in range(parents.size[tree]):
            start, stop = parents.start[tree, segment], parents.stop[tree, segment]
            split, shift = splits[tree, parents.node[tree, segment]], parents.before[tree, segment]
            column = by_column[column_of(columns, tree, split >> 9)]
            target = entries[tree, (start + n_rows) % (2 * n_rows) :]
            end = min(start + int64(high) - shift, stop)
            for first in range(max(start + int64(low) - shift, start), end, _BLOCK_ROWS):
                n_left = n_right = uint64(0)
                for place in range(uint64(first), uint64(min(first + _BLOCK_ROWS, end))):
                    sides[0, n_left] = sides[1, n_right] = entry = entries[tree, place]
                    is_right = uint64(goes_right(column[uint32(entry)], split))
                    n_left, n_right = n_left + uint64(1) - is_right, n_right + is_right
                left = uint64(atomic_add(child_sizes, tree, 2 * segment, n_left))
                before = atomic_add(child_sizes, tree, 2 * segment + 1, n_right)
                right = uint64(stop - start - before) - n_right
                for index in range(n_left):
                    target[left + index] = sides[0, index]
                for index in range(n_right):
                    target[right + index] = sides[1, index]


@brief
def _partition_rows(team, by_column, columns, splits, parents, entries, child_sizes):
    n_tasks = count_tasks(team, parents.n_rows[0] * len(entries), 4000)
    arguments = by_column, columns, splits, parents, entries, child_sizes
    run_tasks(team, _partition_blocks, n_tasks, arguments)


def partition_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    entries: np.ndarray,
    child_sizes: np.ndarray,
    *,
    max_segments: int,
) -> None:
    """Partition each split node's entries between its two children; see the reference."""
    _partition_rows(
        current_team(), read_only(bins.by_column), columns_of(bins), nodes.split, to_partition,
        entries, child_sizes.reshape(len(child_sizes), -1),
    )  # fmt: skip
