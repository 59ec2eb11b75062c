"""Numba code for the gradient and hessian of each pointwise loss. Each thread takes some rows.

Every loss has a loop of its own, since only a loop without branches runs on vectors.
"""

import numpy as np
from numba import float32, int32

from tritonboost_kernels.common.elementary.compiled import exp32
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.gradients.derivatives import reference

_BLOCK_ROWS = 1024
_ONE, _TWO = np.float32(1), np.float32(2)
_LEAST_HESSIAN = np.float32(reference.LEAST_HESSIAN)
_NO_WEIGHTS = np.zeros(0, np.float32)
_HUBER_LIMIT = np.float32(reference.HUBER_LIMIT)
_NAMES = "squared_error logloss softmax given absolute_error quantile huber poisson gamma tweedie"
_LOSSES = {name: number for number, name in enumerate(_NAMES.split())}
_SQUARED_ERROR, _LOGLOSS, _SOFTMAX, _GIVEN, _ABSOLUTE_ERROR, _QUANTILE, _HUBER, _POISSON, _GAMMA = (
    range(9)
)


@inlined
def _floored(hessian):
    return _LEAST_HESSIAN if hessian < _LEAST_HESSIAN else hessian


@internal
def _sum_exps(margins, first, derivatives, largest, total):
    """For a block of rows: each class's exp(margin - largest) in its gradient's place, summed."""
    largest[:], total[:] = -np.inf, 0
    for output in range(len(margins)):
        margin = margins[output, first:]
        for row in range(len(total)):
            largest[row] = margin[row] if margin[row] > largest[row] else largest[row]
    for output in range(len(margins)):
        margin, exps = margins[output, first:], derivatives[output, 0, first:]
        for row in range(len(total)):
            exps[row] = exp32(margin[row] - largest[row])
            total[row] += exps[row]


@internal
def _derive(loss, label, margin, target, total, gradient, hessian):
    if loss == _SQUARED_ERROR:
        for row in range(len(gradient)):
            gradient[row], hessian[row] = margin[row] - target[row], _ONE
    elif loss == _LOGLOSS:
        for row in range(len(gradient)):
            chance = _ONE / (_ONE + exp32(-margin[row]))
            gradient[row], hessian[row] = chance - target[row], _floored(chance * (_ONE - chance))
    elif loss == _SOFTMAX:
        for row in range(len(gradient)):
            chance = gradient[row] / total[row]
            gradient[row] = chance - float32(target[row] == label)
            hessian[row] = _floored(_TWO * chance * (_ONE - chance))
    elif loss == _GIVEN:
        for row in range(len(gradient)):
            gradient[row], hessian[row] = margin[row], target[row]


@internal
def _derive_rarer(loss, setting, margin, target, gradient, hessian):
    if loss == _ABSOLUTE_ERROR:
        for row in range(len(gradient)):
            gradient[row], hessian[row] = np.sign(margin[row] - target[row]) + float32(0), _ONE
    elif loss == _QUANTILE:
        for row in range(len(gradient)):
            gradient[row] = _ONE - setting if margin[row] >= target[row] else -setting
            hessian[row] = _ONE
    elif loss == _HUBER:
        for row in range(len(gradient)):
            ratio = (margin[row] - target[row]) / setting
            ratio = np.minimum(np.maximum(ratio, -_HUBER_LIMIT), _HUBER_LIMIT)
            root = np.sqrt(_ONE + ratio * ratio)
            gradient[row], hessian[row] = ratio * setting / root, _ONE / (root * root * root)
    elif loss == _POISSON:
        for row in range(len(gradient)):
            gradient[row] = exp32(margin[row]) - target[row]
            hessian[row] = exp32(margin[row] + setting)
    elif loss == _GAMMA:
        for row in range(len(gradient)):
            hessian[row] = target[row] * exp32(-margin[row])
            gradient[row] = _ONE - hessian[row]
    else:
        for row in range(len(gradient)):
            mean_term = exp32((_TWO - setting) * margin[row])
            target_term = target[row] * exp32((_ONE - setting) * margin[row])
            gradient[row] = mean_term - target_term
            hessian[row] = (_TWO - setting) * mean_term + (setting - _ONE) * target_term


@internal
def weigh_derivatives(values, weights):
    """Multiply by any `weights`, and return the bits of the largest magnitude."""
    for row in range(len(values) if len(weights) else 0):
        values[row] *= weights[row]
    most = int32(0)
    for row in range(len(values)):
        most = max(most, int32(np.float32(values[row]).view(np.int32) & 0x7FFFFFFF))
    return most


@internal
def _derive_blocks(task, n_tasks, loss, settings, margins, targets, weights, derivatives, maxima):
    n_rows, scratch = margins.shape[1], empty((2, _BLOCK_ROWS), np.float32)
    stop = n_rows * (task + 1) // n_tasks
    for first in range(n_rows * task // n_tasks, stop, _BLOCK_ROWS):
        end = min(first + _BLOCK_ROWS, stop)
        total = scratch[0, : end - first]
        if loss == _SOFTMAX:
            _sum_exps(margins, first, derivatives, scratch[1], total)
        for output in range(len(margins)):
            margin, target = margins[output, first:], targets[output % len(targets), first:]
            both = derivatives[output, 0, first:end], derivatives[output, 1, first:end]
            _derive(loss, float32(output), margin, target, total, both[0], both[1])
            if settings is not None:
                _derive_rarer(loss, settings[output], margin, target, both[0], both[1])
            for part in range(2):
                most = weigh_derivatives(both[part], weights[first:])
                maxima[task, output, part] = max(maxima[task, output, part], most)


@compiled
def _compute_gradients(team, loss, settings, margins, targets, weights, derivatives, maxima):
    n_tasks = count_tasks(team, margins.size, 5000)
    found = zeros((n_tasks, len(margins), 2), np.int32)
    arguments = loss, settings, margins, targets, weights, derivatives, found
    run_tasks(team, _derive_blocks, n_tasks, arguments)
    for output in range(len(margins)):
        for part in range(2):
            maxima[output, part] = 0
            for task in range(n_tasks):
                maxima[output, part] = max(maxima[output, part], found[task, output, part])


def compute_gradients(
    loss: str,
    settings: np.ndarray,
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Compute each row's weighted gradient and hessian, and their maxima; see the reference."""
    # Numba compiles no code behind a None, so the rarer losses do not slow every first fit down.
    number = _LOSSES[loss]
    _compute_gradients(
        current_team(), number, settings if number > _GIVEN else None, margins, read_only(targets),
        read_only(_NO_WEIGHTS if weights is None else weights), derivatives, maxima,
    )  # fmt: skip
