from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.categorical.combine_keys.reference import combine_keys
from tritonboost_kernels.categorical.records import Tables
from tritonboost_kernels.categorical.samples import TIMED, make_keys


@cases(
    Case(rows=1, features=1),
    Case(rows=513, features=2, labels=9, combined=True),
    timed=TIMED,
    bytes_moved=whole("cells.codes", "features"),
)
def look_up_statistics(size: Size, **options: Any) -> Call:
    """Each key gives two columns, and its table knows the labels of every second row."""
    keys, cells = make_keys(size, **options)
    rows = np.arange(0, size.rows, 2)
    combine_keys(keys, cells, rows, seen := np.zeros((size.features, len(rows)), np.int64))
    known = [np.unique(own) for own in seen]
    bounds = np.cumsum([(0, 0, 0), *((len(own), 2 * len(own) + 2, 2) for own in known)], axis=0)
    entries = size.rng().standard_normal(bounds[-1, 1], np.float32)
    columns = size.rng().permutation(2 * size.features).astype(np.int32)
    tables = Tables(keys, bounds, np.concatenate(known), entries, columns)
    return Call(tables, cells, np.zeros((size.rows, len(columns)), np.float32))
