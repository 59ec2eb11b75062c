from collections.abc import Sequence

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_offsets


@cases(
    Case(rows=1),
    Case(rows=6200, skew=0.7, lengths=(0, 1, 0, 0, 300)),  # a segment that crosses two tiles' edges
    Case(rows=4096, lengths=(2048, 0)),
    bytes_moved=whole("values", "running"),
)
def scan_segments(size: Size, lengths: Sequence[int] = range(40, 201, 20)) -> Call:
    values = size.rng().integers(-(2**31), 2**31, size.rows, np.int32)
    return Call(values, make_offsets(size, lengths), np.zeros(size.rows, np.int64))
