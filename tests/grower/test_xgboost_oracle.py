"""With high precision and no more values than bins, we grow XGBoost's trees."""

import numpy as np
import pytest

from tables import TASKS, make_estimator, make_table, make_weights, targets_for
from xgboost_oracle import OBJECTIVES, assert_same_margins, unseen_rows, xgboost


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
        {"max_leaves": 11},
        {"max_depth": 0, "min_child_weight": 4},
        {"grow_policy": "lossguide", "max_leaves": 12, "max_depth": 0},
        {"grow_policy": "lossguide", "max_leaves": 12},
        {"monotone_constraints": (1, -1, 0, 0, 1), "max_depth": 3},
        {"interaction_constraints": "[[0, 1], [1, 4, 2]]"},
        {"base_score": 0.3},
    ],
    ids=str,
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_margins_match(task, weighted, parameters):
    X, y = make_table(task, 400, 5, missing=0.2, levels=40)
    weights = make_weights(400) if weighted else None
    assert_same_margins(task, X, y, weights, unseen_rows(5), **parameters)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("ours", "parameters"),
    [
        ("poisson", {"objective": "count:poisson"}),
        ("gamma", {"objective": "reg:gamma"}),
        ("tweedie", {"objective": "reg:tweedie", "tweedie_variance_power": 1.3}),
        ("huber", {"objective": "reg:pseudohubererror", "huber_slope": 2, "base_score": 0.1}),
        ("logloss", {"objective": "reg:logistic"}),
        ("absolute_error", {"objective": "reg:absoluteerror"}),
        ("quantile", {"objective": "reg:quantileerror", "quantile_alpha": 0.3}),
        ("quantile", {"objective": "reg:quantileerror", "quantile_alpha": [0.25, 0.75]}),
    ],
    ids=str,
)
def test_margins_match_under_other_objectives(ours, parameters, weighted):
    X, y = make_table("regression", 400, 5, missing=0.2, levels=40)
    weights = make_weights(400) if weighted else None
    assert_same_margins(
        "regression", X, targets_for(ours, y), weights, unseen_rows(5), **parameters
    )


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror"])
def test_margins_match_for_several_targets(objective):
    X, y = make_table("regression", 400, 5, missing=0.2, levels=40)
    Y = np.stack([y, y * X[:, 1], X[:, 3] - y], axis=1)
    assert_same_margins("regression", X, Y, None, unseen_rows(5), objective=objective)


@pytest.mark.parametrize("weighted", [False, True])
def test_margins_match_with_scale_pos_weight(weighted):
    X, y = make_table("binary", 400, 5, missing=0.2, levels=40)
    weights = make_weights(400) if weighted else None
    assert_same_margins("binary", X, y, weights, unseen_rows(5), scale_pos_weight=3)


@pytest.mark.parametrize("task", TASKS)
def test_margins_match_with_base_margin(task):
    X, y = make_table(task, 400, 5, missing=0.2, levels=40)
    offsets = np.random.default_rng(1).normal(size=(400, 3) if task == "multiclass" else 400)
    assert_same_margins(task, X, y, None, unseen_rows(5), base_margin=offsets)


@pytest.mark.parametrize("kind", ["gain", "cover", "weight", "total_gain", "total_cover"])
def test_importances_match(kind):
    X, y = make_table("binary", 400, 5, missing=0.2, levels=40)
    ours, theirs = assert_same_margins("binary", X, y, make_weights(400), unseen_rows(5))
    expected = np.array(list(theirs.get_score(importance_type=kind).values()))
    np.testing.assert_allclose(ours.model_.feature_importances(kind), expected, rtol=1e-4)
    shares = ours.set_params(importance_type=kind).feature_importances_
    np.testing.assert_allclose(shares, expected / expected.sum(), rtol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("task", "loss", "parameters", "metrics"),
    [
        ("regression", None, {}, ["rmse", "mae", "mape", "mphe"]),
        ("binary", None, {}, ["logloss", "error", "error@0.7", "auc", "aucpr", "rmse"]),
        ("multiclass", None, {}, ["mlogloss", "merror", "auc", "aucpr"]),
        ("regression", "poisson", {"objective": "count:poisson"}, None),
        ("regression", "gamma", {"objective": "reg:gamma"}, ["gamma-deviance", "gamma-nloglik"]),
        ("regression", "gamma", {"objective": "reg:gamma"}, None),
        ("regression", "gamma", {}, ["rmsle"]),
        (
            "regression",
            "tweedie",
            {"objective": "reg:tweedie", "tweedie_variance_power": 1.2},
            None,
        ),
        (
            "regression",
            None,
            {"objective": "reg:quantileerror", "quantile_alpha": [0.25, 0.75]},
            None,
        ),
    ],
    ids=str,
)
def test_scores_match(task, loss, parameters, metrics, weighted):
    X, y = make_table(task, 900, 5, missing=0.2, levels=40)
    X[500::3, 1] = np.nan  # a column that has none in training
    y, weights = targets_for(loss, y), [make_weights(400)] if weighted else None
    settings = dict(n_estimators=4, max_depth=2, eval_metric=metrics, n_jobs=1, **parameters)
    peer = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    found, expected = (
        each.fit(
            X[:500],
            y[:500],
            eval_set=[(X[500:], y[500:])],
            sample_weight_eval_set=weights,
            verbose=False,
        ).evals_result()["validation_0"]
        for each in (make_estimator(task, **settings), peer(**settings))
    )
    assert list(found) == list(expected)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), rtol=2e-5)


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


# XGBoost 3.2 applies `min_child_weight` to each output's weight, and later versions, as we do, to a
# child's mean hessian. It also leaves `max_delta_step` out of the gain.
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"reg_lambda": 20, "reg_alpha": 1.5},
        {"gamma": 4},
        {"grow_policy": "lossguide", "max_leaves": 12, "max_depth": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("task", TASKS)
def test_margins_match_with_vector_leaves(task, parameters):
    X, y = make_table(task, 400, 5, missing=0.2, levels=40)
    if task != "multiclass":
        y = np.stack([y, X[:, 1] > 0, (X[:, 3] > 0.5) * y], axis=1)
    parameters = parameters | {"multi_strategy": "multi_output_tree", "min_child_weight": 0}
    ours, theirs = assert_same_margins(task, X, y, make_weights(400), unseen_rows(5), **parameters)
    for kind in "total_gain", "total_cover":
        expected = list(theirs.get_score(importance_type=kind).values())
        np.testing.assert_allclose(ours.model_.feature_importances(kind), expected, rtol=1e-4)
