"""Triton code for the cells of packed histograms, which the reference describes."""

import triton
import triton.language as tl

from tritonboost_kernels.common.packing import reference

LANES = tl.constexpr(reference.LANES)
RUN = tl.constexpr(reference.RUN)


@triton.jit
def place_of_bin(bin_index):
    """Where a bin's cell lies among its feature's."""
    return (bin_index & RUN - 1) * LANES + bin_index // RUN


@triton.jit
def pack(gradient, hessian):
    """One int64 for each gradient and hessian."""
    return (gradient.to(tl.int64) << 32) + hessian


@triton.jit
def unpack(packed):
    """The int32 gradients and hessians in a small node's cells."""
    hessian = packed.to(tl.int32)
    return (packed >> 32).to(tl.int32) - (hessian >> 31), hessian


@triton.jit
def is_in_use(place, n_cuts):
    """Whether a cell's 32-byte sector has a bin that a row can have. `n_cuts` is -1 for padding."""
    first_bin = (place & LANES - 4) * RUN + (place >> 5)
    return (first_bin <= n_cuts) | (place >= LANES * RUN - 4) & (n_cuts >= 0)
