"""Triton code for the area under a ROC or a precision-recall curve."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import N_BUCKETS
from tritonboost_kernels.common.elementary.kernel import log64
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.tuning import config, size_class, tuned

_CHUNK_ROWS = tl.constexpr(4096)


@tuned([config(8, BLOCK_ROWS=1024), config(16, BLOCK_ROWS=2048)], reset_to_zero=["before_ptr"])
def _running_weights_kernel(
    order_ptr, targets_ptr, weights_ptr, running_ptr, before_ptr, one_against_rest, n_rows,
    n_targets, size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a chunk of one output's rows, by falling score.

    It stores the running weights of positives and negatives within its chunk, and adds its totals
    to what lies before each later chunk. So the prefix sum takes one launch, and no program waits
    for another.
    """
    chunk, n_chunks, output = tl.program_id(0), tl.num_programs(0), tl.program_id(1).to(tl.int64)
    targets_ptr += tl.minimum(output, n_targets - 1) * n_rows
    true_total, false_total = tl.zeros([], tl.int64), tl.zeros([], tl.int64)
    for base in range(0, _CHUNK_ROWS, BLOCK_ROWS):
        rank = chunk * _CHUNK_ROWS + base + tl.arange(0, BLOCK_ROWS)
        row = tl.load(order_ptr + (output + 1) * n_rows - 1 - rank, rank < n_rows, 0)
        weight, target = tl.load(weights_ptr + row, rank < n_rows, 0), tl.load(targets_ptr + row)
        share = tl.where(one_against_rest != 0, (target == output).to(tl.float32), target)
        positive = (weight.to(tl.float64) * share.to(tl.float64)).to(tl.int64)
        place = running_ptr + 2 * (output * n_rows + rank)
        tl.store(place, true_total + tl.cumsum(positive, 0), rank < n_rows)
        tl.store(place + 1, false_total + tl.cumsum(weight - positive, 0), rank < n_rows)
        true_total += tl.sum(positive)
        false_total += tl.sum(weight - positive)
    for first in range(chunk + 1, n_chunks, BLOCK_ROWS):
        later = first + tl.arange(0, BLOCK_ROWS)
        cell = before_ptr + 2 * (output * n_chunks + later)
        tl.atomic_add(cell, true_total, later < n_chunks, sem="relaxed")
        tl.atomic_add(cell + 1, false_total, later < n_chunks, sem="relaxed")


@triton.jit
def _weight_through(running_ptr, before_ptr, rank, mask):
    total = tl.load(running_ptr + 2 * rank, mask, 0)
    return (total + tl.load(before_ptr + 2 * (rank // _CHUNK_ROWS), mask, 0)).to(tl.float64)


@tuned(
    [config(4, BLOCK_ROWS=128), config(8, BLOCK_ROWS=512)],
    key=["size_class", "METRIC"],
    restore_value=["buckets_ptr"],
)
def _curve_area_kernel(
    scores_ptr, running_ptr, before_ptr, buckets_ptr, n_rows, size_class, METRIC: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one output's rows, by falling score.

    The last row of each stretch of equal scores measures that stretch from the prefix sums at its
    ends. It finds the start by binary search, so ties need no pass of their own.
    """
    output = tl.program_id(1).to(tl.int64)
    highest_ptr = scores_ptr + (output + 1) * n_rows - 1
    running_ptr += 2 * output * n_rows
    before_ptr += 2 * output * tl.cdiv(n_rows, _CHUNK_ROWS)
    rank = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    score = tl.load(highest_ptr - rank, rank < n_rows, 0.0)
    following = tl.load(highest_ptr - rank - 1, rank + 1 < n_rows, float("nan"))
    is_last = (rank < n_rows) & ~(score == following)

    # Bisect for the number of higher scores, unless the row is alone in its stretch.
    is_tied = is_last & (
        tl.load(highest_ptr - rank + 1, is_last & (rank > 0), float("nan")) == score
    )
    n_higher = tl.where(is_tied, 0, rank)
    stride = n_rows
    while stride > 0:
        half = (stride + 1) // 2
        probe = n_higher + half - 1
        higher = tl.load(highest_ptr - probe, is_tied & (probe < rank), float("nan")) > score
        n_higher += tl.where(higher, half, 0)
        stride -= half

    has_start = is_last & (n_higher > 0)
    start_true = _weight_through(running_ptr, before_ptr, n_higher - 1, has_start)
    start_false = _weight_through(running_ptr + 1, before_ptr + 1, n_higher - 1, has_start)
    end_true = _weight_through(running_ptr, before_ptr, rank, is_last)
    new_true = end_true - start_true
    new_false = _weight_through(running_ptr + 1, before_ptr + 1, rank, is_last) - start_false
    all_true = tl.maximum(_weight_through(running_ptr, before_ptr, n_rows - 1, n_rows > 0), 1.0)
    if METRIC == "auc":
        all_false = _weight_through(running_ptr + 1, before_ptr + 1, n_rows - 1, n_rows > 0)
        area = new_false * (start_true + end_true) / (2 * all_true * tl.maximum(all_false, 1.0))
    else:
        before, arrived = start_true + start_false, tl.maximum(new_true + new_false, 1.0)
        precision = new_true / arrived
        growth = log64((before + arrived) / tl.maximum(before, 1.0))
        area = precision * (new_true + (start_true - precision * before) * growth) / all_true
    add_terms(area, is_last, buckets_ptr + output * N_BUCKETS)


def sum_curve_areas(
    metric: str,
    scores: torch.Tensor,
    order: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    buckets: torch.Tensor,
    *,
    one_against_rest: bool,
) -> None:
    """Add each output's area under its curve to an exact sum; see `reference.sum_curve_areas`."""
    n_outputs, n_rows = scores.shape
    n_chunks = triton.cdiv(n_rows, _CHUNK_ROWS.value)
    running, before = order.new_empty(n_outputs, n_rows, 2), order.new_zeros(n_outputs, n_chunks, 2)
    _running_weights_kernel[(n_chunks, n_outputs)](
        order, targets, weights, running, before, int(one_against_rest), n_rows, len(targets),
        size_class(scores.numel()),
    )  # fmt: skip
    _curve_area_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        scores, running, before, buckets, n_rows, size_class(scores.numel()), metric
    )
