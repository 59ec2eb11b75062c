"""NumPy reference for binning target statistics, and for the tables that a model keeps."""

import numpy as np

from tritonboost_kernels.categorical.ordered_counts.reference import find_spans, sum_between
from tritonboost_kernels.categorical.records import Counts, Statistics


def tabulate_labels(
    counts: Counts,
    sorted_hashes: np.ndarray,
    bounds: np.ndarray,
    hashes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """List each key's distinct labels, with their sums over all rows.

    - `counts`: from `count_in_order`.
    - `sorted_hashes`: int64 (keys, times), the hashes that it was given.
    - `bounds`: int64 (keys + 1,). Key k's labels are written from `bounds[k]` to `bounds[k + 1]`.
    - `hashes`: int64 (labels,), filled with each key's labels in rising order.
    - `sums`: int64 (outputs, 2, labels), filled with their fixed-point numerators and denominators.
    """
    for key, labels in enumerate(map(slice, bounds[:-1], bounds[1:])):
        starts = counts.starts[key, 0, : labels.stop - labels.start + 1]
        hashes[labels] = sorted_hashes[key, starts[:-1]]
        sums[..., labels] = np.diff(counts.sums[key].take(starts, axis=2))


def bin_statistics(
    counts: Counts,
    times: np.ndarray,
    rows: np.ndarray,
    scales: np.ndarray,
    statistics: Statistics,
    of_rows: np.ndarray,
    of_labels: np.ndarray,
) -> None:
    """Compute and bin target statistics, for training rows and for labels.

    A label's level is what a new row would get, from all training rows. A training row leaves its
    own unit out of a count, and that and all later units out of an ordered mean. So the first unit
    of a label sees only the prior.

    - `counts`, `times`: the result of `count_in_order`, and the times that it was given.
    - `rows`: int32 (times,), the row at each time.
    - `scales`: float64 (outputs, 2), those of `MeanTerms`.
    - `statistics`: what each column holds.
    - `of_rows`: uint8 (columns, rows), filled with the training rows' levels.
    - `of_labels`: flat uint8, filled with each column's labels' levels from its `first_label` on.
    """
    for key in np.unique(statistics.key):
        start, stop, run_start, _ = find_spans(counts, key)
        (label, run), row = counts.numbers[key], rows[times[key]]
        firsts = counts.starts[key, 0, : label[-1] + 1]
        for column in np.flatnonzero(statistics.key == key).tolist():
            if (output := statistics.output[column]) < 0:
                for_label = run[stop - 1] - run[start] + 1
                for_row, for_label = for_label - 1, for_label[firsts]
            else:
                sums = counts.sums[key, output], scales[output]
                end = run_start if statistics.is_ordered[column] else stop
                for_row = _mean(sum_between(*sums, start, end), statistics, column)
                for_label = _mean(sum_between(*sums, firsts, stop[firsts]), statistics, column)
            cuts, first = statistics.cuts[column], statistics.first_label[column]
            of_rows[column, row] = np.searchsorted(cuts, for_row, "right")
            of_labels[first : first + len(for_label)] = np.searchsorted(cuts, for_label, "right")


def _mean(sums: np.ndarray, statistics: Statistics, column: int) -> np.ndarray:
    return (sums[0] + statistics.prior[column]) / (sums[1] + statistics.strength[column])
