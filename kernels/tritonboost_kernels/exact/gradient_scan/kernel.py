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
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def _store_last_sums(runs, place, node, gradient, hessian, in_run, scan_order):
    """Store the node in which a scan of the run ends, and that node's sums within the run.

    `scan_order` rises in the order of the scan.
    """
    latest = tl.max(tl.where(in_run, scan_order, -1))
    last_node = tl.max(tl.where(scan_order == latest, node, -1))
    tl.store(runs.last_node + place, last_node)
    tl.store(runs.last_sums + 2 * place, tl.sum(tl.where(node == last_node, gradient, 0)))
    tl.store(runs.last_sums + 2 * place + 1, tl.sum(tl.where(node == last_node, hessian, 0)))


@tuned([config(4), config(8), config(16)])
def _sum_tiles_kernel(
    layout, columns, entries_ptr, wide_ptr, level, nodes, runs, size_class
):  # fmt: skip
    """One program owns a tile, which becomes two runs.

    One gather for each entry fetches its row's node, gradient and hessian. Only the last node of a
    run carries over to the next, so a few reductions do, with no scan.
    """
    tile, n_runs = tl.program_id(0), 2 * tl.num_programs(0)
    feature, first_tile, n_tiles = locate_tile(layout, tile)
    index = tl.arange(0, TILE)
    skipped = (tile - first_tile) * TILE
    inside = index < tl.load(columns.lengths + feature) - skipped
    first = tl.load(layout.start + feature) + skipped
    row = tl.load(columns.row + first + index, inside, 0, eviction_policy="evict_first")
    node, gradient, hessian = read_rows(entries_ptr, wide_ptr, row, inside)
    sides = tl.where(node < first_open_node(level, nodes), FINISHED, ~node & 1)
    tl.store(runs.sides + first + index, sides.to(tl.uint8), inside)

    tries_right = tl.load(layout.tries_right + feature) > 0
    for side in tl.static_range(2):
        run, in_run = first_tile + side * n_tiles + tile, sides == side
        tl.store(runs.size + run, tl.sum(in_run.to(tl.int32)))
        _store_last_sums(runs, n_runs + run, node, gradient, hessian, in_run, -index + TILE)
        if tries_right:
            _store_last_sums(runs, run, node, gradient, hessian, in_run, index)


@tuned([config(1, BLOCK_RUNS=64), config(8, BLOCK_RUNS=512)])
def _scan_runs_kernel(layout, runs, new_lengths_ptr, n_runs, size_class, BLOCK_RUNS: tl.constexpr):
    """One program owns a column in one direction, and scans over its runs' totals.

    There are two runs for every `TILE` entries, so this is little work beside the other kernels'.
    """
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
