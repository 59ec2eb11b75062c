"""Numba code for the accelerated failure time loss. Each thread takes some blocks of rows.

Every distribution has a loop of its own, since only a loop without branches runs on vectors.
"""

from typing import Any

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp64, log64
from tritonboost_kernels.common.exact_sum.compiled import add_terms
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.gradients.derivatives.compiled import weigh_derivatives
from tritonboost_kernels.records import N_BUCKETS
from tritonboost_kernels.survival.aft import reference
from tritonboost_kernels.survival.aft.reference import (
    DISTRIBUTIONS,
    EARLY,
    FARTHEST,
    INVERSE_SCALE,
    LATE,
    LEAST_HESSIAN,
    LEAST_MASS,
    LOG_SCALE,
    MILLS_CENTRE,
    MOST_GRADIENT,
    MOST_HESSIAN,
    MOST_LOSS,
    NORMAL_PEAK,
    SMALL_RATE,
    TURN,
    Bounds,
)

_BLOCK_ROWS = 256
_MILLS_TERMS = np.array(reference.MILLS_TERMS)
_NORMAL, _LOGISTIC = range(2)
_Z, _DENSITY, _BELOW, _ABOVE, _SCORE, _SLOPE = range(6)  # the rows of a table of the noise
_NO_WEIGHTS, _NO_BOUNDS = np.zeros(0, np.float32), np.zeros(0)


@internal
def _describe(distribution, unit, logs, margins, noise):
    zs, density, below, above = noise[_Z], noise[_DENSITY], noise[_BELOW], noise[_ABOVE]
    score, slope = noise[_SCORE], noise[_SLOPE]
    for row in range(len(margins)):
        zs[row] = min(max((logs[row] - margins[row]) * unit, -FARTHEST), FARTHEST)
    if distribution == _NORMAL:
        for row in range(len(margins)):
            density[row] = exp64(-0.5 * zs[row] * zs[row]) * NORMAL_PEAK
            score[row], slope[row] = zs[row], 1.0
        for row in range(len(margins)):
            z, series = zs[row], 0.0
            inverse = 1 / (abs(z) + MILLS_CENTRE)
            for term in range(len(_MILLS_TERMS)):
                series = series * ((abs(z) - MILLS_CENTRE) * inverse) + _MILLS_TERMS[term]
            tail = density[row] * (series * inverse)
            below[row] = 0.5 * (1 + (1 - 2 * tail)) if z > 0 else tail
            above[row] = tail if z > 0 else 1 - tail
    elif distribution == _LOGISTIC:
        for row in range(len(margins)):
            z, odds = zs[row], exp64(-abs(zs[row]))
            larger = 1 / (1 + odds)
            tail = odds * larger
            less, more = 1 - tail if z > 0 else tail, tail if z > 0 else 1 - tail
            density[row], below[row], above[row] = tail * larger, less, more
            score[row], slope[row] = less - more, 2 * (tail * larger)
    else:
        for row in range(len(margins)):
            rate = exp64(zs[row])
            more, series = exp64(-rate), rate * (1 - rate * (0.5 - rate * (1 / 6)))
            below[row], above[row] = series if rate < SMALL_RATE else 1 - more, more
            density[row], score[row], slope[row] = rate * more, rate - 1, rate


@inlined
def _allocate():
    """Tables of the noise at both bounds, the upper one as at infinity, and room for the masses."""
    high = zeros((6, _BLOCK_ROWS), np.float64)
    for row in range(_BLOCK_ROWS):
        high[_BELOW, row] = 1
    return empty((6, _BLOCK_ROWS), np.float64), high, empty((_BLOCK_ROWS,), np.float64)


@internal
def _measure(distribution, settings, margins, bounds, first, low, high, mass):
    _describe(distribution, settings[INVERSE_SCALE], bounds.lower[first:], margins, low)
    if len(bounds.upper):
        _describe(distribution, settings[INVERSE_SCALE], bounds.upper[first:], margins, high)
    turn = settings[TURN]
    for row in range(len(margins)):
        late, early = low[_ABOVE, row] - high[_ABOVE, row], high[_BELOW, row] - low[_BELOW, row]
        mass[row] = late if low[_Z, row] > turn else early


