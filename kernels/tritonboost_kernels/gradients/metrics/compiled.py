"""Numba code for the metrics that fits use by default. The others are left to the reference.

Each thread takes a range of rows. It computes a block's losses on vectors, and then sums them.
"""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp64, log64
from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.cpu.compiling import inlined, internal
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.gradients.metrics import reference
from tritonboost_kernels.records import N_BUCKETS

_BLOCK_ROWS = 512


@internal
def _add_weighted(losses, weights, buckets):
    """No weights at all stand for weights of 1."""
    for row in range(len(losses)):
        add_term(losses[row] * weights[row] if len(weights) else losses[row], buckets)


@inlined
def _logloss(margin, target):
    return max(margin, 0.0) - target * margin + log64(1 + exp64(-abs(margin)))


@threaded
def _sum_pointwise(task, n_tasks, margins, targets, weights, buckets, is_logloss):
    losses = np.empty(_BLOCK_ROWS, np.float64)
    start, stop = share_of(task, n_tasks, margins.shape[1])
    for first in range(int(start), int(stop), _BLOCK_ROWS):
        block = slice(first, min(first + _BLOCK_ROWS, np.int64(stop)))
        for output in range(len(margins)):
            margin, target = margins[output][block], targets[min(output, len(targets) - 1)][block]
            for row in range(len(margin) if is_logloss else 0):
                losses[row] = _logloss(np.float64(margin[row]), np.float64(target[row]))
            for row in range(0 if is_logloss else len(margin)):
                error = np.float64(margin[row]) - target[row]
                losses[row] = error * error
            _add_weighted(losses[: len(margin)], weights[block], buckets[task])


@threaded
def _sum_mlogloss(task, n_tasks, margins, targets, weights, buckets):
    losses, peaks = np.empty(_BLOCK_ROWS, np.float64), np.empty(_BLOCK_ROWS, np.float64)
    start, stop = share_of(task, n_tasks, margins.shape[1])
    for first in range(int(start), int(stop), _BLOCK_ROWS):
        block = slice(first, min(first + _BLOCK_ROWS, np.int64(stop)))
        labels = targets[0][block]
        for row in range(len(labels)):
            losses[row], peaks[row] = 0, -np.inf
        for output in range(len(margins)):
            margin = margins[output][block]
            for row in range(len(labels)):
                peaks[row] = np.maximum(peaks[row], margin[row])  # unlike `max`, keeps NaN
        for output in range(len(margins)):
            margin = margins[output][block]
            for row in range(len(labels)):
                losses[row] += exp64(margin[row] - peaks[row])
        for row in range(len(labels)):
            losses[row] = log64(losses[row])
        for row in range(len(labels)):
            losses[row] -= margins[int(labels[row]), first + row] - peaks[row]
        _add_weighted(losses[: len(labels)], weights[block], buckets[task])


def sum_losses(
    metric: str,
    link: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    buckets: np.ndarray,
) -> None:
    """Add each row's weighted loss under `metric` to an exact sum; see the reference."""
    of_tasks = np.zeros((plan_tasks(margins.size, 2048), N_BUCKETS), np.int64)
    arguments = margins, targets, np.zeros(0, np.float32) if weights is None else weights, of_tasks
    match metric, link:
        case ("logloss", "sigmoid") | ("rmse", "identity"):
            _sum_pointwise(len(of_tasks), *arguments, metric == "logloss")
        case "mlogloss", "softmax":
            _sum_mlogloss(len(of_tasks), *arguments)
        case _:
            reference.sum_losses(metric, link, settings, margins, targets, weights, buckets)
    buckets += of_tasks.sum(axis=0)
