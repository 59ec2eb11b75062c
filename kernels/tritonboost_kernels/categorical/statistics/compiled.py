"""Numba code for binning target statistics. Threads share out the columns."""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.categorical.ordered_counts.compiled import sum_between
from tritonboost_kernels.categorical.records import Counts, Statistics
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@inlined
def _level(cuts, value):
    """How many of 256 rising cuts are at or below `value`: a binary search without branches."""
    level = uint64(0)
    for bit in range(7, -1, -1):
        step = uint64(1 << bit)
        level += step * uint64(cuts[level + step - uint64(1)] <= value)
    return level


@threaded
def _bin_statistics(
    task, n_tasks, counts, times, rows, all_scales, statistics, of_rows, of_labels
):  # fmt: skip
    for column in range(*share_of(task, n_tasks, len(of_rows))):
        key, output = statistics.key[column], statistics.output[column]
        prior, strength = statistics.prior[column], statistics.strength[column]
        cuts, runs, run_starts = (
            statistics.cuts[column],
            counts.numbers[key, 1],
            counts.starts[key, 1],
        )
        sums, scales = counts.sums[key, max(output, 0)], all_scales[max(output, 0)]
        is_ordered = output >= 0 and statistics.is_ordered[column] != 0
        for label in range(counts.numbers[key, 0, -1] + 1):
            start, stop = counts.starts[key, 0, label], counts.starts[key, 0, label + 1]
            if output < 0:
                n_units = float(runs[stop - 1] - runs[start] + 1)
                for_label, for_row = _level(cuts, n_units), _level(cuts, n_units - 1)
            else:
                total, weight = sum_between(sums, scales, start, stop)
                for_label = for_row = _level(cuts, (total + prior) / (weight + strength))
            of_labels[statistics.first_label[column] + label] = for_label
            for place in range(uint64(start), uint64(stop)):
                if is_ordered:
                    total, weight = sum_between(
                        sums, scales, start, run_starts[uint32(runs[place])]
                    )
                    for_row = _level(cuts, (total + prior) / (weight + strength))
                of_rows[column, uint32(rows[uint64(times[key, place])])] = for_row


def bin_statistics(
    counts: Counts,
    times: np.ndarray,
    rows: np.ndarray,
    scales: np.ndarray,
    statistics: Statistics,
    of_rows: np.ndarray,
    of_labels: np.ndarray,
) -> None:
    """Compute and bin target statistics, for training rows and for labels; see the reference."""
    n_tasks = plan_tasks(of_rows.size, 4096)
    _bin_statistics(n_tasks, counts, times, rows, scales, statistics, of_rows, of_labels)
