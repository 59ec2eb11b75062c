"""Numba code for sums of floats that do not depend on order; see the reference."""

import numpy as np

from tritonboost_kernels.cpu.compiling import inlined, internal


@inlined
def add_term(term, buckets):
    """Add one float64 to the exact sum in `buckets`, int64 (256,)."""
    bits = np.float64(term).view(np.int64)
    exponent = bits >> 52 & 2047
    mantissa = ((bits & (1 << 52) - 1) + (1 << 52) + (1 << 28)) >> 29
    integer = mantissa << (exponent & 7) if exponent > 0 else 0
    buckets[exponent >> 3] += -integer if bits < 0 else integer


@internal
def add_terms(terms, buckets):
    """Add a float64 array. A loop that only computes the terms can then use vector instructions."""
    for index in range(len(terms)):
        add_term(terms[index], buckets)
