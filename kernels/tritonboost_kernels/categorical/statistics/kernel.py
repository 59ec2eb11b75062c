"""Triton code for binning target statistics, and for the tables that a model keeps."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.ordered_counts.kernel import find_spans, open_sums, sum_between
from tritonboost_kernels.categorical.records import Counts, Statistics
from tritonboost_kernels.common.constants import N_BINS
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK=512), config(4, BLOCK=128)]


@tuned(_CONFIGS)
def _tabulate_labels_kernel(
    counts, sorted_ptr, bounds_ptr, hashes_ptr, sums_ptr, n_terms, n_labels, n_times, size_class,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns a block of one key's labels. Those past its last label do nothing.

    A label's sum is the difference of two prefix sums, so it costs the same however many rows it
    has.
    """
    label, key = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1).to(tl.int64)
    first = tl.load(bounds_ptr + key)
    n_own = tl.load(bounds_ptr + key + 1) - first
    if tl.program_id(0) * BLOCK < n_own:
        inside, starts_ptr = label < n_own, counts.starts + key * 2 * (n_times + 1) + label
        start, stop = tl.load(starts_ptr, inside, 0), tl.load(starts_ptr + 1, inside, 0)
        tl.store(hashes_ptr + first + label, tl.load(sorted_ptr + key * n_times + start), inside)
        running_ptr = counts.sums + key * n_terms * (n_times + 1)
        for _ in range(n_terms):
            total = tl.load(running_ptr + stop) - tl.load(running_ptr + start)
            tl.store(sums_ptr + first + label, total, inside)
            running_ptr += n_times + 1
            first += n_labels


@triton.jit
def _mean(sums, start, stop, statistics, column):
    numerator, denominator = sum_between(sums, start, stop)
    prior, strength = tl.load(statistics.prior + column), tl.load(statistics.strength + column)
    return (numerator + prior) / (denominator + strength)


@triton.jit
def _find_level(cuts_ptr, value):
    """The number of cuts at or below `value`, by binary search. Their NaN padding never counts."""
    level = tl.zeros(value.shape, tl.int32)
    for step in tl.static_range(8):
        half = N_BINS // 2 >> step
        level += tl.where(tl.load(cuts_ptr + level + (half - 1)) <= value, half, 0)
    return level.to(tl.uint8)


@tuned(_CONFIGS)
def _bin_statistics_kernel(
    counts, times_ptr, rows_ptr, scales_ptr, statistics, of_rows_ptr, of_labels_ptr, n_outputs,
    n_times, size_class, BLOCK: tl.constexpr,
):  # fmt: skip
    """One program owns a block of places of one column.

    Each statistic is a difference of prefix sums and is binned at once, so no float column is
    stored. Neighbouring places read neighbouring sums, and only the step from place to row is
    scattered.
    """
    n_blocks = tl.cdiv(n_times, BLOCK)
    column = (tl.program_id(0) // n_blocks).to(tl.int64)
    place = tl.program_id(0) % n_blocks * BLOCK + tl.arange(0, BLOCK)
    inside, place = place < n_times, tl.minimum(place, n_times - 1)
    key, output = tl.load(statistics.key + column).to(tl.int64), tl.load(statistics.output + column)
    start, stop, run_start, _ = find_spans(counts, key, place, n_times)
    labels_ptr = counts.numbers + key * 2 * n_times
    if output < 0:
        runs_ptr = labels_ptr + n_times
        for_row = (tl.load(runs_ptr + stop - 1) - tl.load(runs_ptr + start)).to(tl.float64)
        for_label = for_row + 1
    else:
        sums = open_sums(counts, scales_ptr, key, output, n_outputs, n_times)
        end = tl.where(tl.load(statistics.is_ordered + column) > 0, run_start, stop)
        for_row = _mean(sums, start, end, statistics, column)
        for_label = _mean(sums, start, stop, statistics, column)
    cuts_ptr = statistics.cuts + column * N_BINS
    row = tl.load(rows_ptr + tl.load(times_ptr + key * n_times + place))
    tl.store(of_rows_ptr + column * n_times + row, _find_level(cuts_ptr, for_row), inside)
    of_labels_ptr += tl.load(statistics.first_label + column) + tl.load(labels_ptr + place)
    tl.store(of_labels_ptr, _find_level(cuts_ptr, for_label), inside & (place == start))


def tabulate_labels(
    counts: Counts,
    sorted_hashes: torch.Tensor,
    bounds: torch.Tensor,
    hashes: torch.Tensor,
    sums: torch.Tensor,
) -> None:
    """List each key's distinct labels, with their sums over all rows; see the reference."""
    n_keys, n_times = sorted_hashes.shape
    most = min(n_times, len(hashes))
    _tabulate_labels_kernel[lambda tile: (triton.cdiv(most, tile["BLOCK"]), n_keys)](
        counts, sorted_hashes, bounds, hashes, sums, 2 * len(sums), len(hashes), n_times,
        size_class(most * n_keys),
    )  # fmt: skip


def bin_statistics(
    counts: Counts,
    times: torch.Tensor,
    rows: torch.Tensor,
    scales: torch.Tensor,
    statistics: Statistics,
    of_rows: torch.Tensor,
    of_labels: torch.Tensor,
) -> None:
    """Compute and bin target statistics, for training rows and for labels; see the reference."""
    n_columns, n_times = of_rows.shape
    _bin_statistics_kernel[lambda tile: (triton.cdiv(n_times, tile["BLOCK"]) * n_columns,)](
        counts, times, rows, scales, statistics, of_rows, of_labels, len(scales), n_times,
        size_class(of_rows.numel()),
    )  # fmt: skip
