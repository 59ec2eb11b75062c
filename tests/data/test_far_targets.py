"""Targets far from zero, and one target far from the rest."""

import numpy as np
import pytest
from sklearn import metrics

from tables import file_bytes, make_categories, make_estimator, make_table
from tritonboost import load

X, Y = make_table()
Y, FAR = Y.astype(np.float64), 1.7e9


def squared_error(y, raw):
    return raw - y, np.ones(len(y))


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("objective", ["squared_error", "huber", "absolute_error", "quantile"])
def test_a_constant_added_to_y_only_moves_the_predictions(objective, method, tmp_path):
    estimator = make_estimator(objective=objective, tree_method=method)
    near = metrics.mean_squared_error(Y, estimator.fit(X, Y).predict(X))
    estimator.fit(X, Y + FAR).model_.save(tmp_path / "model.json")
    far = metrics.mean_squared_error(Y + FAR, load(tmp_path / "model.json").predict(X))
    assert far == pytest.approx(near, rel=0.03)


def test_so_it_does_for_one_of_several_targets_and_with_categories():
    X, y = make_categories()
    near = make_estimator().fit(X, np.c_[y, y]).predict(X)
    far = make_estimator().fit(X, np.c_[y, y.astype(float) + FAR]).predict(X)
    np.testing.assert_allclose(far - [0, FAR], near, atol=1e-4)


def test_a_function_as_objective_sees_the_targets_as_given():
    seen = []
    estimator = make_estimator(
        objective=lambda y, raw: seen.append(y) or squared_error(y, raw), base_score=FAR
    )
    near = make_estimator(objective=squared_error, base_score=0).fit(X, Y).predict(X)
    np.testing.assert_allclose(estimator.fit(X, Y + FAR).predict(X) - FAR, near, atol=1e-4)
    np.testing.assert_allclose(seen[0] - FAR, Y, atol=1e-5)


def test_base_margins_may_be_as_far():
    margin = X[:, 1].astype(np.float64)
    near = make_estimator().fit(X, Y, base_margin=margin).predict(X, base_margin=margin)
    far = make_estimator().fit(X, Y + FAR, base_margin=margin + FAR)
    np.testing.assert_allclose(far.predict(X, base_margin=margin + FAR) - FAR, near, atol=1e-4)


def test_metrics_are_of_the_targets_as_given():
    oracles = {
        "rmse": metrics.root_mean_squared_error,
        "mape": metrics.mean_absolute_percentage_error,
        "rmsle": metrics.root_mean_squared_log_error,
        "r2_score": metrics.r2_score,
    }
    estimator = make_estimator(eval_metric=["rmse", "mape", "rmsle", metrics.r2_score])
    estimator.fit(X[:200], Y[:200] + FAR, eval_set=[(X[200:], Y[200:] + FAR)])
    for name, oracle in oracles.items():
        expected = oracle(Y[200:] + FAR, estimator.predict(X[200:]))
        assert estimator.evals_result_["validation_0"][name][-1] == pytest.approx(expected, 1e-4, 0)


def test_a_resumed_fit_equals_the_unbroken_one():
    half, y = make_estimator(n_estimators=2), Y + FAR
    resumed = half.fit(X, y, init_model=half.fit(X, y).model_)
    assert file_bytes(resumed) == file_bytes(make_estimator(n_estimators=4).fit(X, y))


def test_a_constant_is_predicted_to_its_last_digit():
    assert make_estimator().fit(X, np.full(len(X), FAR + 0.125)).predict(X[:1]) == FAR + 0.125


def test_one_wild_target_does_not_drag_the_start_of_all_rows():
    X, y = make_table(n_rows=5000)
    wild = np.r_[1e9, y[1:]]
    plain, dragged = (
        np.median(np.abs(make_estimator(n_estimators=15, max_depth=6).fit(X, each).predict(X) - y))
        for each in (y, wild)
    )
    assert dragged < 1.25 * plain
