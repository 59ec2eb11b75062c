"""Numba code for the logistic loss of one pair of rows; see the reference."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp32, exp64, log64
from tritonboost_kernels.cpu.compiling import inlined

_ONE = np.float32(1)


@inlined
def sign_of(difference):
    """-1, 0 or 1 as float32, without a branch."""
    return np.float32(difference > 0) - np.float32(difference < 0)


@inlined
def pair_derivatives(lead, sign, weight):
    """One row's gradient and hessian of a pair's logistic loss. All are float32."""
    p_wrong = _ONE / (_ONE + exp32(sign * lead))
    return -sign * (weight * p_wrong), weight * p_wrong * (_ONE - p_wrong)


@inlined
def pair_loss(lead):
    """log(1 + exp(-lead)), in float64."""
    lead = np.float64(lead)
    return max(-lead, 0.0) + log64(1 + exp64(-abs(lead)))
