import numpy as np

from tritonboost_kernels.categorical.ordered_counts.reference import find_spans, sum_between
from tritonboost_kernels.categorical.records import Counts
from tritonboost_kernels.common.exact_sum.reference import add_terms

PRIOR_ROWS = 2  # of no gradient, which shrink the step of a label with few rows


def sum_squares(counts: Counts, scales: np.ndarray, buckets: np.ndarray) -> None:
    """Add the sums of squares between labels and within them, as in an analysis of variance.

    A row's value is its numerator over its denominator, and its weight is the latter. `buckets`
    is int64 (keys, outputs, 2, 256): see `common.exact_sum`.
    """
    place = np.arange(counts.numbers.shape[2])
    for key, of_key in enumerate(counts.sums):
        start, stop, _, _ = find_spans(counts, key)
        for sums, scale, (between, within) in zip(of_key, scales, buckets[key], strict=True):
            own = sum_between(sums, scale, place, place + 1)
            of_label = _mean(sum_between(sums, scale, start, stop))
            spread = of_label - _mean(sum_between(sums, scale, [0], [len(place)]))
            noise = _mean(own) - of_label
            add_terms(own[1] * spread * spread, between)
            add_terms(own[1] * noise * noise, within)


def sum_agreements(counts: Counts, scales: np.ndarray, buckets: np.ndarray) -> None:
    """Add each run's agreement with the rest of its label, and the squares of those agreements.

    The terms are gradients and hessians. An agreement is the run's gradient times the Newton step
    of the rest, summed over the outputs: the loss that the step would save on rows that it has not
    seen. `buckets` is int64 (keys, 2, 256).
    """
    n_times = counts.numbers.shape[2]
    for key, of_key in enumerate(counts.sums):
        firsts = counts.starts[key, 1, : counts.numbers[key, 1, -1] + 1]
        start, stop, run_start, run_stop = (each[firsts] for each in find_spans(counts, key))
        agreement = np.zeros(len(firsts))
        for sums, scale in zip(of_key, scales, strict=True):
            strength = np.abs(sum_between(sums, scale, [0], [n_times])[1]) * PRIOR_ROWS / n_times
            own = sum_between(sums, scale, run_start, run_stop)
            gradient, hessian = sum_between(sums, scale, start, stop) - own
            agreement += own[0] * _mean((gradient, np.maximum(hessian, 0) + strength))
        add_terms(agreement, buckets[key, 0])
        add_terms(agreement * agreement, buckets[key, 1])


def _mean(sums: np.ndarray | tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """0 where the rows weigh nothing."""
    numerator, denominator = sums
    return np.divide(numerator, denominator, np.zeros_like(numerator), where=denominator > 0)
