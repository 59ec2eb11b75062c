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
    """List the labels of key k from `bounds[k]` to `bounds[k + 1]`.

    `hashes` is int64 (labels,), and `sums` is int64 (outputs, 2, labels).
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
    """Write levels to `of_rows`, uint8 (columns, rows), and `of_labels`, flat uint8.

    A label's level is what a new row would get, from all training rows. A training row leaves its
    own unit out of a count, and that and all later units out of an ordered mean.
    """
    for key in np.unique(statistics.key):
        start, stop, run_start, _ = find_spans(counts, key)
        (label, run), row = counts.numbers[key], rows[times[key]]
        firsts = counts.starts[key, 0, : label[-1] + 1]
        for column in np.flatnonzero(statistics.key == key).tolist():
            if (output := statistics.output[column]) < 0:
                whole = run[stop - 1] - run[start] + 1
                seen, whole = whole - 1, whole[firsts]
            else:
                sums = counts.sums[key, output], scales[output]
                end = run_start if statistics.is_ordered[column] else stop
                seen = _mean(sum_between(*sums, start, end), statistics, column)
                whole = _mean(sum_between(*sums, firsts, stop[firsts]), statistics, column)
            cuts, first = statistics.cuts[column], statistics.first_label[column]
            of_rows[column, row] = np.searchsorted(cuts, seen, "right")
            of_labels[first : first + len(whole)] = np.searchsorted(cuts, whole, "right")


def _mean(sums: np.ndarray, statistics: Statistics, column: int) -> np.ndarray:
    return (sums[0] + statistics.prior[column]) / (sums[1] + statistics.strength[column])
