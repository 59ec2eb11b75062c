from collections.abc import Sequence

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_offsets


@cases(
    Case(rows=1),
    Case(rows=1600, skew=0.7, lengths=(0, 1, 0, 0, 30)),  # a segment that crosses two tiles' edges
    Case(rows=1024, lengths=(512, 0)),
    large=[Case(rows=2**22 + 1, skew=0.3, lengths=(1, 0, 3, 700))],  # longer tiles
    bytes_moved=whole("values", "running"),
)
def scan_segments(size: Size, lengths: Sequence[int] = range(40, 201, 20)) -> Call:
    values = size.rng().integers(-(2**31), 2**31, size.rows)
    offsets = make_offsets(size, lengths).astype(np.int64)
    return Call(values, offsets, np.zeros(size.rows, np.int64), np.zeros(1, np.int32))
