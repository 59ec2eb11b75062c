import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.plain.arrays import count_parts


@cases(Case(rows=4099), Case(rows=30, missing=True), axes=["rows"], bytes_moved=whole("values"))
def find_ranges(size: Size, missing: bool = False) -> Call:
    values = make_features(size._replace(features=1), missing)[:, 0]
    return Call(values, np.zeros((count_parts(size.rows), 2)))
