import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.growth.best_splits.reference import Splits
from tritonboost_kernels.plain.cases import best_splits


@cases(
    Case(rows=300, features=17, nodes=3, penalty=2.0**16, missing=True),
    timed=Case(nodes=64),
    axes=["features", "nodes"],
    bytes_moved=whole("histograms"),
)
def choose_splits(size: Size, penalty: float = 0.0, missing: bool = False) -> Call:
    fields = (np.zeros(size.nodes, kind) for kind in (np.int32, np.int32, bool, np.float32))
    splits = Splits._make([*fields, np.zeros((size.nodes, 2), np.int64)])
    arguments = best_splits.builder(size, penalty, missing).arguments
    return Call(*arguments, splits, np.zeros(1, np.int32))
