"""Numba code for the area under a ROC or a precision-recall curve. Threads take whole outputs."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import log64
from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@inlined
def _area(is_roc, start, end, totals):
    """The area under one stretch of the curve. The last three are (true, false positives)."""
    new_true, new_false = end[0] - start[0], end[1] - start[1]
    if is_roc:
        return new_false * (start[0] + end[0]) / (2 * totals[0] * totals[1])
    before, arrived = start[0] + start[1], max(new_true + new_false, 1.0)
    precision = new_true / arrived
    growth = log64((before + arrived) / max(before, 1.0))
    return precision * (new_true + (start[0] - precision * before) * growth) / totals[0]


@threaded
def _sum_areas(task, n_tasks, is_roc, scores, order, targets, weights, one_against_rest, buckets):
    ends = np.empty((scores.shape[1], 2), np.float64)
    for output in range(*share_of(task, n_tasks, len(scores))):
        target = targets[min(np.int64(output), len(targets) - 1)]
        true = false = n_stretches = 0
        for place in range(scores.shape[1] - 1, -1, -1):
            row = order[output, place]
            share = np.float64(target[row] == output if one_against_rest else target[row])
            positive = np.int64(weights[row] * share)
            true, false = true + positive, false + weights[row] - positive
            ends[n_stretches, 0], ends[n_stretches, 1] = true, false
            n_stretches += place == 0 or scores[output, place - 1] != scores[output, place]
        start, totals = (0.0, 0.0), (max(float(true), 1.0), max(float(false), 1.0))
        for stretch in range(n_stretches):
            end = ends[stretch, 0], ends[stretch, 1]
            add_term(_area(is_roc, start, end, totals), buckets[output])
            start = end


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
    """Add each output's area under its curve to an exact sum; see the reference."""
    n_tasks = plan_tasks(scores.size, 4096)
    _sum_areas(n_tasks, metric == "auc", scores, order, targets, weights, one_against_rest, buckets)
