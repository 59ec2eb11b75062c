"""With high precision and no more values than bins, we grow XGBoost's trees."""

import numpy as np
import pytest

from tables import TASKS, make_estimator, make_table, make_weights

xgboost = pytest.importorskip("xgboost")
if not xgboost.__version__.startswith("3.2."):
    pytest.skip("other versions cut and score differently", allow_module_level=True)

OBJECTIVES = {
    "regression": {"objective": "reg:squarederror"},
    "binary": {"objective": "binary:logistic"},
    "multiclass": {"objective": "multi:softprob", "num_class": 3},
}


def assert_same_margins(task, X, y, weights, unseen, **parameters):
    parameters = {"max_depth": 4, "learning_rate": 0.3} | parameters
    ours = make_estimator(task, n_estimators=8, precision="high", **parameters).fit(X, y, weights)
    settings = OBJECTIVES[task] | parameters | {"tree_method": "hist", "nthread": 1}
    theirs = xgboost.train(settings, xgboost.DMatrix(X, y, weight=weights), 8)
    for rows in X, unseen:
        expected = theirs.predict(xgboost.DMatrix(rows), output_margin=True)
        np.testing.assert_allclose(
            ours.model_.predict(rows, output="raw"), expected, rtol=0, atol=1e-5
        )


def unseen_rows(n_features):
    """Between and beyond the training values, with NaN also in the columns that had none."""
    rng = np.random.default_rng(9)
    X = rng.normal(scale=2.5, size=(500, n_features)).astype(np.float32)
    return np.where(rng.random(X.shape) < 0.2, np.float32("nan"), X)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"reg_lambda": 0.1, "min_child_weight": 5},
        {"reg_lambda": 20, "max_depth": 7},
        {"reg_alpha": 1.5},
        {"gamma": 2},
        {"max_delta_step": 1.2, "max_depth": 2},
        {"max_bin": 40},
    ],
    ids=str,
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_margins_match(task, weighted, parameters):
    X, y = make_table(task, 400, 5, missing=0.2, levels=40)
    weights = make_weights(400) if weighted else None
    assert_same_margins(task, X, y, weights, unseen_rows(5), **parameters)


def test_margins_match_with_all_256_bins_in_use():
    X, y = make_table(n_rows=3000, n_features=3, levels=256)
    assert_same_margins("regression", X, y, None, unseen_rows(3))


def test_one_value_splits_from_missing_ones():
    X = np.float32([[1], [np.nan]] * 20)
    assert_same_margins("regression", X, np.tile([0.0, 1.0], 20), None, unseen_rows(1))


@pytest.mark.parametrize("task", TASKS)
def test_fast_precision_and_our_own_cuts_lose_nothing(task):
    X, y = make_table(task, 40_000, 6, missing=0.1)
    ours = make_estimator(task, n_estimators=30, max_depth=5, precision="fast").fit(X[::2], y[::2])
    theirs = xgboost.train(
        OBJECTIVES[task] | {"max_depth": 5, "nthread": 1}, xgboost.DMatrix(X[::2], y[::2]), 30
    )

    def loss(predictions):
        if task == "multiclass":
            return np.mean((predictions - np.eye(3)[y[1::2]]) ** 2)
        return np.mean((predictions - y[1::2]) ** 2)

    assert loss(ours.model_.predict(X[1::2])) < 1.03 * loss(theirs.inplace_predict(X[1::2]))


@pytest.mark.parametrize("trouble", ["outlier", "one weight", "spread weights"])
def test_ordinary_rows_are_fitted_as_well_as_xgboost_fits_them(trouble):
    X, y = make_table(n_rows=25_000, levels=50)
    weights = np.ones(len(y))
    if trouble == "outlier":
        X[0, 2], y[0] = 9, 1e9
    elif trouble == "one weight":
        X[0, 2], weights[0] = 9, 1e12
    else:
        weights = 10 ** np.random.default_rng(0).uniform(0, 12, len(y))
    settings = dict(n_estimators=80, max_depth=4, learning_rate=0.5)
    ours, theirs = make_estimator(**settings), xgboost.XGBRegressor(n_jobs=1, **settings)
    errors = [
        np.mean((each.fit(X, y, sample_weight=weights).predict(X) - y)[1:] ** 2)
        for each in (ours, theirs)
    ]
    assert errors[0] < 1.1 * errors[1]
