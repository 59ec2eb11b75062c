import numpy as np

from tritonboost_kernels.common.elementary.reference import exp32, exp64, log64
from tritonboost_kernels.records import Array


def pair_derivatives(lead: np.ndarray, sign: Array, weight: Array) -> tuple[np.ndarray, np.ndarray]:
    """For a row that is `lead` above its partner. `sign` is 1 if it should win, else -1."""
    upset = 1 / (1 + exp32(sign * lead))
    return -sign * (weight * upset), weight * upset * (1 - upset)


def pair_loss(lead: np.ndarray) -> np.ndarray:
    """float64, from the winner's lead."""
    lead = lead.astype(np.float64)
    return np.maximum(-lead, 0) + log64(1 + exp64(-np.abs(lead)))
