"""Numba code for listing the new children and planning their histograms."""

import numpy as np
from numba import int64

from tritonboost_kernels.common.segments.compiled import append_segment
from tritonboost_kernels.cpu.compiling import brief
from tritonboost_kernels.records import Level, Nodes, Segments

_NO_SIZES = np.zeros((0, 0, 2), np.int32)


@brief
def _open_children(
    partitioned, child_sizes, total_sizes, n_rows, left, sums, starts, stops, slots, level,
    to_build, first_parent, stop_parent, first_slot, subtract,
):  # fmt: skip
    for tree in range(len(level.size)):
        level.size[tree] = to_build.size[tree] = to_build.n_rows[tree] = 0
        for place in range(first_parent, min(stop_parent, partitioned.size[tree])):
            parent, start = partitioned.node[tree, place], int64(partitioned.start[tree, place])
            first_child, n_first = left[tree, parent], child_sizes[tree, place, 0]
            if len(total_sizes):  # partitioned: the left child comes first, in the other half
                smaller = int64(total_sizes[tree, place, 1] < total_sizes[tree, place, 0])
                start, leading = (start + n_rows) % (2 * n_rows), 0
                stop = start + n_first + child_sizes[tree, place, 1]
            else:  # sifted: the built child comes first
                smaller = int64(sums[tree, first_child + 1, 1] < sums[tree, first_child, 1])
                stop, leading = int64(partitioned.stop[tree, place]), smaller
            for side in range(2):
                child, index = first_child + side, level.size[tree]
                is_built = side == smaller or (len(total_sizes) > 0 and not subtract)
                fresh = first_slot + (index // 2 if subtract else index)
                starts[tree, child] = start if side == leading else start + n_first
                stops[tree, child] = start + n_first if side == leading else stop
                slots[tree, child] = fresh if is_built else slots[tree, parent]
                level.node[tree, index], level.slot[tree, index] = child, slots[tree, child]
                level.sibling_slot[tree, index] = -1 if is_built else fresh
                level.size[tree] += 1
                if is_built:
                    append_segment(to_build, tree, child, starts[tree, child], stops[tree, child])


def open_children(
    partitioned: Segments,
    child_sizes: np.ndarray,
    total_sizes: np.ndarray | None,
    n_rows: int,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
    *,
    parents: range,
    first_slot: int,
    subtract: bool,
) -> None:
    """Open the new children, and list those whose histograms are built; see the reference."""
    _open_children(
        partitioned, child_sizes, _NO_SIZES if total_sizes is None else total_sizes, n_rows,
        nodes.left, nodes.sums, nodes.start, nodes.stop, nodes.slot, level, to_build,
        parents.start, parents.stop, first_slot, subtract,
    )  # fmt: skip
