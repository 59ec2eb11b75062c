"""Triton code for listing the new children and planning their histograms."""

import torch
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import lighter_side
from tritonboost_kernels.common.segments.kernel import append_segments
from tritonboost_kernels.records import Level, Nodes, Segments
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@tuned([config(4, BLOCK_NODES=128), config(8, BLOCK_NODES=512)], overlapped=True)
def _open_children_kernel(
    partitioned, child_sizes_ptr, total_sizes_ptr, nodes, level, to_build, n_rows, first_parent,
    stop_parent, first_slot, subtract, capacity, size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program owns a tree, with one element for each child. `subtract` is 0 or 1.

    It reads nodes but no rows, so it is tiny and bound by its launch unless the level is very
    large.
    """
    await_inputs()
    tree = tl.program_id(0).to(tl.int64)
    root = tree * capacity
    size = 2 * tl.maximum(
        tl.minimum(tl.load(partitioned.size + tree), stop_parent) - first_parent, 0
    )
    n_built_rows = 0
    for base in range(0, size, BLOCK_NODES):
        index = base + tl.arange(0, BLOCK_NODES)
        inside, side = index < size, index & 1
        place = root + first_parent + (index >> 1)
        parent = root + tl.load(partitioned.node + place, inside, 0)
        left, parent_slot = tl.load(nodes.left + parent), tl.load(nodes.slot + parent)
        start = tl.load(partitioned.start + place, inside, 0)
        length = tl.load(partitioned.stop + place, inside, 0) - start
        first_size = tl.load(child_sizes_ptr + 2 * place, inside, 0)
        if total_sizes_ptr is None:
            is_built = side == lighter_side(nodes, root + left, inside)
            is_first = is_built
        else:
            total_left = tl.load(total_sizes_ptr + 2 * place, inside, 0)
            total_right = tl.load(total_sizes_ptr + 2 * place + 1, inside, 0)
            is_built = (side == (total_right < total_left).to(tl.int32)) | (subtract == 0)
            is_first = side == 0
            start = tl.where(start < n_rows, start + n_rows, start - n_rows)
        stop = start + tl.where(is_first, first_size, length)
        start += tl.where(is_first, 0, first_size)

        child = left + side
        segment = index >> subtract
        slot = tl.where(is_built, first_slot + segment, parent_slot)
        tl.store(nodes.start + root + child, start, inside)
        tl.store(nodes.stop + root + child, stop, inside)
        tl.store(nodes.slot + root + child, slot, inside)
        tl.store(level.node + root + index, child, inside)
        tl.store(level.slot + root + index, slot, inside)
        tl.store(
            level.sibling_slot + root + index, tl.where(is_built, -1, first_slot + segment), inside
        )
        n_built_rows = append_segments(
            to_build, root + segment, child, start, stop, inside & is_built, n_built_rows
        )

    tl.store(level.size + tree, size)
    tl.store(to_build.size + tree, size >> subtract)
    tl.store(to_build.n_rows + tree, n_built_rows)


def open_children(
    partitioned: Segments,
    child_sizes: torch.Tensor,
    total_sizes: torch.Tensor | None,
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
    n_trees, capacity = nodes.left.shape
    _open_children_kernel[(n_trees,)](
        partitioned, child_sizes, total_sizes, nodes, level, to_build, n_rows, parents.start,
        parents.stop, first_slot, int(subtract), capacity, size_class(len(parents)),
    )  # fmt: skip
