import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import power_of_two


@triton.jit
def scale_for(maximum, bits):
    exponent = maximum >> 23
    return tl.where(exponent == 255, float("nan"), power_of_two(126 - exponent + bits))


@triton.jit
def to_integers(value, scale):
    return tl.where(scale == scale, value.to(tl.float64) * scale, 0.0).to(tl.int64)
