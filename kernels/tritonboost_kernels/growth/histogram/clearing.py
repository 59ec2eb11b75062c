"""Zero the histograms that will be added to.

A short segment is left whole to one program, which stores its histogram. That spares zeroing it and
reading it back, which is most of the work in the deep levels of a wide table.
"""

import math

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BINS
from tritonboost_kernels.common.packing.kernel import is_in_use
from tritonboost_kernels.records import Segments
from tritonboost_kernels.tuning import await_inputs, config, tuned

CACHED_BYTES = 4 << 20  # so little is zeroed sooner than the segments' lengths are read
_LINES = tl.constexpr(4)  # of 256 cells, that a program zeroes at once
_PROGRAMS = 2048  # more would cost time where few histograms need zeros


@triton.jit
def is_whole_segment(length, longest_whole):
    """Whether a segment is short enough for one program to sum alone. An empty one is not."""
    return (length > 0) & (length <= longest_whole)


@tuned([config(8)], key=[], overlapped=True)
def _clear_histograms_kernel(
    to_build, histograms_ptr, n_cuts_ptr, n_features, width, capacity, longest_whole, small_rows,
    clear_all, n_parts,
):  # fmt: skip
    """One program zeroes a part of a histogram, unless that is unused or will be stored.

    It takes the same cells in both halves of the slot, and only writes, to contiguous memory.
    """
    await_inputs()
    segment, part = tl.program_id(0) // n_parts, tl.program_id(0) % n_parts
    tree, half = tl.program_id(1).to(tl.int64), width * N_BINS
    is_needed, is_large = clear_all != 0, clear_all != 0
    if not is_needed:
        place, exists = tree * capacity + segment, segment < capacity
        length = tl.load(to_build.stop + place, exists) - tl.load(to_build.start + place, exists)
        is_listed = segment < tl.load(to_build.size + tree)
        is_needed = is_listed & ~is_whole_segment(length, longest_whole)
        is_large = length > small_rows
    if is_needed:
        histograms_ptr += (segment.to(tl.int64) * tl.num_programs(1) + tree) * 2 * half
        for first in range(part * _LINES, width, n_parts * _LINES):
            line, cell = first + tl.arange(0, _LINES)[:, None], tl.arange(0, N_BINS)[None, :]
            in_use = cell >= 0
            if n_cuts_ptr is not None:  # packed, so that a line of cells is a feature
                in_use = is_in_use(cell, tl.load(n_cuts_ptr + line, line < n_features, -1))
            tl.store(histograms_ptr + line * N_BINS + cell, 0, in_use)
            tl.store(histograms_ptr + half + line * N_BINS + cell, 0, in_use & is_large)


def clear_histograms(
    to_build: Segments,
    histograms: torch.Tensor,
    longest_whole: int,
    n_cuts: torch.Tensor | None = None,
    small_rows: int = -1,
) -> None:
    """Zero the slots of `histograms` whose segments are empty or longer than `longest_whole`.

    If all the histograms fit in `CACHED_BYTES`, every slot is zeroed. With `n_cuts` and
    `small_rows` they are packed, and the cells that mean nothing may be left as they are.
    """
    n_slots, n_trees = histograms.shape[:2]
    width = math.prod(histograms.shape[2:]) // (2 * N_BINS.value)
    n_parts = min(triton.cdiv(_PROGRAMS, n_slots * n_trees), width // _LINES.value)
    _clear_histograms_kernel[(n_slots * n_parts, n_trees)](
        to_build, histograms, n_cuts, 0 if n_cuts is None else len(n_cuts), width,
        to_build.start.shape[1], longest_whole, small_rows, int(histograms.nbytes <= CACHED_BYTES),
        n_parts,
    )  # fmt: skip
