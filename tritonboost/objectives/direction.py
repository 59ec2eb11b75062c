"""Whether higher scores of a user's metric are better: the true targets must beat wrong ones."""

import math
from collections.abc import Callable

import numpy as np

# Even the best predictions stay this far inside their range, where logarithms are finite.
_INSET = 1e-3


def rises_with_quality(
    score: Callable[[np.ndarray], float], targets: np.ndarray, link: str, n_outputs: int
) -> bool | None:
    """Whether `score` is higher for good predictions than for bad ones; None if unclear.

    `targets`, and the predictions that `score` takes, are (rows, columns).
    """
    truth = targets.astype(np.float64)
    if link == "softmax":
        truth = truth == np.arange(n_outputs)
        good = truth * (1 - _INSET) + _INSET / n_outputs
        wrong = [np.roll(good, 1, axis=1), np.full_like(good, 1 / n_outputs)]
    elif link == "sigmoid":
        good = truth * (1 - _INSET) + _INSET / 2
        wrong = [1 - good, np.full_like(good, 0.5)]
    else:
        truth = np.broadcast_to(truth, (len(truth), n_outputs))
        mean = truth.mean(axis=0)
        good = truth + _INSET * (np.where(truth.any(axis=0), mean, 1) - truth)
        # Correlations do not see a shift, and measures of bias do not see the order.
        ranks = good.argsort(axis=0).argsort(axis=0)
        backwards = np.take_along_axis(np.sort(good, axis=0)[::-1], ranks, axis=0)
        wrong = [backwards, good + np.abs(good).max(axis=0)]
    with np.errstate(all="ignore"):
        best, others = score(good), [score(each) for each in wrong]
    gaps = [best - other for other in others if not math.isnan(best - other)]
    # The first gap decides, unless beside the other it is only rounding.
    rounding = 1e-6 * max(map(abs, gaps), default=0)
    return next((gap > 0 for gap in gaps if gap and abs(gap) >= rounding), None)
