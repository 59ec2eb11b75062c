"""NumPy reference for the gradient and hessian of each pointwise loss."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp32

LEAST_HESSIAN = 1e-16
HUBER_LIMIT = 1e9


def compute_gradients(
    loss: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Compute each row's weighted gradient and hessian, and their maxima.

    - `loss`: one of the cases of `_derive`.
    - `settings`: float32 (outputs,), the loss's parameter, such as a quantile's level.
    - `margins`: float32 (outputs, rows), the raw predictions.
    - `targets`: float32 (outputs or 1, rows). For "softmax" they are class numbers.
    - `weights`: float32 (rows,), or None for all 1.
    - `derivatives`: float32 (outputs, 2, rows), filled with gradients, then hessians.
    - `maxima`: int32 (outputs, 2), filled with the float32 bits of the largest magnitudes. These
      sort as the values do, and carry an overflow along.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        derivatives[:, 0], derivatives[:, 1] = _derive(loss, settings[:, None], margins, targets)
        if weights is not None:
            derivatives *= weights
    maxima[:] = np.abs(derivatives).view(np.int32).max(axis=2)


def compute_run_gradients(
    loss: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """`compute_gradients` for several runs: every array has one more axis in front, for the run."""
    for arrays in zip(settings, margins, targets, weights, derivatives, maxima, strict=True):
        compute_gradients(loss, *arrays)


def _derive(
    loss: str, setting: np.ndarray, margin: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray | int]:
    match loss:
        case "squared_error":
            return margin - target, 1
        case "absolute_error":
            return np.sign(margin - target), 1
        case "quantile":  # the setting is the level
            return np.where(margin >= target, 1 - setting, -setting), 1
        case "huber":  # the setting is the slope
            ratio = (margin - target) / setting
            # From 1e9 on the gradient is the slope anyway, and the square could overflow.
            ratio = np.clip(ratio, -HUBER_LIMIT, HUBER_LIMIT)
            root = np.sqrt(1 + ratio * ratio)
            return ratio * setting / root, 1 / (root * root * root)
        case "poisson":  # the setting is max_delta_step
            return exp32(margin) - target, exp32(margin + setting)
        case "gamma":
            ratio = target * exp32(-margin)
            return 1 - ratio, ratio
        case "tweedie":  # the setting is the variance power
            mean_term = exp32((2 - setting) * margin)
            target_term = target * exp32((1 - setting) * margin)
            return mean_term - target_term, (2 - setting) * mean_term + (setting - 1) * target_term
        case "logloss":
            probability = 1 / (1 + exp32(-margin))
            return probability - target, np.maximum(probability * (1 - probability), LEAST_HESSIAN)
        case "softmax":
            exps = exp32(margin - margin.max(axis=0))
            probability = exps / sum(exps)  # Python's sum keeps the kernel's order
            hessian = np.maximum(2 * probability * (1 - probability), LEAST_HESSIAN)
            return probability - (target == np.arange(len(margin))[:, None]), hessian
        case "given":  # a user's gradients and hessians, in the places of margins and targets
            return margin, target
    raise NotImplementedError(loss)
