"""Triton code for sums of floats that do not depend on order."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BUCKETS


@triton.jit
def add_terms(terms, mask, buckets_ptr):
    """Add a block's float64 `terms` under `mask` to an exact sum; see `reference.add_terms`."""
    bits = terms.to(tl.int64, bitcast=True)
    exponent = (bits >> 52 & 2047).to(tl.int32)
    integers = ((bits & 2**52 - 1) + (2**52 + 2**28)) >> 29 << (exponent & 7)
    integers = tl.where(bits < 0, -integers, integers)
    bucket = tl.where(mask & (exponent > 0), exponent >> 3, N_BUCKETS)
    # A block's terms fall in a few buckets, so each is summed here and added once.
    current = tl.min(bucket)
    while current < N_BUCKETS:
        total = tl.sum(tl.where(bucket == current, integers, 0))
        tl.atomic_add(buckets_ptr + current, total, sem="relaxed")
        current = tl.min(tl.where(bucket > current, bucket, N_BUCKETS))
