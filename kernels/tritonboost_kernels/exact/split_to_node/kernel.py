"""Triton code for turning each open node's winning entry into a split."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import encode_candidate, encode_split
from tritonboost_kernels.exact.entries.kernel import (
    decode_winner,
    load_carry,
    locate_tile,
    open_run,
    read_rows,
)
from tritonboost_kernels.exact.split_to_node.reference import CLEARANCE
from tritonboost_kernels.records import Gradients, Layout, Level, Nodes, SortedColumns, TileRuns
from tritonboost_kernels.tuning import config, size_class, tuned

_CLEARANCE = tl.constexpr(CLEARANCE)


@triton.jit
def _threshold(value, next_value, has_next, stride):
    low, high = tl.minimum(value, next_value), tl.maximum(value, next_value)
    middle = (low + high) * 0.5
    between = tl.where((low < middle) & (middle <= high), middle, high)
    beyond = value + stride * (tl.abs(value) + _CLEARANCE)
    return tl.where(has_next, between, tl.where(beyond == beyond, beyond, 0.0)) + 0.0


@tuned([config(1, BLOCK=128), config(8, BLOCK=2048)])
def _read_splits_kernel(
    layout, columns, runs, entries_ptr, wide_ptr, level, winners_ptr, nodes, thresholds_ptr, n_runs,
    n_rows, size_class, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns an open node, and repeats the scan of one run as far as the winner.

    That is at most `TILE` entries for each node, and spares the search from storing any sums.
    """
    is_open = tl.program_id(0) < tl.load(level.size)
    node = tl.load(level.node + tl.program_id(0), is_open, 0)
    winner = tl.load(winners_ptr + node, is_open, 0)
    if winner > 0:
        gain, visit, last_step = decode_winner(winner)
        feature, first_tile, n_tiles = locate_tile(layout, visit // 2)
        visit -= 2 * first_tile
        missing_left = visit // n_tiles
        tile = tl.where(missing_left > 0, 2 * n_tiles - 1 - visit, visit)
        run = 2 * first_tile + (~node & 1) * n_tiles + tile
        _, first, stride = open_run(runs, run, missing_left)
        rows_ptr = columns.row + tl.load(layout.start + feature)
        values_ptr = layout.by_column + feature.to(tl.int64) * n_rows

        carried_node, gradient, hessian = load_carry(runs, run, missing_left, n_runs)
        gradient = tl.where(carried_node == node, gradient, 0)
        hessian = tl.where(carried_node == node, hessian, 0)
        for base in range(0, last_step + 1, BLOCK):
            step = base + tl.arange(0, BLOCK)
            row = tl.load(rows_ptr + first + stride * step, step <= last_step, 0)
            owner, gradients, hessians = read_rows(entries_ptr, wide_ptr, row, step <= last_step)
            gradient += tl.sum(tl.where(owner == node, gradients, 0))
            hessian += tl.sum(tl.where(owner == node, hessians, 0))
        gradient = tl.where(missing_left > 0, tl.load(nodes.sums + 2 * node) - gradient, gradient)
        hessian = tl.where(missing_left > 0, tl.load(nodes.sums + 2 * node + 1) - hessian, hessian)
        tl.store(nodes.left_sums + 2 * node, gradient)
        tl.store(nodes.left_sums + 2 * node + 1, hessian)
        tl.store(nodes.best + node, encode_candidate(gain, encode_split(feature, missing_left, 0)))

        following = first + stride * (last_step + 1)
        has_next = (following >= 0) & (following < tl.load(columns.lengths + feature))
        next_row = tl.load(rows_ptr + following, has_next, 0)
        has_next &= tl.load(entries_ptr + next_row).to(tl.int32) == node
        value = tl.load(values_ptr + tl.load(rows_ptr + following - stride))
        next_value = tl.load(values_ptr + next_row, has_next, 0.0)
        tl.store(thresholds_ptr + node, _threshold(value, next_value, has_next, stride))


def read_splits(
    layout: Layout,
    columns: SortedColumns,
    runs: TileRuns,
    gradients: Gradients,
    level: Level,
    winners: torch.Tensor,
    nodes: Nodes,
    thresholds: torch.Tensor,
    *,
    max_open: int,
) -> None:
    """Turn each open node's winner into a split with a threshold; see `reference.read_splits`."""
    _read_splits_kernel[(max_open,)](
        layout, columns, runs, gradients.entries, gradients.wide, level, winners, nodes, thresholds,
        len(runs.size), layout.by_column.shape[1], size_class(max_open),
    )  # fmt: skip
