import torch
import triton.language as tl

from tritonboost_kernels.common.segments.kernel import append_segments
from tritonboost_kernels.records import Level, Nodes, Segments
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(2, BLOCK_NODES=64), config(16, BLOCK_NODES=512)])
def _open_children_kernel(
    partitioned, child_sizes_ptr, total_sizes_ptr, nodes, level, to_build, n_rows, first_slot,
    capacity, size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program per tree."""
    tree = tl.program_id(0).to(tl.int64)
    root = tree * capacity
    size = tl.load(partitioned.size + tree)
    n_built_rows = 0
    for base in range(0, size, BLOCK_NODES):
        index = base + tl.arange(0, BLOCK_NODES)
        inside = index < size
        place = root + index
        parent = root + tl.load(partitioned.node + place, inside, 0)
        left, parent_slot = tl.load(nodes.left + parent), tl.load(nodes.slot + parent)
        start = tl.load(partitioned.start + place, inside, 0)
        start = tl.where(start < n_rows, start + n_rows, start - n_rows)
        middle = start + tl.load(child_sizes_ptr + 2 * place, inside, 0)
        stop = middle + tl.load(child_sizes_ptr + 2 * place + 1, inside, 0)
        total_left = tl.load(total_sizes_ptr + 2 * place, inside, 0)
        build_right = tl.load(total_sizes_ptr + 2 * place + 1, inside, 0) < total_left

        for side in tl.static_range(2):
            is_built = build_right if side else ~build_right
            slot = tl.where(is_built, first_slot + index, parent_slot)
            tl.store(nodes.start + root + left + side, middle if side else start, inside)
            tl.store(nodes.stop + root + left + side, stop if side else middle, inside)
            tl.store(nodes.slot + root + left + side, slot, inside)
            listed = root + 2 * index + side
            tl.store(level.node + listed, left + side, inside)
            tl.store(level.slot + listed, slot, inside)
            tl.store(
                level.sibling_slot + listed, tl.where(is_built, -1, first_slot + index), inside
            )
        n_built_rows = append_segments(
            to_build, place, left + build_right.to(tl.int32), tl.where(build_right, middle, start),
            tl.where(build_right, stop, middle), inside, n_built_rows,
        )  # fmt: skip

    tl.store(level.size + tree, 2 * size)
    tl.store(to_build.size + tree, size)
    tl.store(to_build.n_rows + tree, n_built_rows)


def open_children(
    partitioned: Segments,
    child_sizes: torch.Tensor,
    total_sizes: torch.Tensor,
    n_rows: int,
    first_slot: int,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
) -> None:
    n_trees, capacity = nodes.left.shape
    _open_children_kernel[(n_trees,)](
        partitioned, child_sizes, total_sizes, nodes, level, to_build, n_rows, first_slot, capacity,
        size_class(first_slot),
    )  # fmt: skip
