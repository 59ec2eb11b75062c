from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from forests import SHAPES, branch_by_loop, leaf_by_loop, make_ensemble, make_rows
from replacing import references, replacing_ops
from tables import HAS_GPU, needs_gpu
from tritonboost import Model
from tritonboost_kernels.common.elementary.reference import exp32, exp64, log64
from tritonboost_kernels.testing import checked


@pytest.mark.parametrize("n_rows", [1, 257, pytest.param(3001, marks=needs_gpu)])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_evaluator_equals_a_loop_over_rows(shape, n_rows):
    ensemble = make_ensemble(shape)
    forest, X, n_trees = ensemble.forest, make_rows(n_rows, ensemble), len(ensemble.trees.sizes)
    assert forest.is_symmetric.all() == (shape == "symmetric")
    assert (forest.nodes.dtype == np.int64) == (shape == "large")
    trees = range(2 if n_rows == 1 and n_trees > 2 else 0, n_trees)
    expected = np.array([[leaf_by_loop(ensemble, tree, row) for tree in trees] for row in X])
    leaves = np.zeros(expected.shape, np.int32)
    checked("find_leaves")(X, forest, trees, leaves)
    np.testing.assert_array_equal(leaves, expected)

    raw, values = np.ones((n_rows, 2)), forest.value[forest.roots[trees] + expected]
    bias = ensemble.bias if n_rows == 1 else np.sin(np.arange(raw.size)).reshape(raw.shape)
    checked("sum_leaves")(X, forest, trees, bias, raw)
    np.testing.assert_allclose(raw, values.reshape(n_rows, -1, 2).sum(axis=1) + bias, atol=1e-14)


def test_many_rows_index_symmetric_trees_by_bits():
    ensemble = make_ensemble("symmetric")
    X, leaves = make_rows(9000, ensemble), np.zeros((9000, 6), np.int32)
    references.find_leaves(X, ensemble.forest, range(6), leaves)
    assert leaves[::90].tolist() == [
        [leaf_by_loop(ensemble, tree, row) for tree in range(6)] for row in X[::90]
    ]


def expected_value(ensemble, root, node, row, known):
    trees = ensemble.trees
    if not (left := trees.left[node]):
        return trees.value[node]
    column, is_right = branch_by_loop(ensemble, node, row)
    covers = trees.cover[root + left : root + left + 2]
    shares = covers / covers.sum() if covers.any() else [0.5, 0.5]
    return sum(
        share * expected_value(ensemble, root, root + left + side, row, known)
        for side, share in enumerate([not is_right, is_right] if column in known else shares)
        if share
    )


@pytest.mark.parametrize(("shape", "n_features"), [("symmetric", 4), ("sets", 4), ("lopsided", 11)])
def test_every_shap_equals_the_sum_over_subsets(shape, n_features):
    ensemble = make_ensemble(shape, n_features, seed=2)
    X = make_rows(600 if HAS_GPU else 3, ensemble)
    with replacing_ops(add_shap_values=checked("add_shap_values", config=None if HAS_GPU else 0)):
        found = Model(ensemble).shap_values(X)

    @cache
    def worth(known):
        values = [
            expected_value(ensemble, root, root, X[2], known) for root in ensemble.trees.roots[:-1]
        ]
        return np.reshape(values, (-1, 2)).sum(axis=0) + ensemble.bias

    for column in range(n_features):
        others = set(range(n_features)) - {column}
        value = sum(
            (worth(frozenset({column, *known})) - worth(frozenset(known)))
            / comb(n_features - 1, size)
            for size in range(n_features)
            for known in combinations(others, size)
        )
        np.testing.assert_allclose(found[2, :, column], value / n_features, atol=1e-12)
    np.testing.assert_allclose(found[2, :, -1], worth(frozenset()), atol=1e-12)


@pytest.mark.parametrize("n_outputs", [1, 2, 9])
@pytest.mark.parametrize(
    "link", ["exponent", "sigmoid", "square", "probability", "log_probability", "class"]
)
def test_both_links_equal_scipy(link, n_outputs):
    raw = (
        np.random.default_rng(0).normal(size=(600, n_outputs))
        * np.geomspace(1e-3, 500, 600)[:, None]
    )
    raw[0] = 0
    margins = raw if n_outputs > 1 else np.hstack([np.zeros_like(raw), raw])
    with np.errstate(over="ignore"):
        expected = {
            "exponent": np.exp(raw),
            "sigmoid": expit(raw),
            "square": np.sign(raw) * raw**2,
            "probability": softmax(margins, 1) if n_outputs > 1 else expit(np.hstack([-raw, raw])),
            "log_probability": log_softmax(margins, axis=1),
            "class": margins.argmax(axis=1)[:, None],
        }[link]
    result = np.zeros_like(expected)
    checked("apply_link")(link, raw, result)
    absolute = 1e-15 if link == "log_probability" else 1e-300
    np.testing.assert_allclose(result, expected, rtol=1e-13, atol=absolute)


def test_exp_and_log_are_accurate_to_the_last_places():
    x = np.linspace(-80, 80, 200_001, dtype=np.float32)
    np.testing.assert_allclose(exp32(x), np.exp(x.astype(np.float64)), rtol=1.3e-7)
    x = np.linspace(-700, 700, 200_001)
    np.testing.assert_allclose(exp64(x), np.exp(x), rtol=5e-16)
    np.testing.assert_allclose(log64(np.exp(x)), np.log(np.exp(x)), rtol=5e-16)
