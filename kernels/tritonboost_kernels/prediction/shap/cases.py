import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.prediction.evaluate.forest import COLUMN_SHIFT, Forest, left_shift
from tritonboost_kernels.prediction.samples import make_forest
from tritonboost_kernels.prediction.shap.reference import POINTS, Paths


def _trace_paths(forest: Forest, n_leaves: int) -> Paths:
    """Of the one tree of `make_forest`, whose nodes part their cover 2 to 3."""
    column = (forest.nodes & (1 << left_shift(forest.nodes)) - 1) >> COLUMN_SHIFT
    steps, first_step = list[tuple[int, int, int, float]](), [0]
    for leaf in range(n_leaves - 1, 2 * n_leaves - 1):
        by_player: dict[int, list[tuple[int, int]]] = {}
        node = leaf
        while node:
            node, side = divmod(node - 1, 2)
            by_player.setdefault(column[node], []).append((node, side))
        for player, own in by_player.items():
            share = float(np.prod([(2 + side) / 5 for _, side in own]))
            steps += [(*step, -1, 1.0) for step in own[:-1]] + [(*own[-1], player, share)]
        first_step.append(len(steps))
    nodes, sides, targets, shares = map(np.array, zip(*steps, strict=True))
    points, weights = np.polynomial.legendre.leggauss(POINTS)
    return Paths(
        np.array(first_step), forest.value[n_leaves - 1 :] * 2.0**50, np.zeros(n_leaves, np.int32),
        np.full(n_leaves, POINTS, np.int32), forest.nodes[nodes], sides.astype(np.uint8),
        targets.astype(np.int32), shares, (points + 1) / 2, weights / 2,
    )  # fmt: skip


@cases(
    Case(rows=1, features=1, nodes=2),
    Case(rows=257, features=2, nodes=5, missing=True, sets=True),
    timed=Case(nodes=16),
    bytes_moved=whole("features", "sums"),
)
def add_shap_values(size: Size, missing: bool = False, sets: bool = False) -> Call:
    """One tree, which needs two leaves to have any path."""
    size = size._replace(nodes=max(size.nodes, 2))
    forest, sums = make_forest(size, 1, sets), np.ones((size.features, size.rows), np.int64)
    return Call(make_features(size, missing), forest, _trace_paths(forest, size.nodes), sums)
