"""A private histogram in global memory, in plain Triton for any card and the interpreter.

The slab is int64 `[bin][feature]`. A cell is (gradient << 32) + hessian: one atomic adds both.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import GROUP_FEATURES, N_BINS
from tritonboost_kernels.growth.histogram.planes import load_entries, load_plane, write_cells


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
def flush(slab, target_ptr, width, shift, is_whole):
    """Write the slab's sums, shifted left by `shift`, to the histogram, and zero the slab."""
    for base in range(0, N_BINS * GROUP_FEATURES, 1024):
        cell = base + tl.arange(0, 1024)
        # Read by an atomic, since a plain load might be served by a cache that atomics bypass.
        pair = tl.atomic_and(slab + cell, tl.zeros([1024], tl.int64), sem="relaxed")
        target = target_ptr + cell // GROUP_FEATURES * 2 * width + cell % GROUP_FEATURES
        hessian = pair.to(tl.int32).to(tl.int64)
        write_cells(target, (pair - hessian) >> 32 << shift, is_whole)
        write_cells(target + width, hessian << shift, is_whole)
