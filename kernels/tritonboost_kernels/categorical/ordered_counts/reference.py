"""NumPy reference for the prefix sums behind ordered target statistics."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.categorical.records import Counts, MeanTerms, Permutation
from tritonboost_kernels.common.fixed_point.reference import to_integers
from tritonboost_kernels.records import Array


def count_in_order(
    hashes: np.ndarray,
    times: np.ndarray,
    permutation: Permutation,
    terms: MeanTerms,
    counts: Counts,
) -> None:
    """Number each key's labels and runs, and sum the terms along its rows.

    The sums run on across labels. A label's own are then differences, so no scan needs to restart.

    - `hashes`: int64 (keys, times), each key's labels, sorted stably.
    - `times`: int64 (keys, times), the time that each came from.
    - `permutation`: the row and the unit at each time.
    - `terms`: what each row adds. They are summed as integers.
    - `counts`: filled. `starts` holds nothing of use after its closing entry.
    """
    n_times = hashes.shape[1]
    for key, (own, time) in enumerate(zip(hashes, times, strict=True)):
        is_first = np.ones((2, n_times), bool)
        is_first[:, 1:] = own[1:] != own[:-1]
        is_first[1, 1:] |= np.diff(permutation.units[time]) != 0
        counts.numbers[key] = np.cumsum(is_first, axis=1, dtype=np.int32) - 1
        for starts, firsts in zip(counts.starts[key], map(np.flatnonzero, is_first), strict=True):
            starts[: len(firsts)], starts[len(firsts)] = firsts, n_times
    counts.sums[..., 0] = 0
    for term in np.ndindex(terms.scales.shape):
        by_time = to_integers(terms.by_row[term][permutation.rows], terms.scales[term])
        np.cumsum(by_time[times], axis=1, out=counts.sums[:, *term, 1:])


class Spans(NamedTuple):
    """For each place of a key, the places at which its label and its run start and stop."""

    label_start: np.ndarray
    label_stop: np.ndarray
    run_start: np.ndarray
    run_stop: np.ndarray


def find_spans(counts: Counts, key: int) -> Spans:
    """Where the label and the run of each place of `key` start and stop."""
    (labels, runs), (label_starts, run_starts) = counts.numbers[key], counts.starts[key]
    ends = label_starts[labels], label_starts[labels + 1], run_starts[runs], run_starts[runs + 1]
    return Spans(*(each.astype(np.intp) for each in ends))


def sum_between(sums: np.ndarray, scales: np.ndarray, start: Array, stop: Array) -> np.ndarray:
    """Sum the numerators and denominators from each `start` to its `stop`.

    `sums` is one key's and output's part of `Counts.sums`, int64 (2, times + 1), and `scales`
    float64 (2,). The result is float64 (2, ranges), in real units.
    """
    return (sums.take(stop, axis=1) - sums.take(start, axis=1)) / scales[:, None]
