"""Triton code for running sums that start again in each segment.

There are two kernels: what each tile hands on to the next, then each tile's own scan.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import TILE
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.exact.entries.kernel import scan_block
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4), config(8)])
def _sum_tails_kernel(
    values_ptr, offsets_ptr, lasts_ptr, tails_ptr, n_rows, n_segments, size_class
):  # fmt: skip
    """One program finds a tile's last segment, and sums the tile's part of it: the *tail*.

    It reads only the tail, so short segments cost almost no second pass.
    """
    tile = tl.program_id(0)
    last = find_segment(offsets_ptr, n_segments, tl.minimum((tile + 1) * TILE, n_rows) - 1, 0)
    row = tile * TILE + tl.arange(0, TILE)
    in_tail = (row >= tl.load(offsets_ptr + last)) & (row < n_rows)
    tl.store(tails_ptr + tile, tl.sum(tl.load(values_ptr + row, in_tail, 0).to(tl.int64)))
    tl.store(lasts_ptr + tile, last)


@tuned([config(8), config(16)])
def _scan_segments_kernel(
    values_ptr, offsets_ptr, lasts_ptr, tails_ptr, n_rows, running_ptr, size_class
):  # fmt: skip
    """One program scans a tile.

    It adds up the earlier tails of the segment that it enters in, so no program waits for another.
    Each row bisects only the tile's own few offsets.
    """
    tile, index = tl.program_id(0), tl.arange(0, TILE)
    entered = tl.load(lasts_ptr + tile - 1, tile > 0, 0)
    carried = tl.zeros([], tl.int64)
    for first in range(tl.load(offsets_ptr + entered) // TILE, tile, TILE):
        carried += tl.sum(tl.load(tails_ptr + first + index, first + index < tile, 0))

    row = tile * TILE + index
    segment, n_left = entered + tl.zeros_like(row), tl.load(lasts_ptr + tile) - entered + 1
    while n_left > 1:
        half = n_left // 2
        segment += tl.where(tl.load(offsets_ptr + segment + half) <= row, half, 0)
        n_left -= half
    value = tl.load(values_ptr + row, row < n_rows, 0).to(tl.int64)
    sums, _ = scan_block(segment, value, tl.zeros_like(row), (entered, carried, carried))
    tl.store(running_ptr + row, sums[1], row < n_rows)


def scan_segments(values: torch.Tensor, offsets: torch.Tensor, running: torch.Tensor) -> None:
    """Write the inclusive running sums of each segment; see `reference.scan_segments`."""
    n_rows, n_tiles = len(values), triton.cdiv(len(values), TILE.value)
    arguments = values, offsets, offsets.new_empty(n_tiles), running.new_empty(n_tiles), n_rows
    _sum_tails_kernel[(n_tiles,)](*arguments, len(offsets) - 1, size_class(n_rows))
    _scan_segments_kernel[(n_tiles,)](*arguments, running, size_class(n_rows))
