"""Numba code for scoring how much a key says. Threads share out the keys."""

import numpy as np

from tritonboost_kernels.categorical.key_scores.reference import PRIOR_ROWS
from tritonboost_kernels.categorical.ordered_counts.compiled import sum_between
from tritonboost_kernels.categorical.records import Counts
from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@inlined
def _mean(numerator, denominator):
    return numerator / denominator if denominator > 0 else 0.0


@threaded
def _sum_squares(task, n_tasks, numbers, starts, all_sums, all_scales, buckets):
    n_times = numbers.shape[2]
    for key in range(*share_of(task, n_tasks, len(numbers))):
        for output in range(len(all_scales)):
            sums, scales = all_sums[key, output], all_scales[output]
            between, within = buckets[key, output, 0], buckets[key, output, 1]
            overall = _mean(*sum_between(sums, scales, np.int32(0), np.int32(n_times)))
            for label in range(numbers[key, 0, -1] + 1):
                start, stop = starts[key, 0, label], starts[key, 0, label + 1]
                of_label = _mean(*sum_between(sums, scales, start, stop))
                effect = of_label - overall
                for place in range(start, stop):
                    numerator, weight = sum_between(sums, scales, place, np.int32(place + 1))
                    residual = _mean(numerator, weight) - of_label
                    add_term(weight * effect * effect, between)
                    add_term(weight * residual * residual, within)


@threaded
def _sum_agreements(task, n_tasks, numbers, starts, all_sums, all_scales, buckets):
    n_times = numbers.shape[2]
    agreements = empty(n_times, np.float64)
    for key in range(*share_of(task, n_tasks, len(numbers))):
        runs, run_starts = numbers[key, 1], starts[key, 1]
        for output in range(len(all_scales)):
            sums, scales = all_sums[key, output], all_scales[output]
            weight = sum_between(sums, scales, np.int32(0), np.int32(n_times))[1]
            strength = abs(weight) * PRIOR_ROWS / n_times
            for label in range(numbers[key, 0, -1] + 1):
                start, stop = starts[key, 0, label], starts[key, 0, label + 1]
                gradient, hessian = sum_between(sums, scales, start, stop)
                for run in range(np.uint64(runs[start]), np.uint64(runs[stop - 1] + 1)):
                    own = sum_between(sums, scales, run_starts[run], run_starts[run + np.uint64(1)])
                    step = _mean(gradient - own[0], max(hessian - own[1], 0.0) + strength)
                    agreements[run] = (agreements[run] if output else 0.0) + own[0] * step
        total, squares = buckets[key, 0], buckets[key, 1]
        for index in range(runs[-1] + 1):
            add_term(agreements[index], total)
            add_term(agreements[index] * agreements[index], squares)


def sum_squares(counts: Counts, scales: np.ndarray, buckets: np.ndarray) -> None:
    """Sum the squares between and within labels, as in analysis of variance; see the reference."""
    _sum_squares(plan_tasks(counts.sums.size, 4096), *counts, scales, buckets)


def sum_agreements(counts: Counts, scales: np.ndarray, buckets: np.ndarray) -> None:
    """Sum how well each run's gradient agrees with the rest of its label's; see the reference."""
    _sum_agreements(plan_tasks(counts.sums.size, 4096), *counts, scales, buckets)
