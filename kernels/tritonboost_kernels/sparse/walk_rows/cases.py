import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_trees
from tritonboost_kernels.sparse.samples import make_rows


@cases(
    Case(rows=33, features=20, nodes=6, trees=2),
    Case(rows=1, features=1, nodes=2),
    timed=Case(nodes=64),
    bytes_moved=whole("table.start", "margins", "margins"),
)
def walk_sparse_rows(size: Size, trees: int = 1) -> Call:
    (table, _), (grown, _) = make_rows(size, 0.5, trees), make_trees(size, trees)
    grown.split[:] &= ~0xFC  # boundaries among the table's few bins
    return Call(table, grown, 0.3, size.rng().standard_normal((trees, size.rows), np.float32))
