"""Triton code for running sums that start again in each segment.

One kernel scans each tile as if nothing came before it. A second adds the earlier tiles' sums to
the segment that a tile begins in, which for short segments is hardly any work.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.blocks.kernel import load_block, store_block
from tritonboost_kernels.common.faults.kernel import check_offsets, load_offset
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.exact.entries.kernel import continue_sums
from tritonboost_kernels.tuning import config, size_class, tuned

_MOST_TILES = 4096  # about as many warps as a large card runs at once
_TILE_STEP = 512  # a tile is a multiple of this, and so of every block


@triton.jit
def _find_segments(offsets_ptr, n_segments, earliest, row, stop):
    """The segments of rows before `stop`, by bisecting only the few that follow `earliest`."""
    n_left, n_later = tl.full([], 4, tl.int32), n_segments - earliest
    while tl.load(offsets_ptr + earliest + n_left, n_left < n_later, stop) < stop:
        n_left *= 2
    segment, n_left = earliest + tl.zeros_like(row), tl.minimum(n_left, n_later)
    while n_left > 1:
        half = n_left // 2
        segment += tl.where(tl.load(offsets_ptr + segment + half).to(tl.int32) <= row, half, 0)
        n_left -= half
    return segment


@triton.jit
def _continue_sum(segment, total, next_segment, next_total):
    """A fit's scan, of one sum in place of two."""
    segment, total, _ = continue_sums(segment, total, total, next_segment, next_total, next_total)
    return segment, total


@tuned([config(1, BLOCK=256), config(1, BLOCK=128)])
def _scan_tiles_kernel(
    values_ptr, offsets_ptr, running_ptr, tiles_ptr, fault_ptr, n_rows, n_segments, tile_rows,
    size_class, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program scans a tile block by block, and notes its last sum and its first segment.

    It is a single warp, which needs no barrier, and loads each block while it scans the one before.
    """
    tile, index = tl.program_id(0), tl.arange(0, BLOCK)
    start = tile * tile_rows
    stop = tl.minimum(start + tile_rows, n_rows)
    ahead = load_block(values_ptr + start, stop - start, BLOCK)
    entered, carried = find_segment(offsets_ptr, n_segments, start, 0), tl.zeros([], tl.int64)
    tl.store(tiles_ptr + tl.num_programs(0) + tile, entered)
    for first in range(start, stop, BLOCK):
        value = ahead.to(tl.int64)
        ahead = load_block(values_ptr + first + BLOCK, stop - first - BLOCK, BLOCK)
        segment = _find_segments(offsets_ptr, n_segments, entered, first + index, first + BLOCK)
        _, sums = tl.associative_scan((segment, value), 0, _continue_sum)
        sums += tl.where(segment == entered, carried, 0)
        store_block(running_ptr + first, stop - first, sums)
        entered, carried = tl.max(segment), tl.sum(tl.where(index == BLOCK - 1, sums, 0))
    tl.store(tiles_ptr + tile, carried)
    check_offsets(offsets_ptr, n_segments, n_rows, fault_ptr)


@tuned([config(1, BLOCK=256), config(2, BLOCK=512)], restore_value=["running_ptr"])
def _carry_sums_kernel(
    offsets_ptr, running_ptr, tiles_ptr, n_rows, tile_rows, size_class, BLOCK: tl.constexpr
):
    """One program owns the rows of a tile whose segment began in an earlier one.

    It adds up those tiles' last sums itself, so no program waits for another.
    """
    tile, index = tl.program_id(0), tl.arange(0, BLOCK)
    ends_ptr = offsets_ptr + tl.load(tiles_ptr + tl.num_programs(0) + tile)
    start, stop = load_offset(ends_ptr, n_rows), load_offset(ends_ptr + 1, n_rows)
    earlier = tl.zeros([BLOCK], tl.int64)
    for first in range(start // tile_rows, tile, BLOCK):
        earlier += tl.load(tiles_ptr + first + index, first + index < tile, 0)
    carried, stop = tl.sum(earlier), tl.minimum(stop, (tile + 1) * tile_rows)
    for first in range(tile * tile_rows, stop, BLOCK):
        sums_ptr, inside = running_ptr + first + index, first + index < stop
        tl.store(sums_ptr, tl.load(sums_ptr, inside) + carried, inside)


def scan_segments(
    values: torch.Tensor, offsets: torch.Tensor, running: torch.Tensor, fault: torch.Tensor
) -> None:
    """Write the inclusive running sums of each segment; see `reference.scan_segments`."""
    n_rows, n_segments = values.shape[0], offsets.shape[0] - 1
    tile_rows = -(-n_rows // (_MOST_TILES * _TILE_STEP)) * _TILE_STEP
    n_tiles, key = -(-n_rows // tile_rows), size_class(n_rows)
    tiles = running.new_empty(2 * n_tiles)
    _scan_tiles_kernel[(n_tiles,)](
        values, offsets, running, tiles, fault, n_rows, n_segments, tile_rows, key
    )
    _carry_sums_kernel[(n_tiles,)](offsets, running, tiles, n_rows, tile_rows, key)
