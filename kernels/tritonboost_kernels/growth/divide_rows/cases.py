from itertools import pairwise

import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.plain.cases import partition


def _sort_each_child(call: Arguments) -> None:
    for start, stop in pairwise(call.child_offsets):
        call.child_rows[start:stop].sort()


@cases(
    Case(rows=4096, features=1),
    Case(rows=700, features=2, nodes=5, missing=True, share=0.7),
    bytes_moved=lambda call: 17 * len(call.rows),
    normalise=_sort_each_child,
)
def divide_rows(size: Size, missing: bool = False, share: float = 1.0) -> Call:
    *table, rows, offsets = partition.builder(size, missing, share).arguments
    children = np.zeros_like(rows), np.zeros(2 * size.nodes + 1, np.int64)
    return Call(*table, rows, offsets, *children, np.zeros(1, np.int32))