@internal
def _derive_block(settings, low, high, mass, is_exact, gradients, hessians):
    unit, most, most_hessian = (
        settings[INVERSE_SCALE],
        settings[MOST_GRADIENT],
        settings[MOST_HESSIAN],
    )
    early, late = (settings[EARLY], settings[EARLY + 1]), (settings[LATE], settings[LATE + 1])
    for row in range(len(gradients)):
        score, slope, is_far = low[_SCORE, row], low[_SLOPE, row], mass[row] < LEAST_MASS
        inverse = 1 / (1.0 if is_far else mass[row])
        at_low, at_high = low[_DENSITY, row] * inverse, high[_DENSITY, row] * inverse
        gradient = at_high - at_low
        hessian = gradient * gradient + (high[_SCORE, row] * at_high - score * at_low)
        far = late if low[_Z, row] > 0 else early
        gradient, hessian = far if is_far else (gradient, hessian)
        gradient, hessian = (0 - score, slope) if is_exact[row] else (gradient, hessian)
        gradients[row] = min(max(gradient * unit, -most), most)
        hessians[row] = min(max(hessian * unit * unit, LEAST_HESSIAN), most_hessian)


@internal
def _derive(task, n_tasks, distribution, settings, margins, bounds, weights, derivatives, maxima):
    (low, high, mass), stop = _allocate(), len(margins) * (task + 1) // n_tasks
    for first in range(len(margins) * task // n_tasks, stop, _BLOCK_ROWS):
        end = min(first + _BLOCK_ROWS, stop)
        both = derivatives[0, first:end], derivatives[1, first:end]
        _measure(distribution, settings, margins[first:end], bounds, first, low, high, mass)
        _derive_block(settings, low, high, mass, bounds.is_exact[first:], both[0], both[1])
        for part in range(2):
            most = weigh_derivatives(both[part], weights[first:])
            maxima[task, part] = max(maxima[task, part], most)


@internal
def _sum_losses(task, n_tasks, distribution, settings, margins, bounds, weights, buckets):
    (low, high, mass), stop = _allocate(), len(margins) * (task + 1) // n_tasks
    for first in range(len(margins) * task // n_tasks, stop, _BLOCK_ROWS):
        own = margins[first : min(first + _BLOCK_ROWS, stop)]
        _measure(distribution, settings, own, bounds, first, low, high, mass)
        lower, is_exact, losses = bounds.lower[first:], bounds.is_exact[first:], mass[: len(own)]
        for row in range(len(own)):
            likelihood = max(low[_DENSITY, row] if is_exact[row] else mass[row], LEAST_MASS)
            stretch = lower[row] + settings[LOG_SCALE] if is_exact[row] else 0.0
            losses[row] = min(stretch - log64(likelihood), settings[MOST_LOSS])
        for row in range(len(own) if len(weights) else 0):
            losses[row] *= weights[first + row]
        add_terms(losses, buckets[task])


@compiled
def _derive_all(team, distribution, settings, margins, bounds, weights, derivatives, maxima):
    arguments = distribution, settings, margins, bounds, weights, derivatives, maxima
    run_tasks(team, _derive, count_tasks(team, len(margins), 2000), arguments)


@compiled
def _sum_all(team, distribution, settings, margins, bounds, weights, buckets):
    arguments = distribution, settings, margins, bounds, weights, buckets
    run_tasks(team, _sum_losses, count_tasks(team, len(margins), 2000), arguments)


@compiled
def _take_logs(times, logs):
    for row in range(len(times)):
        time = np.float64(times[row])
        logs[row] = -np.inf if time == 0 else time if time == np.inf else log64(time)


def _open(bounds: Bounds, weights: np.ndarray | None) -> tuple[Bounds, Any]:
    bounds = bounds._replace(upper=_NO_BOUNDS if bounds.upper is None else bounds.upper)
    return bounds, read_only(_NO_WEIGHTS if weights is None else weights)


def take_logs(times: np.ndarray, logs: np.ndarray) -> None:
    """Fill `logs` from `times`; see the reference."""
    _take_logs(read_only(times), logs)


def derive_aft(
    distribution: str,
    settings: np.ndarray,
    margins: np.ndarray,
    bounds: Bounds,
    weights: np.ndarray | None,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Compute each row's weighted gradient and hessian, and their maxima; see the reference."""
    of_tasks = np.zeros((len(team := current_team()), 2), np.int32)
    given = DISTRIBUTIONS.index(distribution), settings, margins, *_open(bounds, weights)
    _derive_all(team, *given, derivatives, of_tasks)
    maxima[:] = of_tasks.max(axis=0)


def sum_aft_losses(
    distribution: str | None,
    settings: np.ndarray,
    margins: np.ndarray,
    bounds: Bounds,
    weights: np.ndarray | None,
    buckets: np.ndarray,
) -> None:
    """Add each row's weighted loss to an exact sum; see the reference."""
    if distribution is None:  # only two comparisons
        reference.sum_aft_losses(None, settings, margins, bounds, weights, buckets)
        return
    of_tasks = np.zeros((len(team := current_team()), N_BUCKETS), np.int64)
    given = DISTRIBUTIONS.index(distribution), settings, margins, *_open(bounds, weights)
    _sum_all(team, *given, of_tasks)
    buckets += of_tasks.sum(axis=0)
