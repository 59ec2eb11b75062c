import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole


@cases(
    Case(rows=1, trees=1, outputs=2),
    Case(rows=17, nodes=3, trees=3, outputs=5, dtype=np.float32),
    Case(rows=3, nodes=2, trees=2, outputs=33),
    timed=Case(nodes=64),
    bytes_moved=whole("leaves", "totals", "totals"),
    large=[Case(rows=10_001, nodes=64, outputs=101)],
)
def add_leaf_values(
    size: Size, trees: int = 20, outputs: int = 8, dtype: type = np.float64
) -> Call:
    rng, n_nodes = size.rng(), 2 * size.nodes - 1
    leaves = rng.integers(size.nodes - 1, n_nodes, (size.rows, trees), np.int32)
    value, totals = (rng.normal(size=(each, outputs)) for each in (trees * n_nodes, size.rows))
    return Call(leaves, np.arange(trees) * n_nodes, value, totals.astype(dtype))
