"""The growing ops together, against a brute-force search that knows nothing of bins or lists."""

import numpy as np
import pytest

from replacing import references, replacing_ops
from tables import make_estimator, make_table, make_weights, saved_trees


def weight_and_score(gradient, hessian, rules):
    shrunk = np.sign(gradient) * max(abs(gradient) - rules["reg_alpha"], 0)
    limit = rules["max_delta_step"] or np.inf
    curvature = hessian + rules["reg_lambda"]
    weight = np.clip(-shrunk / curvature, -limit, limit)
    return weight, -(
        2 * gradient * weight + curvature * weight**2 + 2 * rules["reg_alpha"] * abs(weight)
    )


def best_gain(X, gradient, hessian, rules):
    def score(rows):
        return weight_and_score(gradient[rows].sum(), hessian[rows].sum(), rules)[1]

    sides = [
        (column < threshold) | (np.isnan(column) & missing_left)
        for column in X.T
        for threshold in [*np.unique(column[~np.isnan(column)]), np.inf]
        for missing_left in (False, True)
    ]
    least = max(rules["min_child_weight"], 1e-9)
    valid = [left for left in sides if min(hessian[left].sum(), hessian[~left].sum()) >= least]
    return max((score(left) + score(~left) - score(...) for left in valid), default=0)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"reg_lambda": 0, "min_child_weight": 0},
        {"reg_alpha": 2, "max_delta_step": 0.4},
        {"gamma": 3, "min_child_weight": 20},
    ],
    ids=str,
)
def test_every_node_has_the_best_split_and_its_own_sums(changes):
    rules = dict(reg_lambda=1, reg_alpha=0, gamma=0, min_child_weight=1, max_delta_step=0) | changes
    X, y = make_table(n_rows=200, missing=0.2, levels=12)
    hessian = make_weights(200).astype(np.float64)
    gradient = hessian * (np.average(y, weights=hessian) - y)
    estimator = make_estimator(n_estimators=1, max_depth=4, learning_rate=0.5, **rules)
    (tree,) = saved_trees(estimator.fit(X, y, hessian))

    waiting = [(np.arange(200), 0)]
    for node, (rows, depth) in enumerate(waiting):  # the list grows in the order of creation
        weight, _ = weight_and_score(gradient[rows].sum(), hessian[rows].sum(), rules)
        assert tree["value"][node] == pytest.approx(0.5 * weight, abs=1e-6)
        assert tree["cover"][node] == pytest.approx(hessian[rows].sum())
        gain = best_gain(X[rows], gradient[rows], hessian[rows], rules)
        if not tree["left"][node]:
            assert depth == 4 or gain < max(rules["gamma"], 1e-4)
            continue
        assert tree["gain"][node] == pytest.approx(gain, abs=1e-4)
        assert tree["gain"][node] >= rules["gamma"]
        assert tree["left"][node] == len(waiting)
        column = X[rows, tree["feature"][node]]
        left = np.where(
            np.isnan(column), tree["default_left"][node] == 1, column < tree["threshold"][node]
        )
        waiting += [(rows[left], depth + 1), (rows[~left], depth + 1)]
    assert len(waiting) == len(tree["left"]) > 3


@pytest.mark.parametrize(("gamma", "n_nodes"), [(1, 3), (1.0001, 1)])
def test_a_gain_equal_to_gamma_is_enough(gamma, n_nodes):
    estimator = make_estimator(n_estimators=1, max_depth=1, reg_lambda=0, gamma=gamma)
    (tree,) = saved_trees(estimator.fit([[0], [1], [2], [3]], [0, 0, 1, 1]))
    assert len(tree["left"]) == n_nodes


def test_ties_go_to_the_lowest_feature_and_threshold_with_missing_right():
    X = np.repeat(np.arange(4.0)[:, None], 2, axis=1)
    (tree,) = saved_trees(make_estimator(n_estimators=1, max_depth=1).fit(X, [1, 0, 0, 1]))
    assert (tree["feature"][0], tree["threshold"][0], tree["default_left"][0]) == (0, 1, 0)


def test_the_smaller_sibling_is_the_one_built():
    built = []

    def record(bins, gradients, to_build, histograms):
        built.append(int(to_build.n_rows[0]))
        references.build_histograms(bins, gradients, to_build, histograms)

    X = np.arange(100.0)[:, None]
    with replacing_ops(build_histograms=record):
        make_estimator(n_estimators=1, max_depth=2).fit(X, X[:, 0] >= 90)
    assert built == [100, 10]


def test_walking_bins_agrees_with_walking_raw_features():
    margins = []

    def record(*arguments):
        references.walk_trees(*arguments)
        margins[:] = arguments[-1][0]

    X, y = make_table(n_rows=2000, missing=0.2)
    X[::7, 0], X[::11, 0], X[::13, 1] = np.inf, -np.inf, np.inf
    with replacing_ops(walk_trees=record):
        predictions = make_estimator(n_estimators=10, max_depth=6).fit(X, y).predict(X)
    np.testing.assert_allclose(margins, predictions, atol=1e-5)
