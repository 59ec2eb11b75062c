"""Triton code for scoring how much a key says about the targets or the gradients."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.key_scores import reference
from tritonboost_kernels.categorical.ordered_counts.kernel import find_spans, open_sums, sum_between
from tritonboost_kernels.categorical.records import Counts
from tritonboost_kernels.common.constants import N_BUCKETS
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.tuning import config, size_class, tuned

_PRIOR_ROWS = tl.constexpr(reference.PRIOR_ROWS)
_CONFIGS = [config(8, BLOCK=1024), config(4, BLOCK=512)]


@triton.jit
def _mean(sums):
    numerator, denominator = sums
    return tl.where(denominator > 0, numerator / denominator, 0.0)


@tuned(_CONFIGS, reset_to_zero=["buckets_ptr"])
def _sum_squares_kernel(counts, scales_ptr, buckets_ptr, n_times, size_class, BLOCK: tl.constexpr):
    """One program owns a block of places, for one output of one key.

    Every mean is a difference of prefix sums, so one pass does both sums however large the labels
    are. Neighbouring threads read the same label's sums.
    """
    place = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside, place = place < n_times, tl.minimum(place, n_times - 1)
    output, key, n_outputs = tl.program_id(1), tl.program_id(2).to(tl.int64), tl.num_programs(1)
    start, stop, _, _ = find_spans(counts, key, place, n_times)
    sums = open_sums(counts, scales_ptr, key, output, n_outputs, n_times)
    own = sum_between(sums, place, place + 1)
    of_label = _mean(sum_between(sums, start, stop))
    label_effect = of_label - _mean(sum_between(sums, 0, n_times))
    residual = _mean(own) - of_label
    buckets_ptr += (key * n_outputs + output) * 2 * N_BUCKETS
    add_terms(own[1] * label_effect * label_effect, inside, buckets_ptr)
    add_terms(own[1] * residual * residual, inside, buckets_ptr + N_BUCKETS)


@tuned(_CONFIGS, reset_to_zero=["buckets_ptr"])
def _sum_agreements_kernel(
    counts, scales_ptr, buckets_ptr, n_outputs, n_times, size_class, BLOCK: tl.constexpr
):
    """One program owns a block of places of one key, for all outputs.

    A run counts at its first place. Leaving it out of its label is one subtraction of prefix sums,
    so nothing loops over a label's rows.
    """
    place, key = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1).to(tl.int64)
    spans = find_spans(counts, key, tl.minimum(place, n_times - 1), n_times)
    start, stop, run_start, run_stop = spans
    agreement = tl.zeros([BLOCK], tl.float64)
    for output in range(n_outputs):
        sums = open_sums(counts, scales_ptr, key, output, n_outputs, n_times)
        strength = tl.abs(sum_between(sums, 0, n_times)[1]) * _PRIOR_ROWS / n_times.to(tl.float64)
        own_gradient, own_hessian = sum_between(sums, run_start, run_stop)
        gradient, hessian = sum_between(sums, start, stop)
        rest = gradient - own_gradient, tl.maximum(hessian - own_hessian, 0.0) + strength
        agreement += own_gradient * _mean(rest)
    buckets_ptr += key * 2 * N_BUCKETS
    add_terms(agreement, place == run_start, buckets_ptr)
    add_terms(agreement * agreement, place == run_start, buckets_ptr + N_BUCKETS)


def sum_squares(counts: Counts, scales: torch.Tensor, buckets: torch.Tensor) -> None:
    """Sum the squares between and within labels, as in analysis of variance; see the reference."""
    n_keys, _, n_times = counts.numbers.shape
    _sum_squares_kernel[lambda tile: (triton.cdiv(n_times, tile["BLOCK"]), len(scales), n_keys)](
        counts, scales, buckets, n_times, size_class(counts.sums.numel())
    )


def sum_agreements(counts: Counts, scales: torch.Tensor, buckets: torch.Tensor) -> None:
    """Sum how well each run's gradient agrees with the rest of its label's; see the reference."""
    n_keys, _, n_times = counts.numbers.shape
    _sum_agreements_kernel[lambda tile: (triton.cdiv(n_times, tile["BLOCK"]), n_keys)](
        counts, scales, buckets, len(scales), n_times, size_class(n_keys * n_times)
    )
