import numpy as np

from tritonboost_kernels.common.elementary.reference import exp32

LEAST_HESSIAN = 1e-16


def compute_gradients(
    loss: str,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Fill `derivatives`, float32 (outputs, 2, rows), with weighted gradients and hessians.

    `margins` is (outputs, rows) and `targets` (rows,). `maxima`, int32 (outputs, 2), gets the bits
    of the largest magnitudes, which sort as the values do and carry an overflow along.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        derivatives[:, 0], derivatives[:, 1] = _LOSSES[loss](margins, targets)
        if weights is not None:
            derivatives *= weights
    maxima[:] = np.abs(derivatives).view(np.int32).max(axis=2)


def _squared_error(margins: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return margins - targets, np.ones_like(margins)


def _logloss(margins: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    probability = 1 / (1 + exp32(-margins))
    return probability - targets, np.maximum(probability * (1 - probability), LEAST_HESSIAN)


def _softmax(margins: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    odds = exp32(margins - margins.max(axis=0))
    probability = odds / sum(odds)  # Python's sum adds the classes in order, as the kernel does
    is_target = targets == np.arange(len(margins))[:, None]
    return probability - is_target, np.maximum(2 * probability * (1 - probability), LEAST_HESSIAN)


_LOSSES = {"squared_error": _squared_error, "logloss": _logloss, "softmax": _softmax}
