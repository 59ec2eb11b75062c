"""The exact method against XGBoost's, against a search of all splits, and with every option."""

import numpy as np
import pytest

from tables import (
    TASKS,
    file_bytes,
    make_estimator,
    make_table,
    make_weights,
    saved_trees,
    targets_for,
    used_features,
)
from tritonboost import load
from xgboost_oracle import assert_same_margins, unseen_rows


def exact(task="regression", **parameters):
    return make_estimator(task, tree_method="exact", **parameters)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"reg_lambda": 0.1, "min_child_weight": 5},
        {"reg_lambda": 20, "max_depth": 7},
        {"reg_alpha": 1.5},
        {"gamma": 2},
        {"gamma": 6, "max_depth": 6},
        {"max_delta_step": 1.2, "max_depth": 2},
        {"monotone_constraints": (1, -1, 0, 0, 1), "max_depth": 3},
        {"interaction_constraints": "[[0, 1], [1, 4, 2]]"},
    ],
    ids=str,
)
@pytest.mark.parametrize(("levels", "weighted"), [(None, False), (None, True), (12, True)])
@pytest.mark.parametrize("task", TASKS)
def test_margins_match_xgboost(task, levels, weighted, parameters):
    X, y = make_table(task, 400, 5, missing=0.2, levels=levels)
    weights = make_weights(400) if weighted else None
    assert_same_margins(task, X, y, weights, unseen_rows(5), tree_method="exact", **parameters)


def test_margins_match_xgboost_on_columns_of_several_tiles():
    X, y = make_table(n_rows=7000, n_features=3, missing=0.2, levels=50)
    assert_same_margins("regression", X, y, None, unseen_rows(3), tree_method="exact")


@pytest.mark.parametrize("objective", ["count:poisson", "reg:gamma", "reg:tweedie"])
def test_margins_match_xgboost_under_other_objectives(objective):
    X, y = make_table(n_rows=400, n_features=5, missing=0.2)
    y = targets_for(objective.partition(":")[2], y)
    options = dict(tree_method="exact", objective=objective)
    assert_same_margins("regression", X, y, None, unseen_rows(5), **options)


@pytest.mark.parametrize("present", [[1], [1, 2]])
def test_present_values_split_from_missing_ones_as_in_xgboost(present):
    X = np.float32([*present, np.nan] * 20)[:, None]
    y = np.isnan(X[:, 0]) * 1.0
    assert_same_margins("regression", X, y, None, unseen_rows(1), tree_method="exact")


def best_gain(X, residuals, weights):
    def score(rows):
        return (residuals * weights)[rows].sum() ** 2 / (weights[rows].sum() + 1)

    lefts = [
        (column <= value) | (np.isnan(column) & missing_left)
        for column in X.T
        for value in [-np.inf, *column[~np.isnan(column)]]
        for missing_left in (False, True)
    ]
    gains = [score(left) + score(~left) for left in lefts if left.any() and not left.all()]
    return max(gains, default=0) - score(slice(None))


@pytest.mark.parametrize("seed", range(8))
def test_every_split_is_the_best_of_all(seed):
    X, y = make_table(n_rows=60, n_features=3, missing=0.25, levels=[None, 5][seed % 2], seed=seed)
    weights = make_weights(60, seed).astype(np.float64)
    estimator = exact(n_estimators=1, max_depth=0, min_child_weight=0, base_score=0)
    (tree,) = saved_trees(estimator.fit(X, y, weights))
    members = {0: np.arange(60)}
    for node, left in enumerate(tree["left"]):
        rows = members[node]
        expected = max(best_gain(X[rows], y[rows], weights[rows]), 0)
        assert tree["gain"][node] == pytest.approx(expected, abs=5e-5)
        assert tree["cover"][node] == pytest.approx(weights[rows].sum())
        if left:
            value = X[rows, tree["feature"][node]]
            is_left = np.where(
                np.isnan(value), tree["default_left"][node], value < tree["threshold"][node]
            ).astype(bool)
            members[left], members[left + 1] = rows[is_left], rows[~is_left]


def test_a_weak_split_survives_above_a_strong_one_and_pruned_nodes_are_not_saved(tmp_path):
    X = np.float32([[0, 0], [0, 1], [1, 0], [1, 1]] * 10)
    y = np.tile([0, 1, 1, 0.1], 10)
    sizes = []
    for gamma in 1, 100:
        exact(n_estimators=1, gamma=gamma).fit(X, y).model_.save(tmp_path / "model.json")
        sizes.append(len(np.unique(load(tmp_path / "model.json").predict(X, output="leaf"))))
    assert sizes == [4, 1]


