"""Triton code for histograms: 32-bit sums in a private slab, flushed into the int64 result.

A *slab* is one program's own histogram of 16 features, in NVIDIA's shared memory
(`shared_slab`). Other cards and the interpreter run `portable`. A *plane* is 15 bits of every
gradient and hessian: high precision sums three planes, and the default just one.
"""

from functools import cache

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS, PLANE_BITS, PLANE_ROWS
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.growth.histogram import portable, shared_slab
from tritonboost_kernels.growth.histogram.clearing import clear_histograms, is_whole_segment
from tritonboost_kernels.records import Bins, Gradients, Segments
from tritonboost_kernels.tuning import config, runs_ptx, size_class, tuned

# A flush takes about as long as this many rows, so each segment counts as that much longer.
_FLUSH_ROWS = tl.constexpr(1024)
_KEY = ["size_class", "group_class", "slot_class"]


@triton.jit
def _sum_share(
    table, entries_ptr, pairs_ptr, wide_ptr, to_build, histograms_ptr, slab, n_rows, n_trees,
    capacity, longest_whole, least_rows, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """Sum this program's equal share of a tree's segments, which are laid end to end.

    The slab is flushed at the end of each segment, and before its 32-bit sums could overflow.
    """
    by_row_ptr, columns_ptr, n_features, row_width = table
    group, n_groups = tl.program_id(0), tl.num_programs(0)
    tree, plane = (tl.program_id(2) % n_trees).to(tl.int64), tl.program_id(2) // n_trees
    width = n_groups * GROUP_FEATURES
    if columns_ptr is None:
        by_row_ptr += group * GROUP_FEATURES
        row_width = width  # the same, and so a register less
    else:
        by_row_ptr += tl.load(columns_ptr + tree * n_features + group * GROUP_FEATURES)
    if pairs_ptr is None:
        entries_ptr += tree * 2 * n_rows
    else:
        entries_ptr += tree * n_rows
        pairs_ptr += tree * n_rows
    if wide_ptr is not None:
        wide_ptr += tree * 2 * n_rows
    shift = plane * PLANE_BITS
    lists = tree * capacity

    n_segments = tl.load(to_build.size + tree)
    work = tl.load(to_build.n_rows + tree) + (n_segments - 1).to(tl.int64) * _FLUSH_ROWS
    share = tl.maximum(tl.cdiv(work, tl.num_programs(1)), least_rows)
    begin = tl.program_id(1) * share
    if begin < work:
        shared_slab.clear(slab)
        end = tl.minimum(begin + share, work)
        segment = find_segment(to_build.before + lists, n_segments, begin, _FLUSH_ROWS)
        position = tl.load(to_build.before + lists + segment) + segment.to(tl.int64) * _FLUSH_ROWS
        while position < end:
            start = tl.load(to_build.start + lists + segment)
            length = tl.load(to_build.stop + lists + segment) - start
            first = tl.maximum(begin - position, 0).to(tl.int32)
            last = tl.minimum(end - position, length).to(tl.int32)
            is_whole = is_whole_segment(length, longest_whole)
            if is_whole:  # it belongs to the program in whose share it starts
                last = tl.where(first == 0, length, 0)
            source = entries_ptr, pairs_ptr, tl.load(to_build.node + lists + segment) == 0
            slot = segment.to(tl.int64) * n_trees + tree
            target = histograms_ptr + slot * (2 * N_BINS) * width + group * GROUP_FEATURES
            for piece in range(first, last, PLANE_ROWS):
                count = tl.minimum(last - piece, PLANE_ROWS)
                tl.debug_barrier()
                shared_slab.add(
                    slab, by_row_ptr, row_width, source, start + piece, count, wide_ptr, shift,
                    BLOCK_ROWS,
                )  # fmt: skip
                tl.debug_barrier()
                shared_slab.flush(slab, target, width, shift, is_whole)
            position += length + _FLUSH_ROWS
            segment += 1


@tuned(
    # `per_processor` and `least_rows` only shape the grid, so they cost no compilation.
    [
        config(16, maxnreg=64, BLOCK_ROWS=1024, per_processor=programs, least_rows=least)
        for programs, least in [(2, 1024), (1, 512), (4, 1024)]
    ],
    key=_KEY,
    reset_to_zero=["histograms_ptr"],
)
def _shared_histogram_kernel(
    by_row_ptr, columns_ptr, n_features, row_width, entries_ptr, pairs_ptr, wide_ptr, to_build,
    histograms_ptr, n_rows, n_trees, capacity, longest_whole, size_class, group_class, slot_class,
    per_processor, least_rows, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns 16 features, one plane of one tree, and an equal share of the rows.

    Its slab is in shared memory, where a 32-bit atomic add is one instruction and lanes never
    collide on a bank. Global memory is written only when the slab is flushed. The shares run across
    all the nodes of a level, so programs have even work however uneven the nodes are.
    """
    table = by_row_ptr, columns_ptr, n_features, row_width
    _sum_share(
        table, entries_ptr, pairs_ptr, wide_ptr, to_build, histograms_ptr,
        shared_slab.allocate(), n_rows, n_trees, capacity, longest_whole, least_rows, BLOCK_ROWS,
    )  # fmt: skip


def build_histograms(
    bins: Bins,
    gradients: Gradients,
    to_build: Segments,
    histograms: torch.Tensor,
    *,
    shared: bool | None = None,
) -> None:
    """Sum each listed node's gradients and hessians by feature and bin; see the reference.

    `shared` picks the kernel. By default it is the shared-memory one wherever that can run.
    """
    if not (runs_ptx(histograms) if shared is None else shared):
        n_processors = _count_processors(histograms.device)
        portable.build_histograms(bins, gradients, to_build, histograms, n_processors)
        return
    n_rows, row_width = bins.by_row.shape
    n_trees, capacity = to_build.start.shape
    n_groups = histograms.shape[-1] // GROUP_FEATURES.value
    layers = n_trees * (1 if gradients.wide is None else 3)
    # A whole segment lengthens one program's share, and the others of its group wait for it.
    n_sharing = max(2 * _count_processors(histograms.device) // (n_groups * layers), 1)
    longest_whole = min(max(n_rows // (2 * n_sharing**2), 512), PLANE_ROWS.value)
    if gradients.wide is not None:
        longest_whole = 0  # three planes add to each cell
    arguments = (
        bins.by_row, bins.columns, len(bins.n_cuts), row_width, *gradients[:3], to_build,
        histograms, n_rows, n_trees, capacity, longest_whole, size_class(n_rows),
        size_class(n_groups * layers), size_class(len(histograms)),
    )  # fmt: skip

    def grid(per_processor: int) -> tuple[int, int, int]:
        n_programs = _count_processors(histograms.device) * per_processor
        return n_groups, max(n_programs // (n_groups * layers), 1), layers

    clear_histograms(to_build, histograms, longest_whole)
    _shared_histogram_kernel[lambda tile: grid(tile["per_processor"])](*arguments)


@cache
def _count_processors(device: torch.device) -> int:
    if device.type == "cpu":
        return 2  # the interpreter: enough to split a segment between programs
    return torch.cuda.get_device_properties(device).multi_processor_count
