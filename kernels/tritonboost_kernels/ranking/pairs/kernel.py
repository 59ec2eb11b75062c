"""Triton code for the logistic loss of one pair of rows."""

import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import divide, exp32, exp64, log64


@triton.jit
def sign_of(difference):
    """-1, 0 or 1 in float32, as `difference` is negative, zero or positive."""
    return (difference > 0).to(tl.float32) - (difference < 0).to(tl.float32)


@triton.jit
def pair_derivatives(lead, sign, weight):
    """One row's gradient and hessian of a pair's logistic loss; see the reference."""
    p_wrong = divide(1.0, 1 + exp32(sign * lead))
    return -sign * (weight * p_wrong), weight * p_wrong * (1 - p_wrong)


@triton.jit
def pair_loss(lead):
    """A pair's logistic loss, log(1 + exp(-lead)), in float64; see `reference.pair_loss`."""
    lead = lead.to(tl.float64)
    return tl.maximum(-lead, 0.0) + log64(1 + exp64(-tl.abs(lead)))
