from collections.abc import Sequence

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_offsets, make_weights


@cases(
    Case(rows=1),
    Case(rows=600, lengths=(0, 1, 11), weighted=True),
    Case(rows=230, lengths=(7,), spoilt=True),
    bytes_moved=whole("values"),
)
def sum_spans(
    size: Size,
    lengths: Sequence[int] = range(40, 201, 20),
    weighted: bool = False,
    spoilt: bool = False,
) -> Call:
    offsets = make_offsets(size._replace(skew=0), lengths)
    values = size.rng().standard_normal(size.rows, np.float32)
    factors = make_weights(size) if weighted else None
    if spoilt:
        offsets[[0, 3, -1]] = -1, size.rows, size.rows + 1
    return Call(offsets, values, factors, 200, np.zeros(len(offsets) - 1))
