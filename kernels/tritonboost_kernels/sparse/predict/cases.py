import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.common.samples import make_features, make_trees
from tritonboost_kernels.sparse.predict.reference import pack_trees
from tritonboost_kernels.sparse.records import FloatTrees, SparseFloats
from tritonboost_kernels.sparse.samples import make_rows


def _make_inputs(size: Size, n_trees: int) -> tuple[SparseFloats, FloatTrees]:
    (start, column, *_), _ = make_rows(size, share=0.4)
    values = make_features(Size(len(column), 1), missing=True).ravel()
    absent = np.resize(np.array([0, np.nan, 1], np.float32), size.features)
    grown, _ = make_trees(size, n_trees)
    grown.threshold[:, 1::4] = 0
    roots = np.arange(n_trees + 1) * grown.left.shape[1]
    feature, missing_left, _ = decode_split(grown.split.ravel())
    nodes = pack_trees(roots, grown.left.ravel(), feature, grown.threshold.ravel(), missing_left)
    forest = FloatTrees(roots, grown.height, nodes, grown.gain.ravel())
    return SparseFloats(start, column, values, absent), forest


@cases(
    Case(rows=33, features=9, nodes=4, n_trees=6, outputs=2),
    Case(rows=2, features=3, nodes=2, n_trees=3, dtype=np.float32),
    timed=Case(nodes=64),
    bytes_moved=whole("table", "margins", "margins"),
    axes=["rows", "features", "nodes"],
)
def add_sparse_leaves(
    size: Size, n_trees: int = 20, outputs: int = 1, dtype: type = np.float64
) -> Call:
    margins: np.ndarray = size.rng().standard_normal((outputs, size.rows)).astype(dtype)
    return Call(*_make_inputs(size, n_trees), range(outputs, n_trees), margins)


@cases(
    Case(rows=33, features=9, nodes=6, n_trees=3),
    timed=Case(nodes=64),
    bytes_moved=whole("table", "leaves"),
    axes=["rows", "features", "nodes"],
)
def find_sparse_leaves(size: Size, n_trees: int = 20) -> Call:
    leaves = np.full((size.rows, n_trees - 1), -1, np.int32)
    return Call(*_make_inputs(size, n_trees), range(1, n_trees), leaves)
