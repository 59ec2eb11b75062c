"""A private histogram in global memory, in plain Triton for any card and the interpreter.

The slab is int64 `[bin][feature]`. A cell is (gradient << 32) + hessian: one atomic adds both.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS, PLANE_BITS, PLANE_ROWS
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.growth.histogram.clearing import clear_histograms
from tritonboost_kernels.growth.histogram.planes import load_entries, load_plane
from tritonboost_kernels.records import Bins, Gradients, Segments
from tritonboost_kernels.tuning import config, size_class, tuned

# A flush takes about as long as this many rows, so each segment counts as that much longer.
_FLUSH_ROWS = tl.constexpr(1024)


@triton.jit
def locate(slabs_ptr):
    """The pointer to this program's own slab."""
    program = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
    program = program.to(tl.int64) * tl.num_programs(0) + tl.program_id(0)
    return slabs_ptr + program * (N_BINS * GROUP_FEATURES)


@triton.jit
def add(slab, by_row_ptr, width, source, start, count, wide_ptr, shift, BLOCK_ROWS: tl.constexpr):
    """Add the `count` entries from `start` on to the slab, in each of the 16 features' bins."""
    feature = tl.arange(0, GROUP_FEATURES)[None, :]
    for base in range(0, count, BLOCK_ROWS):
        index = base + tl.arange(0, BLOCK_ROWS)[:, None]
        entry = load_entries(source, start, index, index < count)
        gradient, hessian = load_plane(entry, index < count, wide_ptr, shift)
        bins = tl.load(by_row_ptr + (entry & 0xFFFFFFFF) * width + feature).to(tl.int32)
        cell = slab + bins * GROUP_FEATURES + feature
        tl.atomic_add(cell, (gradient.to(tl.int64) << 32) + hessian, index < count, sem="relaxed")


@triton.jit
def flush(slab, target_ptr, width, shift):
    """Write the slab's sums, shifted left by `shift`, to the histogram, and zero the slab."""
    for base in range(0, N_BINS * GROUP_FEATURES, 1024):
        cell = base + tl.arange(0, 1024)
        # Read by an atomic, since a plain load might be served by a cache that atomics bypass.
        pair = tl.atomic_and(slab + cell, tl.zeros([1024], tl.int64), sem="relaxed")
        target = target_ptr + cell // GROUP_FEATURES * 2 * width + cell % GROUP_FEATURES
        hessian = pair.to(tl.int32).to(tl.int64)
        tl.atomic_add(target, (pair - hessian) >> 32 << shift, pair != 0, sem="relaxed")
        tl.atomic_add(target + width, hessian << shift, pair != 0, sem="relaxed")


@triton.jit
def _sum_share(
    table, entries_ptr, pairs_ptr, wide_ptr, to_build, histograms_ptr, slab, n_rows, n_trees,
    capacity, least_rows, BLOCK_ROWS: tl.constexpr,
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
        end = tl.minimum(begin + share, work)
        segment = find_segment(to_build.before + lists, n_segments, begin, _FLUSH_ROWS)
        position = tl.load(to_build.before + lists + segment) + segment.to(tl.int64) * _FLUSH_ROWS
        while position < end:
            start = tl.load(to_build.start + lists + segment)
            length = tl.load(to_build.stop + lists + segment) - start
            first = tl.maximum(begin - position, 0).to(tl.int32)
            last = tl.minimum(end - position, length).to(tl.int32)
            source = entries_ptr, pairs_ptr, tl.load(to_build.node + lists + segment) == 0
            slot = segment.to(tl.int64) * n_trees + tree
            target = histograms_ptr + slot * (2 * N_BINS) * width + group * GROUP_FEATURES
            for piece in range(first, last, PLANE_ROWS):
                count = tl.minimum(last - piece, PLANE_ROWS)
                tl.debug_barrier()
                add(
                    slab, by_row_ptr, row_width, source, start + piece, count, wide_ptr, shift,
                    BLOCK_ROWS,
                )  # fmt: skip
                tl.debug_barrier()
                flush(slab, target, width, shift)
            position += length + _FLUSH_ROWS
            segment += 1


@tuned(
    [
        config(8, maxnreg=128, BLOCK_ROWS=64, least_rows=1024),
        config(4, maxnreg=128, BLOCK_ROWS=32, least_rows=256),
    ],
    key=["size_class", "group_class", "slot_class"],
    reset_to_zero=["histograms_ptr"],
)
def _plain_histogram_kernel(
    by_row_ptr, columns_ptr, n_features, row_width, entries_ptr, pairs_ptr, wide_ptr, to_build,
    histograms_ptr, n_rows, n_trees, capacity, size_class, group_class, slot_class,
    slabs_ptr, least_rows, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns 16 features, one plane of one tree, and an equal share of the rows.

    This is the portable kernel, whose slab is in global memory. No other program contends for the
    slab, and one 64-bit atomic adds both a gradient and a hessian.
    """
    table = by_row_ptr, columns_ptr, n_features, row_width
    _sum_share(
        table, entries_ptr, pairs_ptr, wide_ptr, to_build, histograms_ptr,
        locate(slabs_ptr), n_rows, n_trees, capacity, least_rows, BLOCK_ROWS,
    )  # fmt: skip


def build_histograms(
    bins: Bins, gradients: Gradients, to_build: Segments, histograms: torch.Tensor,
    n_processors: int,
) -> None:  # fmt: skip
    """`reference.build_histograms`, on a card with `n_processors` multiprocessors."""
    n_rows, row_width = bins.by_row.shape
    n_trees, capacity = to_build.start.shape
    n_groups = histograms.shape[-1] // GROUP_FEATURES.value
    layers = n_trees * (1 if gradients.wide is None else 3)
    grid = n_groups, max(2 * n_processors // (n_groups * layers), 1), layers
    slabs = histograms.new_zeros((*grid, N_BINS.value, GROUP_FEATURES.value))
    clear_histograms(to_build, histograms, 0)
    _plain_histogram_kernel[grid](
        bins.by_row, bins.columns, len(bins.n_cuts), row_width, *gradients[:3], to_build,
        histograms, n_rows, n_trees, capacity, size_class(n_rows), size_class(n_groups * layers),
        size_class(len(histograms)), slabs,
    )  # fmt: skip
