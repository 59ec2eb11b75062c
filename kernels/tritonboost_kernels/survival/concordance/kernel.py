"""Triton code for the concordance index.

A level of the sort is the scores in falling runs of 2**level places, beside the running sums of
their weights within each run.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.survival.concordance.reference import Comparisons
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=1024)]


@triton.jit
def _count_above(runs, start, size, score, with_equal, level):
    """The number and weight of higher scores in the runs of `size` places from `start` on."""
    scores_ptr, running_ptr = runs
    count = tl.zeros(score.shape, tl.int32)
    for step in range(level + 1):
        probe = count + (1 << (level - step))
        found = tl.load(scores_ptr + start + (probe - 1), probe <= size, float("nan"))
        count = tl.where((found > score) | (with_equal & (found == score)), probe, count)
    return count, tl.load(running_ptr + start + (count - 1), count > 0, 0)


@tuned(_CONFIGS)
def _place_scores_kernel(
    rows_ptr, scores_ptr, sign, placed_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program gathers the scores of a block of places."""
    place = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    scores = tl.load(scores_ptr + tl.load(rows_ptr + place, place < n_rows, 0))
    tl.store(placed_ptr + place, scores * sign.to(tl.float32), place < n_rows)


@tuned(_CONFIGS)
def _merge_runs_kernel(runs, merged, level, n_rows, size_class, BLOCK_ROWS: tl.constexpr):
    """One program owns a block of entries. Each finds its place in the run beside its own.

    Its new running weight is the old one plus that run's up to there, so no scan is needed.
    """
    entry = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside, run = entry < n_rows, entry >> level
    score, start = tl.load(runs[0] + entry, inside, 0.0), (run ^ 1) << level
    size = tl.where(inside, tl.minimum(n_rows - start, 1 << level), 0).to(tl.int32)
    count, weight = _count_above(runs, start, size, score, (run & 1) > 0, level)
    target = entry - ((run & 1) << level) + count
    tl.store(merged[0] + target, score, inside)
    tl.store(merged[1] + target, tl.load(runs[1] + entry, inside, 0) + weight, inside)


@tuned(_CONFIGS, restore_value=["totals_ptr"])
def _search_runs_kernel(
    pairs, placed_ptr, runs, totals_ptr, level, n_events, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of events. Neighbours search the same run, which stays cached."""
    event = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    n_runs = tl.load(pairs.n_later + event, event < n_events, 0) >> level
    asks = (n_runs & 1) > 0
    score = tl.load(placed_ptr + tl.load(pairs.place + event, asks, 0))
    start, size = (n_runs - 1).to(tl.int64) << level, tl.where(asks, 1 << level, 0)
    _, higher = _count_above(runs, start, size, score, ~asks, level)
    _, no_lower = _count_above(runs, start, size, score, asks, level)
    tl.store(totals_ptr + event, tl.load(totals_ptr + event, asks, 0) + higher + no_lower, asks)


@tuned(_CONFIGS, restore_value=["buckets_ptr"])
def _add_pairs_kernel(
    pairs, totals_ptr, buckets_ptr, n_events, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of events."""
    event = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = event < n_events
    weights = tl.load(pairs.weights + tl.load(pairs.place + event, inside, 0)).to(tl.float64)
    add_terms(tl.load(totals_ptr + event, inside, 0).to(tl.float64) * weights, inside, buckets_ptr)


def sum_concordance(
    pairs: Comparisons, scores: torch.Tensor, sign: int, buckets: torch.Tensor
) -> None:
    """Add twice the weight of the concordant pairs to an exact sum; see the reference."""
    n_rows, n_events, size = len(scores), len(pairs.place), size_class(len(scores))

    def by_rows(tile: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)

    def by_events(tile: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(n_events, tile["BLOCK_ROWS"]),)

    placed, totals = torch.empty_like(scores), pairs.weights.new_zeros(n_events)
    _place_scores_kernel[by_rows](pairs.row, scores, sign, placed, n_rows, size)
    runs = placed, pairs.weights
    for level in range(n_levels := (n_rows - 1).bit_length()):  # no row outlasts itself
        _search_runs_kernel[by_events](pairs, placed, runs, totals, level, n_events, size)
        if level + 1 < n_levels:
            merged = torch.empty_like(placed), torch.empty_like(pairs.weights)
            _merge_runs_kernel[by_rows](runs, merged, level, n_rows, size)
            runs = merged
    _add_pairs_kernel[by_events](pairs, totals, buckets, n_events, size)
