"""Triton code for regrouping each sorted column by node."""

import triton.language as tl

from tritonboost_kernels.common.constants import FINISHED, TILE
from tritonboost_kernels.exact.entries.kernel import locate_tile
from tritonboost_kernels.records import Layout, SortedColumns, TileRuns
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned


@tuned([config(1, BLOCK=256), config(4, BLOCK=1024), config(8, BLOCK=2048)], overlapped=True)
def _regroup_kernel(layout, columns, runs, regrouped, size_class, BLOCK: tl.constexpr):
    """One program moves a tile's entries to its two runs.

    Their starts are known already, so it needs no atomics and no sort. It reads one contiguous
    range and writes two.
    """
    await_inputs()
    tile = tl.program_id(0)
    feature, first_tile, n_tiles = locate_tile(layout, tile)
    start, skipped = tl.load(layout.start + feature), (tile - first_tile) * TILE
    size = tl.minimum(tl.load(columns.lengths + feature) - skipped, TILE)
    next_left = start + tl.load(runs.start + first_tile + tile)
    next_right = start + tl.load(runs.start + first_tile + n_tiles + tile)
    for base in range(0, size, BLOCK):
        index = base + tl.arange(0, BLOCK)
        entry, inside = start + skipped + index, index < size
        side = tl.load(runs.sides + entry, inside, FINISHED)
        row = tl.load(columns.row + entry, inside)
        # One scan counts both sides, each in half of a word.
        step = tl.where(side == 0, 1, tl.where(side == 1, 2**16, 0))
        before, counts = tl.cumsum(step, 0) - step, tl.sum(step)
        place = tl.where(side == 0, next_left + (before & 0xFFFF), next_right + (before >> 16))
        tl.store(regrouped.row + place, row, step > 0)
        next_left += counts & 0xFFFF
        next_right += counts >> 16


def regroup_columns(
    layout: Layout, columns: SortedColumns, runs: TileRuns, regrouped: SortedColumns
) -> None:
    """Stably partition each sorted column by the side that its rows took; see the reference."""
    n_tiles = len(layout.feature)
    _regroup_kernel[(n_tiles,)](layout, columns, runs, regrouped, size_class(n_tiles))
