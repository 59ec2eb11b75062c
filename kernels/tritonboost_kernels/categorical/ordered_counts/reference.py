import numpy as np

from tritonboost_kernels.categorical.records import Counts, Timeline


def count_in_order(
    hashes: np.ndarray, times: np.ndarray, timeline: Timeline, counts: Counts
) -> None:
    """Fill `counts`. `hashes` are sorted stably, and `times` says where each came from.

    The sums run on across keys. A key's own are then differences, so no scan needs to restart.
    """
    is_first = np.insert(hashes[1:] != hashes[:-1], 0, True)
    for kind, numbers in enumerate(counts.numbers):
        if kind == 1 and timeline.units is not None:
            is_first[1:] |= np.diff(timeline.units[times]) != 0
        numbers[:] = np.cumsum(is_first) - 1
        counts.starts[kind, : numbers[-1] + 2] = np.append(np.flatnonzero(is_first), len(hashes))
    counts.hits[:, 0] = 0
    np.cumsum(timeline.marks.take(times, axis=1), axis=1, out=counts.hits[:, 1:])
