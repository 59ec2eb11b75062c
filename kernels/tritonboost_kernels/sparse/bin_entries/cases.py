import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.sparse.samples import make_cuts


@cases(
    Case(rows=103, features=5, missing=True),
    Case(rows=1, features=1),
    bytes_moved=whole("values", "column", "bins"),
    axes=["rows", "features"],
)
def bin_entries(size: Size, missing: bool = False) -> Call:
    values, cuts = make_features(size, missing).ravel(), make_cuts(size.features, (255, 0, 7, 254))
    values[::7] = np.resize(cuts.value[::-1], len(values[::7]))
    column = np.tile(np.arange(size.features, dtype=np.int32), size.rows)
    return Call(values, column, cuts, np.zeros(len(values), np.uint8))
