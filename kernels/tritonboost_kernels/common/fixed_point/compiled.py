"""Numba code for turning floats into integers; see the reference."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import power_of_two
from tritonboost_kernels.cpu.compiling import inlined


@inlined
def scale_for(maximum, bits):
    """The power of two that takes `maximum`, a float32's bits, just under 2**bits, or NaN."""
    exponent = maximum >> 23
    return np.nan if exponent == 255 else power_of_two(bits + 126 - exponent)


@inlined
def to_integer(value, scale):
    """`value * scale` as int64, rounded towards zero. It is 0 if the float64 `scale` is NaN."""
    return np.int64(value * scale) if scale == scale else 0
