"""NumPy reference for the gradients of one tree, computed and rounded in the same pass."""

import numpy as np

from tritonboost_kernels.gradients.derivatives.reference import compute_gradients
from tritonboost_kernels.gradients.round_gradients.reference import round_gradients
from tritonboost_kernels.records import Gradients, RandomStream


def derive_and_round(
    loss: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    maxima: np.ndarray,
    rounding: RandomStream,
    sampling: RandomStream,
    share: int | None,
    bits: int,
    gradients: Gradients,
) -> None:
    """`compute_gradients` and then `round_gradients`, without keeping the floats in between.

    The arguments are theirs, for a single output. `gradients` must have `pairs`, and not be `wide`.
    What `maxima` holds beforehand changes no result, but the kernel is quickest if that is about
    what it will hold, as the last round's is.
    """
    derivatives = np.empty((1, 2, margins.shape[1]), np.float32)
    compute_gradients(loss, settings, margins, targets, weights, derivatives, maxima)
    round_gradients(derivatives, maxima, rounding, sampling, share, 0, bits, gradients)
