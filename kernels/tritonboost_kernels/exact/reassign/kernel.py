"""Triton code for moving rows from the nodes just split to their children."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import TILE
from tritonboost_kernels.common.routing.kernel import sends_missing_left, split_feature
from tritonboost_kernels.exact.entries.kernel import locate_tile
from tritonboost_kernels.records import Layout, Level, Nodes, SortedColumns
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_STRETCH = tl.constexpr(256)  # entries that are skipped together


@triton.jit
def _read_split(nodes, entries_ptr, row, feature):
    """The row's node, that node's split, and whether it was split on `feature`."""
    node = tl.load(entries_ptr + row).to(tl.int32)
    split = tl.load(nodes.split + node)
    return node, split, (tl.load(nodes.left + node) > 0) & (split_feature(split) == feature)


@tuned([config(2, BLOCK=512), config(4, BLOCK=1024)], overlapped=True)
def _mark_strays_kernel(
    layout, columns, nodes, thresholds_ptr, entries_ptr, strays_ptr, size_class, BLOCK: tl.constexpr
):
    """One program owns a tile, and marks its rows that go against the default direction.

    Most stretches of a column lie inside a node that was split on another feature. Their first and
    last entries show that, and the rest are never read.
    """
    await_inputs()
    tile = tl.program_id(0)
    feature, first_tile, _ = locate_tile(layout, tile)
    skipped = (tile - first_tile) * TILE
    first = tl.load(layout.start + feature) + skipped
    size = tl.minimum(tl.load(columns.lengths + feature) - skipped, TILE)
    stretch = tl.arange(0, TILE // _STRETCH)
    start, stop = stretch * _STRETCH, tl.minimum((stretch + 1) * _STRETCH, size)
    first_row = tl.load(columns.row + first + start, start < size, 0)
    last_row = tl.load(columns.row + first + stop - 1, start < size, 0)
    first_node, _, is_needed = _read_split(nodes, entries_ptr, first_row, feature)
    is_needed |= first_node != tl.load(entries_ptr + last_row).to(tl.int32)
    needed = tl.sum((is_needed & (start < size)).to(tl.int32) << stretch)  # a bit for each
    for base in range(0, tl.where(needed > 0, size, 0), BLOCK):
        if needed >> base // _STRETCH & 2 ** (BLOCK // _STRETCH) - 1 > 0:
            index = base + tl.arange(0, BLOCK)
            is_read = (index < size) & (needed >> index // _STRETCH & 1 > 0)
            row = tl.load(columns.row + first + index, is_read, 0)
            node, split, is_used = _read_split(nodes, entries_ptr, row, feature)
            is_used &= is_read
            value = tl.load(columns.value + first + index, is_used, 0.0)
            is_left = value < tl.load(thresholds_ptr + node)
            tl.store(strays_ptr + row, 1, is_used & (is_left != sends_missing_left(split)))


@tuned(
    [config(4, BLOCK_ROWS=128), config(4, BLOCK_ROWS=512)],
    restore_value=["entries_ptr", "strays_ptr"],
    overlapped=True,
)
def _move_rows_kernel(
    nodes, n_new_splits_ptr, strays_ptr, entries_ptr, level, n_rows, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, which it updates in one contiguous pass.

    It lists the children in the same launch, since there are never more children than rows.
    """
    await_inputs()
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    entry = tl.load(entries_ptr + row, row < n_rows, 0)
    is_stray = tl.load(strays_ptr + row, row < n_rows, 0) > 0
    node = entry.to(tl.int32)
    left = tl.load(nodes.left + node)
    is_left = sends_missing_left(tl.load(nodes.split + node)) != is_stray
    child = tl.where(is_left, left, left + 1)
    tl.store(entries_ptr + row, entry + (child - node), (row < n_rows) & (left > 0))
    tl.store(strays_ptr + row, 0, is_stray)

    size = 2 * tl.load(n_new_splits_ptr)
    tl.store(level.size, size, tl.program_id(0) == 0)
    tl.store(level.node + row, 2 * tl.load(nodes.n_splits) + 1 - size + row, row < size)


def reassign_rows(
    layout: Layout,
    columns: SortedColumns,
    nodes: Nodes,
    thresholds: torch.Tensor,
    n_new_splits: torch.Tensor,
    strays: torch.Tensor,
    entries: torch.Tensor,
    level: Level,
) -> None:
    """Move each row of a split node to its child, and open the children; see the reference."""
    n_tiles, n_rows = len(layout.feature), len(strays)
    _mark_strays_kernel[(n_tiles,)](
        layout, columns, nodes, thresholds, entries, strays, size_class(n_tiles)
    )
    _move_rows_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        nodes, n_new_splits, strays, entries, level, n_rows, size_class(n_rows)
    )
