"""NumPy reference for scoring how much a key says about the targets or the gradients."""

import numpy as np

from tritonboost_kernels.categorical.ordered_counts.reference import find_spans, sum_between
from tritonboost_kernels.categorical.records import Counts
from tritonboost_kernels.common.exact_sum.reference import add_terms

PRIOR_ROWS = 2  # of no gradient, which shrink the step of a label with few rows


def sum_squares(counts: Counts, scales: np.ndarray, buckets: np.ndarray) -> None:
    """Sum the squares between and within labels, as in analysis of variance.

    A row's value is its numerator over its denominator, and its weight is the latter.

    - `counts`: from `count_in_order`.
    - `scales`: float64 (outputs, 2), those of `MeanTerms`.
    - `buckets`: int64 (keys, outputs, 2, 256), the exact sums between and within, added to. See
      `common.exact_sum`.
    """
    place = np.arange(counts.numbers.shape[2])
    for key, of_key in enumerate(counts.sums):
        start, stop, _, _ = find_spans(counts, key)
        for sums, scale, (between, within) in zip(of_key, scales, buckets[key], strict=True):
            own = sum_between(sums, scale, place, place + 1)
            of_label = _mean(sum_between(sums, scale, start, stop))
            label_effect = of_label - _mean(sum_between(sums, scale, [0], [len(place)]))
            residual = _mean(own) - of_label
            add_terms(own[1] * label_effect * label_effect, between)
            add_terms(own[1] * residual * residual, within)


def sum_agreements(counts: Counts, scales: np.ndarray, buckets: np.ndarray) -> None:
    """Sum how well each run's gradient agrees with the rest of its label's.

    This is a leave-one-out gain. An *agreement* is the run's gradient times the Newton step of the
    rest, summed over the outputs: the loss that the step would save on rows that it has not seen.
    It is 0 for a label with a single run.

    - `counts`: from `count_in_order`, with gradients and hessians as the terms.
    - `scales`: float64 (outputs, 2), those of `MeanTerms`.
    - `buckets`: int64 (keys, 2, 256), the exact sums of the agreements and of their squares, added
      to.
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
