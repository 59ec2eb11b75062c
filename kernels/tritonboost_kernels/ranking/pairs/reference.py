"""NumPy reference for the logistic loss of one pair of rows."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp32, exp64, log64
from tritonboost_kernels.records import Array


def pair_derivatives(lead: np.ndarray, sign: Array, weight: Array) -> tuple[np.ndarray, np.ndarray]:
    """One row's gradient and hessian of a pair's logistic loss.

    `lead` is that row's margin minus its partner's, float32. `sign` is 1 if the row should rank
    higher, else -1, and `weight` is the pair's.
    """
    p_wrong = 1 / (1 + exp32(sign * lead))
    return -sign * (weight * p_wrong), weight * p_wrong * (1 - p_wrong)


def pair_loss(lead: np.ndarray) -> np.ndarray:
    """A pair's logistic loss, log(1 + exp(-lead)), in float64.

    `lead` is the margin of the row that should rank higher, minus its partner's.
    """
    lead = lead.astype(np.float64)
    return np.maximum(-lead, 0) + log64(1 + exp64(-np.abs(lead)))
