from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Size, cases, whole
from tritonboost_kernels.categorical.samples import COUNTED, TIMED, Counting
from tritonboost_kernels.records import N_BUCKETS


@cases(*COUNTED, timed=TIMED, bytes_moved=whole("counts.numbers", "counts.sums"))
def sum_squares(size: Size, **options: Any) -> Call:
    counting = Counting(size, **options).finished()
    buckets = np.zeros((*counting.counts.sums.shape[:3], N_BUCKETS), np.int64)
    return Call(counting.counts, counting.terms.scales, buckets)


@cases(*COUNTED, timed=TIMED, bytes_moved=whole("counts.numbers", "counts.sums"))
def sum_agreements(size: Size, **options: Any) -> Call:
    counting = Counting(size, **options).finished()
    buckets = np.zeros((size.features, 2, N_BUCKETS), np.int64)
    return Call(counting.counts, counting.terms.scales, buckets)
