"""Entries, and the 16-bit gradient and hessian that one histogram pass sums for each."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import PLANE_BITS


@triton.jit
def load_entries(source, first, index, inside):
    """Load the entries at `first + index`, and 0 outside the segment.

    The root of a sifted tree has `Gradients.pairs` instead, in the rows' order.
    """
    entries_ptr, pairs_ptr, is_root = source
    if pairs_ptr is None:
        entry = tl.load(entries_ptr + first + index, inside, 0)
    elif is_root:
        pair = tl.load(pairs_ptr + first + index, inside, 0)
        entry = pair.to(tl.int64) << 32 | tl.where(inside, first + index, 0).to(tl.uint32)
    else:
        entry = tl.load(entries_ptr + first + index, inside, 0)
    return entry


@triton.jit
def load_plane(entry, inside, wide_ptr, shift):
    """Each entry's gradient and hessian as int32, or in high precision their plane at `shift`.

    Outside the segment the entry must be 0, and then both are.
    """
    if wide_ptr is None:
        gradient = (entry >> 48).to(tl.int32)
        hessian = (entry >> 32).to(tl.int16).to(tl.int32)
    else:
        # The top plane carries the sign, and the others are plain digits.
        digits = tl.where(shift == 2 * PLANE_BITS, -1, 2**PLANE_BITS - 1)
        row_ptr = wide_ptr + 2 * (entry & 0xFFFFFFFF)
        gradient = (tl.load(row_ptr, inside, 0) >> shift).to(tl.int32) & digits
        hessian = (tl.load(row_ptr + 1, inside, 0) >> shift).to(tl.int32) & digits
    return gradient, hessian


@triton.jit
def write_cells(cells_ptr, sums, is_whole, mask=True):
    """Write `sums` to a histogram: stored for a whole segment, else added atomically."""
    tl.store(cells_ptr, sums, is_whole & mask)
    tl.atomic_add(cells_ptr, sums, ~is_whole & mask & (sums != 0), sem="relaxed")
