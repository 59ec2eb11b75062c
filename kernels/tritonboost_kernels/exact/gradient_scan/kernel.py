"""Triton code for the prefix sums of gradients at the start of each run."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import FINISHED, TILE
from tritonboost_kernels.exact.entries.kernel import (
    first_open_node,
    locate_tile,
    read_rows,
    scan_block,
)
from tritonboost_kernels.records import Gradients, Layout, Level, Nodes, SortedColumns, TileRuns
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@triton.jit
def _widen(so_far, values):
    """Take a block of `values` into a running sum, and into bounds on all its earlier values.

    Within the block the sum cannot climb by more than the positive values, so no scan is needed.
    """
    total, low, high = so_far
    change, rise = tl.sum(values), tl.sum(tl.maximum(values, 0))
    return total + change, tl.minimum(low, total + change - rise), tl.maximum(high, total + rise)


@triton.jit
def _add_node(end, node, entries):
    """Make `node` the one at this `end` of a run, and add its entries in the block to its sums."""
    _, nodes, gradient, hessian = entries
    return (
        node,
        tl.where(end[0] == node, end[1], 0) + tl.sum(tl.where(nodes == node, gradient, 0)),
        tl.where(end[0] == node, end[2], 0) + tl.sum(tl.where(nodes == node, hessian, 0)),
    )


@triton.jit
def _extend(run, in_run, entries, tries_right):
    """Add the `entries` of a block that are `in_run` to what is known of a run.

    That is its size, its first and its last node with their sums, and `_widen` of both channels.
    """
    size, first, last, gradients, hessians = run
    index, node, gradient, hessian = entries
    first_node = first[0]
    if size == 0:
        first_node = tl.max(tl.where(index == tl.min(tl.where(in_run, index, TILE)), node, -1))
    if tries_right:
        last_node = tl.max(tl.where(index == tl.max(tl.where(in_run, index, -1)), node, -1))
        last = _add_node(last, tl.where(last_node < 0, last[0], last_node), entries)
    return (
        size + tl.sum(in_run.to(tl.int32)), _add_node(first, first_node, entries), last,
        _widen(gradients, tl.where(in_run, gradient, 0)),
        _widen(hessians, tl.where(in_run, hessian, 0)),
    )  # fmt: skip


@triton.jit
def _store_run(runs, number, run):
    size, first, last, gradients, hessians = run
    tl.store(runs.size + number, size)
    for side in tl.static_range(2):
        tl.store(runs.ranges + 4 * number + side, gradients[1 + side])
        tl.store(runs.ranges + 4 * number + 2 + side, hessians[1 + side])
    for missing_left in tl.static_range(2):
        end = first if missing_left else last  # a scan down the run ends in its first node
        place = missing_left * 2 * tl.num_programs(0) + number
        tl.store(runs.last_node + place, end[0])
        tl.store(runs.last_sums + 2 * place, end[1])
        tl.store(runs.last_sums + 2 * place + 1, end[2])


@tuned([config(1, BLOCK=256), config(4, BLOCK=1024)], overlapped=True)
def _sum_tiles_kernel(
    layout, columns, entries_ptr, wide_ptr, level, nodes, runs, size_class, BLOCK: tl.constexpr
):
    """One program owns a tile, which becomes two runs.

    One gather for each entry fetches its row's node, gradient and hessian, and takes all the time.
    Only the last node of a run carries over to the next, so a few reductions do, with no scan.
    """
    await_inputs()
    tile = tl.program_id(0)
    feature, first_tile, n_tiles = locate_tile(layout, tile)
    skipped = (tile - first_tile) * TILE
    size = tl.minimum(tl.load(columns.lengths + feature) - skipped, TILE)
    start, first_open = tl.load(layout.start + feature) + skipped, first_open_node(level, nodes)
    tries_right = tl.load(layout.tries_right + feature) > 0
    zero = tl.zeros([], tl.int32 if wide_ptr is None else tl.int64)
    no_node = tl.full([], -1, tl.int32), zero, zero
    left = tl.zeros([], tl.int32), no_node, no_node, (zero, zero, zero), (zero, zero, zero)
    right = left
    for base in range(0, size, BLOCK):
        index = base + tl.arange(0, BLOCK)
        row = tl.load(columns.row + start + index, index < size, 0, eviction_policy="evict_first")
        node, gradient, hessian = read_rows(entries_ptr, wide_ptr, row, index < size)
        sides = tl.where(node < first_open, FINISHED, ~node & 1)
        tl.store(runs.sides + start + index, sides.to(tl.uint8), index < size)
        left = _extend(left, sides == 0, (index, node, gradient, hessian), tries_right)
        right = _extend(right, sides == 1, (index, node, gradient, hessian), tries_right)
    _store_run(runs, first_tile + tile, left)
    _store_run(runs, first_tile + n_tiles + tile, right)


@tuned([config(1, BLOCK_RUNS=64), config(8, BLOCK_RUNS=512)], overlapped=True)
def _scan_runs_kernel(layout, runs, new_lengths_ptr, n_runs, size_class, BLOCK_RUNS: tl.constexpr):
    """One program owns a column in one direction, and scans over its runs' totals.

    There are two runs for every `TILE` entries, so this is little work beside the other kernels'.
    """
    await_inputs()
    feature, missing_left = tl.program_id(0), tl.program_id(1)
    first = 2 * tl.load(layout.first_tile + feature)
    count = 2 * tl.load(layout.first_tile + feature + 1) - first
    if missing_left == 0:
        length = 0
        for base in range(0, count, BLOCK_RUNS):
            index = base + tl.arange(0, BLOCK_RUNS)
            size = tl.load(runs.size + first + index, index < count, 0)
            tl.store(runs.start + first + index, length + tl.cumsum(size, 0) - size, index < count)
            length += tl.sum(size)
        tl.store(new_lengths_ptr + feature, length)

    if missing_left + tl.load(layout.tries_right + feature) > 0:
        stride = 1 - 2 * missing_left
        first += missing_left * (n_runs + count - 1)
        carry = tl.full([], -1, tl.int32), tl.zeros([], tl.int64), tl.zeros([], tl.int64)
        for base in range(0, count, BLOCK_RUNS):
            index = base + tl.arange(0, BLOCK_RUNS)
            place, inside = first + stride * index, index < count
            earlier, has_earlier = place - stride, inside & (index > 0)
            sums, carry = scan_block(
                tl.load(runs.last_node + earlier, has_earlier, -1),
                tl.load(runs.last_sums + 2 * earlier, has_earlier, 0),
                tl.load(runs.last_sums + 2 * earlier + 1, has_earlier, 0),
                carry,
            )
            tl.store(runs.carried_node + place, sums[0], inside)
            tl.store(runs.carried_sums + 2 * place, sums[1], inside)
            tl.store(runs.carried_sums + 2 * place + 1, sums[2], inside)


def scan_gradients(
    layout: Layout,
    columns: SortedColumns,
    gradients: Gradients,
    level: Level,
    nodes: Nodes,
    runs: TileRuns,
    new_lengths: torch.Tensor,
) -> None:
    """Plan the regrouping of the columns, and sum gradients up to each run; see the reference."""
    n_tiles, n_features = len(layout.feature), len(new_lengths)
    _sum_tiles_kernel[(n_tiles,)](
        layout, columns, gradients.entries, gradients.wide, level, nodes, runs, size_class(n_tiles)
    )
    _scan_runs_kernel[(n_features, 2)](
        layout, runs, new_lengths, 2 * n_tiles, size_class(n_tiles // n_features)
    )
