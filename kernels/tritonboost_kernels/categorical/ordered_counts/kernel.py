"""A scan in two kernels: each tile's total, then each tile's own scan after the earlier totals."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.records import Counts, Timeline
from tritonboost_kernels.tuning import config, size_class, tuned

_TILE = tl.constexpr(2048)


@triton.jit
def _load_steps(hashes_ptr, times_ptr, timeline, n_kinds, n_rows):
    """The first layers of the grid count keys and runs, and the others the channels' marks."""
    place, layer = tl.program_id(0) * _TILE + tl.arange(0, _TILE), tl.program_id(1)
    inside = place < n_rows
    if layer < n_kinds:
        follows = inside & (place > 0)
        differs = tl.load(hashes_ptr + place, follows, 0) != tl.load(
            hashes_ptr + place - 1, follows, 0
        )
        if timeline.units is not None:
            follows &= layer == 1
            unit = tl.load(timeline.units + tl.load(times_ptr + place, follows, 0))
            differs |= unit != tl.load(timeline.units + tl.load(times_ptr + place - 1, follows, 0))
        steps = (differs | (place == 0)).to(tl.int32)
    else:
        marks_ptr = timeline.marks + (layer - n_kinds).to(tl.int64) * n_rows
        steps = tl.load(marks_ptr + tl.load(times_ptr + place, inside, 0), inside, 0).to(tl.int32)
    return place, steps


@tuned([config(8), config(16)])
def _total_tiles_kernel(hashes_ptr, times_ptr, timeline, totals_ptr, n_kinds, n_rows, size_class):
    """One program per tile and layer."""
    _, steps = _load_steps(hashes_ptr, times_ptr, timeline, n_kinds, n_rows)
    tl.store(totals_ptr + tl.program_id(1) * tl.num_programs(0) + tl.program_id(0), tl.sum(steps))


@tuned([config(8), config(16)])
def _running_counts_kernel(
    hashes_ptr, times_ptr, timeline, totals_ptr, n_kinds, n_rows, size_class, counts
):
    """One program per tile and layer."""
    tile, layer = tl.program_id(0), tl.program_id(1).to(tl.int64)
    before = 0
    for first in range(0, tile, _TILE):
        earlier = first + tl.arange(0, _TILE)
        before += tl.sum(
            tl.load(totals_ptr + layer * tl.num_programs(0) + earlier, earlier < tile, 0)
        )
    place, steps = _load_steps(hashes_ptr, times_ptr, timeline, n_kinds, n_rows)
    running = before + tl.cumsum(steps, 0)
    if layer < n_kinds:
        starts_ptr = counts.starts + layer * (n_rows + 1)
        tl.store(counts.numbers + layer * n_rows + place, running - 1, place < n_rows)
        tl.store(starts_ptr + running - 1, place, steps > 0)
        tl.store(starts_ptr + running, n_rows, place == n_rows - 1)
    else:
        hits_ptr = counts.hits + (layer - n_kinds) * (n_rows + 1)
        tl.store(hits_ptr + place + 1, running, place < n_rows)
        tl.store(hits_ptr, 0, tile == 0)


def count_in_order(
    hashes: torch.Tensor, times: torch.Tensor, timeline: Timeline, counts: Counts
) -> None:
    n_kinds, n_rows = counts.numbers.shape
    grid = triton.cdiv(n_rows, _TILE.value), n_kinds + len(counts.hits)
    arguments = (
        hashes,
        times,
        timeline,
        counts.hits.new_empty(grid),
        n_kinds,
        n_rows,
        size_class(n_rows),
    )
    _total_tiles_kernel[grid](*arguments)
    _running_counts_kernel[grid](*arguments, counts)
