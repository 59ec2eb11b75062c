from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.categorical.samples import TIMED, make_keys


@cases(
    Case(rows=1, features=1),
    Case(rows=1025, features=2, labels=3, combined=True),
    timed=TIMED,
    bytes_moved=whole("cells.codes", "rows", "hashes", "hashes"),
)
def combine_keys(size: Size, **options: Any) -> Call:
    rows = size.rng().permutation(size.rows).astype(np.int32)
    return Call(*make_keys(size, **options), rows, np.ones((size.features, size.rows), np.int64))
