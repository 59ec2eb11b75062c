"""The 16-bit gradient and hessian that one histogram pass sums for an entry."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import PLANE_BITS


@triton.jit
def load_plane(entry, inside, wide_ptr, shift):
    """Both as int32. Outside the segment the entry must be 0, and then both are."""
    if wide_ptr is None:
        gradient = (entry >> 48).to(tl.int32)
        hessian = (entry >> 32).to(tl.int16).to(tl.int32)
    else:
        # The top plane carries the sign, and the others are plain digits.
        digits = tl.where(shift == 2 * PLANE_BITS, -1, 2**PLANE_BITS - 1)
        gradient = (tl.load(wide_ptr + 2 * entry, inside, 0) >> shift).to(tl.int32) & digits
        hessian = (tl.load(wide_ptr + 2 * entry + 1, inside, 0) >> shift).to(tl.int32) & digits
    return gradient, hessian
