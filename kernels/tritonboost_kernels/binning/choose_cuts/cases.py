import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.records import N_BINS


@cases(
    Case(rows=1, features=1),
    Case(rows=2049, features=2, skew=0.5, missing=True),
    bytes_moved=whole("values", "cuts"),
)
def choose_cuts(size: Size, missing: bool = False) -> Call:
    columns = make_features(size, missing).T.copy()
    order = np.argsort(columns)
    weights = size.rng().integers(1, 2**20, size.rows)
    limits = np.full(size.features, N_BINS - missing, np.int32)
    cuts = np.zeros((size.features, N_BINS), np.float32)
    return Call(np.take_along_axis(columns, order, axis=1), order, weights, limits, cuts)