def test_any_two_floats_are_told_apart(on_triton):
    tiny, one = np.float32(1e-45), np.float32(1)
    values = [-np.inf, -3.4e38, -3e38, -0.0, tiny, one, np.nextafter(one, 2), 3e38, 3.4e38, np.inf]
    for column in [*values, 0.0, np.nan], [np.inf, np.nan], [-np.inf, np.nan], [1, np.inf, np.nan]:
        X = np.float32(column)[:, None]
        y = np.unique(X[:, 0], return_inverse=True)[1] ** 2
        options = dict(n_estimators=1, max_depth=0, reg_lambda=0, learning_rate=1)
        on_cpu, on_gpu = (exact(device=each, **options).fit(X, y) for each in ("cpu", on_triton))
        np.testing.assert_allclose(on_cpu.predict(X), y, atol=1e-4)
        assert file_bytes(on_gpu) == file_bytes(on_cpu)


@pytest.mark.parametrize("X", [[[1.0]], [[np.nan, np.nan]] * 3, [[np.nan, 2.0]] * 3], ids=str)
def test_tables_with_nothing_to_split(X, on_triton):
    y = np.arange(len(X))
    for device in "cpu", on_triton:
        assert (exact(n_estimators=1, device=device).fit(X, y).model_.predict(X) == y.mean()).all()


def test_a_feature_may_have_more_thresholds_than_there_are_bins():
    X, y = np.arange(700.0)[:, None], np.random.default_rng(0).normal(size=700)
    estimator = exact(n_estimators=1, max_depth=0, reg_lambda=0, learning_rate=1).fit(X, y)
    assert len(set(saved_trees(estimator)[0]["threshold"])) > 600
    np.testing.assert_allclose(estimator.predict(X), y, atol=2e-3)


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "quantile", "quantile_alpha": 0.8},
        {"objective": "absolute_error", "monotone_constraints": (1, 0, 0, -1)},
        {"objective": "huber", "leaf_estimation_iterations": 3},
        {"max_leaves": 6, "max_depth": 0},
        {"colsample_bytree": 0.8, "colsample_bylevel": 0.8, "colsample_bynode": 0.8},
        {"subsample": 0.6},
    ],
    ids=str,
)
def test_options_that_xgboost_lacks_here_act_as_with_histograms(parameters):
    """With few values both methods part the rows that they train on alike."""
    X, y = make_table(n_rows=2000, levels=2 if "subsample" in parameters else 9)
    fits = [make_estimator(tree_method=each, **parameters).fit(X, y) for each in ("exact", "hist")]
    np.testing.assert_allclose(fits[0].predict(X), fits[1].predict(X), atol=1e-6)
    assert used_features(fits[0]) == used_features(fits[1])


def test_scores_are_those_of_the_predictions_and_a_fit_resumes():
    X, y = make_table(n_rows=600, missing=0.2)
    options = dict(gamma=1.5, subsample=0.7, max_depth=5)
    whole = exact(n_estimators=6, **options).fit(X[:400], y[:400], eval_set=(X[400:], y[400:]))
    error = np.sqrt(np.mean((whole.predict(X[400:]) - y[400:]) ** 2))
    assert whole.evals_result_["validation_0"]["rmse"][-1] == pytest.approx(error, rel=1e-6)
    half = exact(n_estimators=3, **options).fit(X[:400], y[:400])
    assert file_bytes(half.fit(X[:400], y[:400], init_model=half.model_)) == file_bytes(whole)


@pytest.mark.parametrize("policy", ["lossguide", "symmetric"])
def test_other_growth_policies_are_refused_by_name(policy):
    with pytest.raises(ValueError, match=f"'exact' cannot serve grow_policy='{policy}'"):
        exact(grow_policy=policy).fit(*make_table())


def test_too_many_values_are_refused():
    with pytest.raises(ValueError, match="'exact' takes at most 2,147,481,600 values"):
        exact().fit(np.zeros((2, 2**20), np.float32), [0, 1])


def test_trees_deeper_than_the_plan_grow_until_they_are_done(on_triton, monkeypatch):
    X, y = make_table("multiclass", 40, 1)
    options = dict(n_estimators=2, max_depth=0, min_child_weight=0.5)
    expected = exact("multiclass", **options).fit(X, y)
    monkeypatch.setattr("tritonboost.grower.plan._MOST_LEVELS", 2)
    assert expected.model_._ensemble.trees.depths.max() > 6
    for device in "cpu", on_triton:
        found = exact("multiclass", device=device, **options).fit(X, y)
        assert file_bytes(found) == file_bytes(expected)
