"""Numba code for moving rows down a level while they stay in place.

Each thread takes a range of rows, a block at a time. Every split passes over the whole block, which
on vectors of bytes is quicker than looking up each row's own split. Entries wait in a small queue
for each segment, and a full queue reserves its room in the node's range with one atomic add.
"""

import numpy as np
from numba import int64, uint8, uint64

from tritonboost_kernels.common.routing.compiled import column_of, columns_of
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import brief, internal
from tritonboost_kernels.cpu.intrinsics import atomic_add, empty
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import SIFTED_NODES, Bins, Gradients, Nodes, Segments

_BLOCK_ROWS = 4096
_QUEUED = 4096  # entries in all queues together


@internal
def _descend(parent, left, listed, split, column, row_nodes, is_listed):
    """Move a block's rows from `parent` to its children, and mark those that reach `listed`."""
    # Where missing values go left, adding one to a byte makes their bin the lowest.
    shift, boundary = uint8(split >> 8 & 1), uint8(split)
    last_left, is_any_left = uint8(boundary + shift - 1), boundary + shift > 0
    left, right = uint8(left + (not is_any_left)), uint8(left + 1)
    for row in range(len(row_nodes)):
        child = right if uint8(column[row] + shift) > last_left else left
        node = child if row_nodes[row] == uint8(parent) else row_nodes[row]
        row_nodes[row], is_listed[row] = node, is_listed[row] | uint8(node == uint8(listed))


@internal
def _send(queue, tree, segment, starts, child_sizes, entries):
    """Append a queue's entries to those of its segment."""
    before = atomic_add(child_sizes, tree, 2 * segment, len(queue))
    target = entries[tree, starts[tree, segment] + before :]
    for index in range(len(queue)):
        target[index] = queue[index]


@internal
def _sift_blocks(
    task, n_tasks, by_column, columns, lefts, splits, sums, parents, pairs, entries, row_nodes,
    child_sizes, depth,
):  # fmt: skip
    start, stop = row_nodes.shape[1] * task // n_tasks, row_nodes.shape[1] * (task + 1) // n_tasks
    is_listed, picked = empty(_BLOCK_ROWS, np.uint8), empty(_BLOCK_ROWS, np.uint16)
    queues, ends = empty(_QUEUED, np.int64), empty(SIFTED_NODES, np.int64)
    listed, segments = empty(SIFTED_NODES, np.int64), empty(SIFTED_NODES, np.int64)
    for tree in range(len(row_nodes)):
        room = _QUEUED  # of each queue, a power of two
        while room * parents.size[tree] > _QUEUED:
            room >>= 1
        for segment in range(parents.size[tree]):
            left = lefts[tree, parents.node[tree, segment]]
            listed[segment] = node = left + (sums[tree, left + 1, 1] < sums[tree, left, 1])
            segments[node], ends[node] = segment, segment * room

        for first in range(start, stop, _BLOCK_ROWS):
            own = row_nodes[tree, first : min(first + _BLOCK_ROWS, stop)]
            for row in range(len(own)):
                is_listed[row], own[row] = 0, own[row] if depth else 0
            for segment in range(parents.size[tree]):
                node = parents.node[tree, segment]
                left, split = lefts[tree, node], splits[tree, node]
                column = by_column[column_of(columns, tree, split >> 9), first:]
                _descend(node, left, listed[segment], split, column, own, is_listed)

            n_picked, own_pairs = uint64(0), pairs[tree, first:]
            for row in range(len(own)):  # a branch would be a coin toss
                picked[n_picked] = row
                n_picked += is_listed[row]
            for index in range(n_picked):
                child, pair = own[picked[index]], own_pairs[picked[index]]
                end = ends[child]
                queues[uint64(end)] = int64(pair) << 32 | first + picked[index]
                ends[child] = end + (pair != 0)
                if end + 1 & room - 1 == 0 and pair != 0:
                    ends[child] = end + 1 - room
                    queue = queues[ends[child] : end + 1]
                    _send(queue, tree, segments[child], parents.start, child_sizes, entries)

        for segment in range(parents.size[tree]):
            queue = queues[segment * room : ends[listed[segment]]]
            _send(queue, tree, segment, parents.start, child_sizes, entries)


@brief
def _sift_rows(
    team, by_column, columns, left, split, sums, parents, pairs, entries, row_nodes, child_sizes,
    depth,
):  # fmt: skip
    run_tasks(team, _sift_blocks, count_tasks(team, row_nodes.size, 4000), (
        by_column, columns, left, split, sums, parents, pairs, entries, row_nodes, child_sizes,
        depth,
    ))  # fmt: skip


def sift_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    gradients: Gradients,
    row_nodes: np.ndarray,
    child_sizes: np.ndarray,
    *,
    depth: int,
) -> None:
    """Move rows to their child nodes, and list those of the lighter children; see the reference."""
    _sift_rows(
        current_team(), read_only(bins.by_column), columns_of(bins), nodes.left, nodes.split,
        nodes.sums, to_partition, gradients.pairs, gradients.entries, row_nodes,
        child_sizes.reshape(len(child_sizes), -1), depth,
    )  # fmt: skip
