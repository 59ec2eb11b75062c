import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from tables import make_estimator, make_table
from tritonboost_kernels.common.elementary.reference import exp32, exp64, log64
from twins import check_twins


@pytest.fixture(scope="module")
def forest():
    X, y = make_table("multiclass", missing=0.2)
    return (
        make_estimator("multiclass", n_estimators=3, max_depth=4, gamma=2)
        .fit(X, y)
        .model_._ensemble.trees.forest
    )


def leaf_by_loop(forest, tree, row):
    root, node = forest.roots[tree], 0
    while left := forest.left[root + node]:
        value = row[forest.feature[root + node]]
        if np.isnan(value):
            node = left if forest.default_left[root + node] else left + 1
        else:
            node = left if value < forest.threshold[root + node] else left + 1
    return node


@pytest.mark.parametrize("n_rows", [1, 128, 257])
@pytest.mark.parametrize("trees", [range(9), range(3, 6)], ids=str)
def test_both_evaluators_equal_a_loop_over_rows(forest, trees, n_rows):
    X, _ = make_table(n_rows=n_rows, missing=0.3, seed=1)
    X[::5, 1] = np.nan
    X[-1, forest.feature[0]] = forest.threshold[0]
    expected = np.array([[leaf_by_loop(forest, tree, row) for tree in trees] for row in X])
    leaves = np.zeros(expected.shape, np.int32)
    check_twins("find_leaves", X, forest, trees, leaves)
    np.testing.assert_array_equal(leaves, expected)

    bias, raw = np.array([0.1, 0.2, 0.3]), np.ones((n_rows, 3))
    check_twins("sum_leaves", X, forest, trees, bias, raw)
    values = forest.value[forest.roots[trees] + expected].reshape(n_rows, -1, 3)
    np.testing.assert_allclose(raw, values.sum(axis=1) + bias, rtol=1e-14)
    check_twins("sum_leaves", X, forest, trees, np.sin(raw), raw)


@pytest.mark.parametrize("n_outputs", [1, 2, 9])
@pytest.mark.parametrize("link", ["exponent", "sigmoid", "probability", "log_probability", "class"])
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
            "probability": softmax(margins, 1) if n_outputs > 1 else expit(np.hstack([-raw, raw])),
            "log_probability": log_softmax(margins, axis=1),
            "class": margins.argmax(axis=1)[:, None],
        }[link]
    result = np.zeros_like(expected)
    check_twins("apply_link", link, raw, result)
    absolute = 1e-15 if link == "log_probability" else 1e-300
    np.testing.assert_allclose(result, expected, rtol=1e-13, atol=absolute)


def test_exp_and_log_are_accurate_to_the_last_places():
    x = np.linspace(-80, 80, 200_001, dtype=np.float32)
    np.testing.assert_allclose(exp32(x), np.exp(x.astype(np.float64)), rtol=1.3e-7)
    x = np.linspace(-700, 700, 200_001)
    np.testing.assert_allclose(exp64(x), np.exp(x), rtol=5e-16)
    np.testing.assert_allclose(log64(np.exp(x)), np.log(np.exp(x)), rtol=5e-16)
