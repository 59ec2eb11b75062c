import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.common.samples import empty_trees, make_trees


@cases(Case(nodes=1), Case(nodes=513, trees=2), timed=Case(nodes=64))
def record_trees(size: Size, trees: int = 1) -> Call:
    grown, _ = make_trees(size, trees)
    return Call(grown, np.full(trees, 7, np.int32), empty_trees(3, *grown.left.shape))
