from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Size, cases, whole
from tritonboost_kernels.categorical.records import Statistics
from tritonboost_kernels.categorical.samples import COUNTED, TIMED, Counting
from tritonboost_kernels.records import N_BINS


@cases(*COUNTED, timed=TIMED, bytes_moved=whole("hashes", "sums", "sums"))
def tabulate_labels(size: Size, **options: Any) -> Call:
    counting = Counting(size, **options).finished()
    bounds = np.cumsum([0, *counting.count_labels()])
    hashes = np.zeros(bounds[-1], np.int64)
    sums = np.zeros((*counting.terms.scales.shape, bounds[-1]), np.int64)
    return Call(counting.counts, counting.hashes, bounds, hashes, sums)


@cases(
    *COUNTED, timed=TIMED, bytes_moved=whole("counts.numbers", "counts.sums", "times", "of_rows")
)
def bin_statistics(size: Size, **options: Any) -> Call:
    """Each key gives a count, an ordered mean of the last output, and a plain one of the first."""
    counting = Counting(size, **options).finished()
    scales, key = counting.terms.scales, np.repeat(np.arange(size.features, dtype=np.int32), 3)
    output, is_ordered = (
        np.tile(np.array(each, np.int32), size.features)
        for each in ([-1, len(scales) - 1, 0], [0, 1, 0])
    )
    cuts = np.full((len(key), N_BINS), np.nan)
    cuts[:, :15] = np.where(output[:, None] < 0, 2.0 ** np.arange(15), np.linspace(-1, 1, 15))
    bounds = np.cumsum([0, *counting.count_labels()[key]])
    prior, strength = np.full(len(key), 0.5), np.ones(len(key))
    return Call(
        counting.counts, counting.times, counting.permutation.rows, scales,
        Statistics(key, output, is_ordered, prior, strength, cuts, bounds[:-1]),
        np.zeros((len(key), size.rows), np.uint8), np.zeros(bounds[-1], np.uint8),
    )  # fmt: skip
