"""Triton code for histograms: 32-bit sums in private slabs, flushed into the int64 result.

A *slab* is one program's own histogram of 16 features, in NVIDIA's shared memory
(`shared_slab`). Other cards and the interpreter run `portable`. A *plane* is 15 bits of every
gradient and hessian: high precision sums three planes, and the default just one.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS, PLANE_BITS, PLANE_ROWS
from tritonboost_kernels.common.processors import count_processors
from tritonboost_kernels.common.segments.kernel import find_segment
from tritonboost_kernels.growth.histogram import portable, shared_slab
from tritonboost_kernels.growth.histogram.clearing import clear_histograms, is_whole_segment
from tritonboost_kernels.records import Bins, Gradients, Segments
from tritonboost_kernels.shared_memory import find_reserved
from tritonboost_kernels.tuning import await_inputs, config, runs_ptx, size_class, tuned

_MANY_SEGMENTS = tl.constexpr(1 << 19)  # with gaps between them, positions would pass an int32
_WIDE_GROUPS = 16  # from here on, tuning is likely to give a program two slabs
_SMALL_TABLE = 1 << 27  # cells of the table, times the trees and planes


def _shared_histogram_kernel(
    by_row_ptr, columns_ptr, n_features, row_width, entries_ptr, pairs_ptr, wide_ptr, to_build,
    histograms_ptr, n_cuts_ptr, small_rows, n_rows, n_trees, capacity, longest_whole, size_class,
    group_class, slot_class, width, per_processor, least_rows, RESERVED_BYTES: tl.constexpr,
    N_LANES: tl.constexpr,
):  # fmt: skip
    """One program owns 16 features a slab, one plane of one tree, and an equal share of the rows.

    Its slabs are in shared memory, where a 32-bit atomic add is one instruction and lanes never
    collide on a bank. They are flushed to global memory at the end of each segment, and before
    their sums could overflow. With `n_cuts_ptr`, that goes to a packed histogram.

    The shares run across all the segments of a level, so programs have even work however uneven the
    nodes are. A flush takes about as long as `least_rows`, so such a gap follows each segment.
    """
    await_inputs()
    N_SLABS: tl.constexpr = RESERVED_BYTES // shared_slab.BYTES
    slabs = find_reserved(RESERVED_BYTES)
    first_group, n_groups = tl.program_id(0) * N_SLABS, width // GROUP_FEATURES
    tree, plane = (tl.program_id(2) % n_trees).to(tl.int64), tl.program_id(2) // n_trees
    # A slab past the last group sums that one again, and is never flushed.
    groups = tl.minimum(first_group + shared_slab.slab_of_lane(N_SLABS, N_LANES), n_groups - 1)
    if columns_ptr is None:
        groups_ptr = by_row_ptr + groups * GROUP_FEATURES
        row_width = width  # the same, and so a register less
    else:
        groups_ptr = by_row_ptr + tl.load(columns_ptr + tree * n_features + groups * GROUP_FEATURES)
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
    gap = tl.where(n_segments < _MANY_SEGMENTS, least_rows, 1)
    work = tl.load(to_build.n_rows + tree) + (n_segments - 1) * gap
    share = tl.maximum(tl.cdiv(work, tl.num_programs(1)), least_rows)
    begin = tl.program_id(1) * share
    if begin < work:
        shared_slab.clear(slabs, N_SLABS)
        end = tl.minimum(begin + share, work)
        segment = find_segment(to_build.before + lists, n_segments, begin, gap)
        position = tl.load(to_build.before + lists + segment) + segment * gap
        while position < end:
            start = tl.load(to_build.start + lists + segment)
            length = tl.load(to_build.stop + lists + segment) - start
            first = tl.maximum(begin - position, 0)
            last = tl.minimum(end - position, length)
            is_whole = is_whole_segment(length, longest_whole)
            if is_whole:  # it belongs to the program in whose share it starts
                last = tl.where(first == 0, length, 0)
            is_small = length <= small_rows
            source = entries_ptr, pairs_ptr, tl.load(to_build.node + lists + segment) == 0
            slot = segment.to(tl.int64) * n_trees + tree
            target = histograms_ptr + slot * (2 * N_BINS) * width
            for piece in range(first, last, PLANE_ROWS):
                count = tl.minimum(last - piece, PLANE_ROWS)
                tl.debug_barrier()
                shared_slab.add(
                    slabs, groups_ptr, row_width, source, start + piece, count, wide_ptr, shift,
                    N_SLABS,
                )  # fmt: skip
                tl.debug_barrier()
                for group in range(first_group, tl.minimum(first_group + N_SLABS, n_groups)):
                    slab = slabs + (group - first_group) * shared_slab.BYTES
                    if n_cuts_ptr is None:
                        cells_ptr = target + group * GROUP_FEATURES
                        shared_slab.flush(slab, cells_ptr, width, shift, is_whole)
                    else:
                        packed = target, width, n_cuts_ptr, n_features, group
                        shared_slab.flush_packed(slab, packed, shift, is_whole, is_small)
            position += length + gap
            segment += 1


def _tune(shapes: list[tuple[int, int, int, int]], overlapped: bool) -> Any:
    """Each shape has slabs and warps, which compile, then `per_processor` and `least_rows`."""
    configs = [
        config(
            warps, maxnreg=64, N_LANES=64 * warps, RESERVED_BYTES=slabs * shared_slab.BYTES.value,
            per_processor=programs, least_rows=least,
        )
        for slabs, warps, programs, least in shapes
    ]  # fmt: skip
    key = ["size_class", "group_class", "slot_class"]
    return tuned(configs, key, overlapped, reset_to_zero=["histograms_ptr"])(
        _shared_histogram_kernel
    )


# Starting early saves a microsecond, but slows a large table by up to a fifth.
_for_small_tables = _tune([(1, 16, 2, 1024), (1, 16, 2, 512), (1, 16, 8, 512)], overlapped=True)
_for_large_tables = _tune([(1, 16, 2, 1024), (1, 16, 4, 1024), (2, 16, 2, 1024)], overlapped=False)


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
    NVIDIA's cards before Ampere have no other.
    """
    if not (runs_ptx(histograms) if shared is None else shared) and portable.can_compile():
        n_processors = count_processors(histograms.device)
        portable.build_histograms(bins, gradients, to_build, histograms, n_processors)
    else:
        sum_in_shared_memory(bins, gradients, to_build, histograms)


