"""Numba code for moving rows down a level while they stay in place.

Each thread takes a range of rows. For a block of them it picks out the rows to list, reserves room
in their nodes' ranges with one atomic add each, and writes their entries there.
"""

import numpy as np
from numba import int64, uint8, uint64

from tritonboost_kernels.common.routing.compiled import columns_of, follow, write_route
from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.intrinsics import atomic_add
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import SIFTED_NODES, Bins, Gradients, Nodes, Segments

_BLOCK_ROWS = 8192


@internal
def _descend_alike(route, first_parent, column, row_nodes):
    """For a whole level with one split, as in a symmetric tree. It runs on vectors."""
    shift, boundary, first_child = uint8(route[1]), np.uint16(route[2]), uint8(route[3])
    for row in range(len(row_nodes)):
        place = uint8(row_nodes[row] - first_parent)
        row_nodes[row] = first_child + place + place + uint8(uint8(column[row] + shift) >= boundary)


@internal
def _sift_blocks(
    task, n_tasks, by_column, columns, left, split, sums, parents, pairs, entries, row_nodes,
    child_sizes, depth,
):  # fmt: skip
    n_rows = row_nodes.shape[1]
    start, stop = share_of(task, n_tasks, n_rows)
    routes, is_listed = np.zeros((SIFTED_NODES, 4), np.uint64), np.empty(SIFTED_NODES, np.uint8)
    listed, places = np.empty(SIFTED_NODES, np.int64), np.empty(SIFTED_NODES, np.uint64)
    picked = np.empty(_BLOCK_ROWS, np.uint32)
    for tree in range(len(row_nodes)):
        own, own_pairs, size = row_nodes[tree], pairs[tree], parents.size[tree]
        for node in range(SIFTED_NODES):
            routes[node, 0], routes[node, 2], routes[node, 3] = 0, SIFTED_NODES + 1, node
            is_listed[node] = 0
        first_parent, is_alike = parents.node[tree, 0], size == 1 << depth
        for segment in range(size):
            node = int64(parents.node[tree, segment])
            child = left[tree, node]
            write_route(routes, node, child, split[tree, node], columns, tree, n_rows)
            listed[segment] = child + (sums[tree, child + 1, 1] < sums[tree, child, 1])
            is_listed[listed[segment]] = 1
            is_alike &= split[tree, node] == split[tree, first_parent]

        for first in range(start, stop, uint64(_BLOCK_ROWS)):
            end, n_picked = min(first + uint64(_BLOCK_ROWS), stop), uint64(0)
            if depth == 0:
                own[first:end] = 0
            if is_alike:
                route = routes[first_parent]
                _descend_alike(route, first_parent, by_column[route[0] + first :], own[first:end])
            elif size:
                for row in range(first, end):
                    own[row] = follow(routes, own[row], by_column, row)
            for row in range(first, end if size else first):  # a branch would be a coin toss
                picked[n_picked] = row
                n_picked += uint64(is_listed[own[row]] & (own_pairs[row] != 0))

            for segment in range(size):
                places[listed[segment]] = 0
            for index in range(n_picked):
                places[own[picked[index]]] += uint64(1)
            for segment in range(size):
                before = atomic_add(child_sizes, tree, 2 * segment, places[listed[segment]])
                places[listed[segment]] = parents.start[tree, segment] + before
            for index in range(n_picked):
                row = picked[index]
                place = places[own[row]]
                places[own[row]] = place + uint64(1)
                entries[tree, place] = int64(own_pairs[row]) << 32 | int64(row)


@compiled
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
        current_team(), bins.by_column.ravel(), columns_of(bins), nodes.left, nodes.split,
        nodes.sums, to_partition, gradients.pairs, gradients.entries, row_nodes,
        child_sizes.reshape(len(child_sizes), -1), depth,
    )  # fmt: skip
