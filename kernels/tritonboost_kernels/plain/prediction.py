"""Predictions of trees that are given as arrays."""

from typing import Any

import numpy as np

from tritonboost_kernels.plain.arrays import Arrays, plain, to_host
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.evaluate.packing import (
    LEAF_TEST,
    encode_tests,
    find_symmetric,
    gather_cuts,
    pack_nodes,
)
from tritonboost_kernels.records import Array


@plain
def predict(
    features: Any, left: Any, feature: Any, threshold: Any, value: Any, missing_left: Any = None
) -> Array:
    """Sum the values of the leaves that each row reaches, in tree order: float64 (rows,).

    `features` holds numbers (rows, features), read as float32, with NaN for missing. The others are
    (trees, nodes). They are packed on the host, so give NumPy arrays even beside a tensor.

    - `left`: a node's left child, which comes after it, or 0 in a leaf. The right child is the next
      node. Node 0 is the root, and a smaller tree is padded with leaves.
    - `feature`, `threshold`: a row goes left if its value is below the float32 threshold.
    - `value`: of a leaf.
    - `missing_left`: whether NaN goes left. By default it goes right.
    """
    on = Arrays(features)
    features = on.floats("features", features, ["rows", "features"])
    trees = map(to_host, (left, feature, threshold, value, missing_left))
    forest, raw = _pack_forest(features.shape[1], *trees), on.zeros((len(features), 1), np.float64)
    if len(features) and len(forest.depth):
        forest = Forest(*(each if each is None else on.place(each) for each in forest))
        on.ops.sum_leaves(features, forest, range(len(forest.depth)), on.zeros(1, np.float64), raw)
    return raw[:, 0]


def _pack_forest(
    n_features: int, left: Any, feature: Any, threshold: Any, value: Any, missing_left: Any
) -> Forest:
    host = Arrays(None)
    left = host.integers("left", left, ["trees", "nodes"]).astype(np.int64)
    n_trees, n_nodes = shape = left.shape
    if not n_nodes:
        raise ValueError("left must have at least one node for each tree.")
    feature = host.integers("feature", feature, shape)
    threshold = host.floats("threshold", threshold, shape)
    host.floats("value", value, shape)  # only to check it, since values keep their 64 bits
    missing_left = np.zeros(shape, bool) if missing_left is None else missing_left
    missing_left = host.integers("missing_left", missing_left, shape) != 0
    index, is_split = np.broadcast_to(np.arange(n_nodes), shape), left != 0
    host.expect("left", left, 0, max(n_nodes - 2, 0))
    host.expect("left", (left - index)[is_split], 1, n_nodes, "be 1 or more past its own node")
    host.expect("feature", feature[is_split], 0, n_features - 1)
    host.expect("threshold", threshold[is_split], -np.inf, np.inf, "be a number in a split")
    host.settle()

    inputs, cuts, column, boundary = gather_cuts(feature[is_split], threshold[is_split])
    test = np.full(shape, LEAF_TEST)
    test[is_split] = encode_tests(column, boundary, missing_left[is_split])
    depth, is_reached = _explore(left)
    roots = np.arange(n_trees + 1) * n_nodes
    left, index, test = left.ravel(), index.ravel(), test.ravel()
    is_symmetric = find_symmetric(roots, depth, left, index, test) & is_reached.all(axis=1)
    return Forest(
        roots, depth, is_symmetric, pack_nodes(left, index, test),
        np.asarray(value, np.float64).ravel(), inputs.astype(np.int32),
        np.zeros(len(cuts), np.uint8), cuts, None,
    )  # fmt: skip


def _explore(left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tree's depth, int32 (trees,), and whether each node can be reached from its root."""
    depth, level = np.zeros(len(left), np.int32), np.zeros(left.shape, bool)
    level[:, 0] = True
    is_reached = level.copy()
    while (parents := np.nonzero(level & (left > 0)))[0].size:
        tree, level = parents[0], np.zeros_like(level)
        level[tree, left[parents]] = level[tree, left[parents] + 1] = True
        depth += level.any(axis=1)
        is_reached |= level
    return depth, is_reached