def sum_in_shared_memory(
    bins: Bins,
    gradients: Gradients,
    to_build: Segments,
    histograms: torch.Tensor,
    small_rows: int | None = None,
    is_cleared: bool = False,
) -> None:
    """`build_histograms` on an NVIDIA card, or with `small_rows`, `build_packed_histograms`."""
    n_rows, row_width = bins.by_row.shape
    n_trees, capacity = to_build.start.shape
    width = math.prod(histograms.shape[2:]) // (2 * N_BINS.value)
    n_groups, n_processors = width // GROUP_FEATURES.value, count_processors(histograms.device)
    layers = n_trees * (1 if gradients.wide is None else 3)
    # A whole segment lengthens one program's share, and the others of its group wait for it.
    n_across = n_groups // 2 if n_groups >= _WIDE_GROUPS else n_groups
    n_sharing = max(2 * n_processors // (n_across * layers), 1)
    longest_whole = min(max(n_rows // (2 * n_sharing**2), 512), PLANE_ROWS.value)
    if gradients.wide is not None:
        longest_whole = 0  # three planes add to each cell
    packing = (None, -1) if small_rows is None else (bins.n_cuts, small_rows)

    def grid(tile: dict[str, int]) -> tuple[int, int, int]:
        across = triton.cdiv(n_groups, tile["RESERVED_BYTES"] // shared_slab.BYTES.value)
        return across, max(n_processors * tile["per_processor"] // (across * layers), 1), layers

    if not is_cleared:
        clear_histograms(to_build, histograms, longest_whole, *packing)
    kernel = _for_small_tables if n_rows * width * layers < _SMALL_TABLE else _for_large_tables
    kernel[grid](
        bins.by_row, bins.columns, len(bins.n_cuts), row_width, *gradients[:3], to_build,
        histograms, *packing, n_rows, n_trees, capacity, longest_whole, size_class(n_rows),
        size_class(n_groups * layers), size_class(len(histograms)), width,
    )  # fmt: skip
