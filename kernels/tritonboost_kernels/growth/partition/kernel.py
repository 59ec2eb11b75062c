"""Triton code for moving the rows of split nodes to their children."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import goes_left, split_column
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.records import Bins, Nodes, Segments
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@triton.jit
def claim_places(sizes_ptr, is_left, count, length):
    """Where a block's first `count` rows go in a segment of `length` rows.

    The left child fills from the front and the right one from the back, so a block can claim its
    places without knowing where the two will meet. `sizes_ptr` is an int64 that counts both.
    Also returns the rows that each child has so far.
    """
    lefts, n_left = tl.cumsum(is_left.to(tl.int32), 0), tl.sum(is_left.to(tl.int32))
    claimed = tl.atomic_add(sizes_ptr, (count - n_left).to(tl.int64) << 32 | n_left, sem="relaxed")
    front, n_right = claimed.to(tl.int32), (claimed >> 32).to(tl.int32) + count - n_left
    rights = tl.arange(0, is_left.shape[0]) - lefts
    return tl.where(is_left, front + lefts - 1, length - n_right + rights), front + n_left, n_right


@tuned(
    [config(4, BLOCK_ROWS=256), config(4, BLOCK_ROWS=512), config(4, BLOCK_ROWS=1024)],
    key=["size_class", "segment_class"],
    reset_to_zero=["child_sizes_ptr"],
    overlapped=True,
)
def _partition_kernel(
    by_column_ptr, columns_ptr, splits_ptr, to_partition, entries_ptr, child_sizes_ptr, n_rows,
    n_features, capacity, size_class, segment_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one segment's entries.

    It reads one byte of the table for each row, and claims its places in both children with a
    single atomic, so a level takes one pass and no sort. Segment s starts at block
    `before // BLOCK_ROWS + s`.
    """
    await_inputs()
    block, tree = tl.program_id(0), tl.program_id(1).to(tl.int64)
    root = tree * capacity
    n_segments = tl.load(to_partition.size + tree)
    last_position = (block + 1).to(tl.int64) * BLOCK_ROWS - 1
    segment = find_segment(to_partition.before + root, n_segments, last_position, BLOCK_ROWS)
    node = tl.load(to_partition.node + root + segment)
    start = tl.load(to_partition.start + root + segment)
    length = tl.load(to_partition.stop + root + segment) - start
    block -= tl.load(to_partition.before + root + segment) // BLOCK_ROWS + segment

    if (n_segments > 0) & (block < tl.cdiv(length, BLOCK_ROWS)):
        entries_ptr += tree * 2 * n_rows
        count = tl.minimum(length - block * BLOCK_ROWS, BLOCK_ROWS)
        index = tl.arange(0, BLOCK_ROWS)
        entry = tl.load(entries_ptr + start + block * BLOCK_ROWS + index, index < count, 0)
        split = tl.load(splits_ptr + root + node)
        column = split_column(columns_ptr, tree, n_features, split)
        bins = tl.load(by_column_ptr + column.to(tl.int64) * n_rows + entry.to(tl.int32))
        is_left = goes_left(bins, split) & (index < count)
        sizes_ptr = child_sizes_ptr.to(tl.pointer_type(tl.int64)) + root + segment
        place, _, _ = claim_places(sizes_ptr, is_left, count, length)
        target_ptr = entries_ptr + tl.where(start < n_rows, start + n_rows, start - n_rows)
        tl.store(target_ptr + place, entry, index < count)


def partition_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    entries: torch.Tensor,
    child_sizes: torch.Tensor,
    *,
    max_segments: int,
) -> None:
    """Partition each split node's entries between its two children; see the reference."""
    n_rows = len(bins.by_row)
    n_trees, capacity = nodes.left.shape
    _partition_kernel[lambda tile: (n_rows // tile["BLOCK_ROWS"] + max_segments, n_trees)](
        bins.by_column, bins.columns, nodes.split, to_partition, entries, child_sizes, n_rows,
        len(bins.n_cuts), capacity, size_class(n_trees * n_rows), size_class(max_segments),
    )  # fmt: skip
