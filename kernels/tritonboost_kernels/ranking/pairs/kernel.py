import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import divide, exp32, exp64, log64


@triton.jit
def sign_of(difference):
    return (difference > 0).to(tl.float32) - (difference < 0).to(tl.float32)


@triton.jit
def pair_derivatives(lead, sign, weight):
    upset = divide(1.0, 1 + exp32(sign * lead))
    return -sign * (weight * upset), weight * upset * (1 - upset)


@triton.jit
def pair_loss(lead):
    lead = lead.to(tl.float64)
    return tl.maximum(-lead, 0.0) + log64(1 + exp64(-tl.abs(lead)))
