"""Numba code for the prefix sums behind ordered target statistics. Threads share out the keys."""

import numpy as np
from numba import uint32, uint64

from tritonboost_kernels.categorical.records import Counts, MeanTerms, Permutation
from tritonboost_kernels.common.fixed_point.compiled import to_integer
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@inlined
def sum_between(sums, scales, start, stop):
    """The numerators and the denominators from `start` to `stop`, summed; see the reference."""
    start, stop = uint32(start), uint32(stop)
    # The scales are powers of two, so their inverses are exact, and leave the caller's loop.
    return (
        (sums[0, stop] - sums[0, start]) * (1 / scales[0]),
        (sums[1, stop] - sums[1, start]) * (1 / scales[1]),
    )


@threaded
def _count_in_order(
    task, n_tasks, hashes, times, rows, units, terms, scales, numbers, starts, sums
):
    n_times = hashes.shape[1]
    row_at = empty(n_times, np.uint32)
    for key in range(*share_of(task, n_tasks, len(hashes))):
        n_labels = n_runs = last_hash = last_unit = 0
        for place in range(n_times):
            time = uint64(times[key, place])
            hash, unit, row_at[place] = hashes[key, place], units[time], rows[time]
            # The next label and run start here, unless a later place says so too. That takes no
            # branch, which would often be mispredicted.
            starts[key, 0, n_labels] = starts[key, 1, n_runs] = place
            starts_label = (place == 0) | (hash != last_hash)
            n_labels += starts_label
            n_runs += starts_label | (unit != last_unit)
            numbers[key, 0, place], numbers[key, 1, place] = n_labels - 1, n_runs - 1
            last_hash, last_unit = hash, unit
        starts[key, 0, n_labels] = starts[key, 1, n_runs] = n_times

        for output in range(len(scales)):
            for part in range(2):
                own, running, scale = (
                    terms[output, part],
                    sums[key, output, part],
                    scales[output, part],
                )
                running[0] = total = 0
                for place in range(n_times):
                    total += to_integer(own[row_at[place]], scale)
                    running[place + 1] = total


def count_in_order(
    hashes: np.ndarray,
    times: np.ndarray,
    permutation: Permutation,
    terms: MeanTerms,
    counts: Counts,
) -> None:
    """Number each key's labels and runs, and sum the terms along its rows; see the reference."""
    _count_in_order(plan_tasks(hashes.size, 4096), hashes, times, *permutation, *terms, *counts)
