"""NumPy reference for summing a pointwise metric over an evaluation set."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp64, log64
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.prediction.link.reference import link_value

LEAST_LOGGED = -1 + 2**-20  # a prediction of -1 or less has no logarithm


def sum_losses(
    metric: str,
    link: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    buckets: np.ndarray,
) -> None:
    """Add each row's weighted loss under `metric` to an exact sum.

    Losses are computed in float64. The caller divides by the total weight, and takes any root.

    - `metric`: XGBoost's name for it. See `_loss`, or `_class_loss` under softmax.
    - `link`: turns margins into predictions. Under "softmax" a row has one loss, and otherwise one
      for each output.
    - `settings`: float32 (outputs,), the metric's parameter.
    - `margins`, `targets`, `weights`: as for `compute_gradients`.
    - `buckets`: int64 (256,), added to. See `common.exact_sum`.
    """
    margin, target, setting = (each.astype(np.float64) for each in (margins, targets, settings))
    with np.errstate(all="ignore"):
        if link == "softmax":
            loss = _class_loss(metric, margin, target[0].astype(np.intp))
        else:
            loss = _loss(metric, setting[:, None], margin, link_value(link, margin), target)
        add_terms(loss if weights is None else loss * weights, buckets)


def sum_run_losses(
    metric: str,
    link: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """`sum_losses` for several runs: every array has one more axis in front, for the run."""
    for arrays in zip(settings, margins, targets, weights, buckets, strict=True):
        sum_losses(metric, link, *arrays)


def _class_loss(metric: str, margin: np.ndarray, label: np.ndarray) -> np.ndarray:
    if metric == "merror":
        return (margin.argmax(axis=0) != label).astype(np.float64)
    shifted = margin - margin.max(axis=0)
    return log64(np.cumsum(exp64(shifted), axis=0)[-1]) - shifted[label, np.arange(len(label))]


def _loss(
    metric: str, setting: np.ndarray, margin: np.ndarray, value: np.ndarray, target: np.ndarray
) -> np.ndarray:
    error = value - target
    match metric:
        case "rmse":
            return error * error
        case "rmsle":
            error = log64(1 + np.maximum(value, LEAST_LOGGED)) - log64(1 + target)
            return error * error
        case "mae":
            return np.abs(error)
        case "mape":
            return np.abs(error) / np.abs(target)
        case "mphe":  # in the form that loses nothing for small errors
            ratio = error / setting
            return error * error / (np.sqrt(1 + ratio * ratio) + 1)
        case "quantile":
            return error * np.where(error >= 0, 1 - setting, -setting)
        case "logloss":
            return np.maximum(margin, 0) - target * margin + log64(1 + exp64(-np.abs(margin)))
        case "error":
            return np.where(value > setting, 1 - target, target)
        case "poisson-nloglik":  # without log(target!), which no tree changes
            return value - target * margin
        case "gamma-nloglik":
            return target / value + margin
        case "gamma-deviance":
            return 2 * (margin - log64(target) + target / value - 1)
        case "tweedie-nloglik":
            mean_term = exp64((2 - setting) * margin) / (2 - setting)
            return mean_term - target * exp64((1 - setting) * margin) / (1 - setting)
    raise NotImplementedError(metric)
