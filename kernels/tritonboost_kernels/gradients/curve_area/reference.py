"""NumPy reference for the area under a ROC or a precision-recall curve."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import log64
from tritonboost_kernels.common.exact_sum.reference import add_terms


def sum_curve_areas(
    metric: str,
    scores: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    buckets: np.ndarray,
    *,
    one_against_rest: bool,
) -> None:
    """Add each output's area under its curve to an exact sum.

    Rows with equal scores make one stretch of the curve, so their order does not matter. With no
    positive weight the area is 0.

    - `metric`: "auc" or "aucpr".
    - `scores`: float32 (outputs, rows), each output's in rising order.
    - `order`: int64 (outputs, rows), the row of each score.
    - `targets`: float32 (outputs or 1, rows), the positive share of each row's weight, or with
      `one_against_rest` its class.
    - `weights`: int64 (rows,).
    - `buckets`: int64 (outputs, 256), added to. See `common.exact_sum`.
    """
    for output, (score, rows) in enumerate(zip(scores[:, ::-1], order[:, ::-1], strict=True)):
        target = targets[min(output, len(targets) - 1), rows]
        share = target == output if one_against_rest else target
        positive = (weights[rows] * share.astype(np.float64)).astype(np.int64)
        running = np.cumsum([positive, weights[rows] - positive], axis=1)
        ends = running[:, np.append(score[1:] != score[:-1], True)].astype(np.float64)
        starts = np.insert(ends[:, :-1], 0, 0, axis=1)
        add_terms(_area(metric, starts, ends, np.maximum(ends[:, -1], 1)), buckets[output])


def _area(metric: str, starts: np.ndarray, ends: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The area under each stretch of the curve, given its ends as (true, false positives)."""
    new_true, new_false = ends - starts
    if metric == "auc":
        return new_false * (starts[0] + ends[0]) / (2 * totals[0] * totals[1])
    # The integral of precision over recall, with false positives arriving evenly among true ones.
    before, arrived = starts[0] + starts[1], np.maximum(new_true + new_false, 1)
    precision = new_true / arrived
    growth = log64((before + arrived) / np.maximum(before, 1))
    return precision * (new_true + (starts[0] - precision * before) * growth) / totals[0]
