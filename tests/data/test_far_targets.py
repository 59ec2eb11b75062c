"""Targets far from zero, and one target far from the rest."""

import numpy as np
import pytest
from sklearn import metrics

from tables import file_bytes, make_categories, make_estimator, make_table, make_weights
from tritonboost import load
from tritonboost.data import centring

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


LOG_LINKS = ["poisson", "gamma", "tweedie"]
HUGE = 1e9 * np.exp(np.random.default_rng(0).normal(size=len(Y)))  # margins of a huge range
QID = np.arange(len(Y)) % 15


@pytest.mark.parametrize("unit", [1000, 1])
@pytest.mark.parametrize("objective", LOG_LINKS)
def test_a_log_link_fits_far_targets_as_squared_error_does(objective, unit, tmp_path):
    y, rate = FAR + unit * Y, 0.3 * np.exp(0.7 if objective == "poisson" else 0)  # its hessian's
    free = dict(reg_lambda=0, min_child_weight=0)
    estimator = make_estimator(objective=objective, learning_rate=rate, **free).fit(X, y)
    estimator.model_.save(tmp_path / "model.json")
    far = metrics.r2_score(y, load(tmp_path / "model.json").predict(X))
    assert far == pytest.approx(make_estimator(**free).fit(X, Y).score(X, Y), 1e-3)


@pytest.mark.parametrize("objective", LOG_LINKS)
def test_the_hosts_derivatives_are_the_kernels(objective, monkeypatch):
    y, weights = np.c_[np.exp(Y), np.exp(-Y)], make_weights(len(Y))
    estimator = make_estimator(objective=objective, leaf_estimation_iterations=2, n_estimators=3)
    plain = estimator.fit(X, y, weights).predict(X)
    monkeypatch.setattr(centring, "_FAR_SPREADS", 0)
    np.testing.assert_allclose(estimator.fit(X, y, weights).predict(X), plain, rtol=1e-4)


def test_a_log_link_learns_far_targets_from_categories():
    X, y = make_categories()
    y = y.astype(float)
    far = make_estimator(objective="gamma").fit(X, y + FAR).score(X, y + FAR)
    assert far == pytest.approx(make_estimator().fit(X, y).score(X, y), abs=0.02)


def test_a_log_links_metrics_are_of_the_targets_as_given():
    y, weights = FAR + 1000 * Y, make_weights(100)
    names = ["rmse", "mae", "poisson-nloglik", "gamma-deviance", "tweedie-nloglik@1.5"]
    estimator = make_estimator(objective="gamma", eval_metric=[*names, metrics.r2_score])
    estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], sample_weight_eval_set=[weights])
    found, y = estimator.predict(X[200:]), y[200:]
    scores = {name: each[-1] for name, each in estimator.evals_result_["validation_0"].items()}
    squares = np.average((found - y) ** 2, weights=weights)
    assert scores["rmse"] == pytest.approx(np.sqrt(squares), 1e-5)
    assert scores["mae"] == pytest.approx(np.average(np.abs(found - y), weights=weights), 1e-5)
    assert scores["r2_score"] == pytest.approx(metrics.r2_score(y, found, sample_weight=weights))
    # This near to y, each deviance is the squared error over the variance function.
    assert scores["gamma-deviance"] == pytest.approx(squares / FAR**2, 1e-4, 0)
    least = np.average(np.log(2 * np.pi * y) / 2, weights=weights)
    assert scores["poisson-nloglik"] - least == pytest.approx(squares / FAR / 2, 0.05)
    least = np.average(4 * np.sqrt(y), weights=weights)
    assert scores["tweedie-nloglik@1.5"] - least == pytest.approx(squares / FAR**1.5 / 2, 0.05)


@pytest.mark.parametrize(
    "loss",
    [
        *({"objective": each} for each in ("squared_error", "huber", "absolute_error")),
        {"objective": squared_error},
        {"objective": "quantile", "quantile_alpha": [0.5, 0.4]},
    ],
    ids=lambda loss: getattr(loss["objective"], "__name__", loss["objective"]),
)
def test_a_base_margin_of_huge_range_leaves_its_residuals_whole(loss):
    def fit(margin):
        y, margins = Y + margin, np.c_[margin, margin] if len(loss) > 1 else margin
        estimator = make_estimator(**loss, eval_metric="rmse")
        estimator.fit(X, y, base_margin=margins, eval_set=[(X, y)], base_margin_eval_set=[margins])
        errors = estimator.predict(X, base_margin=margins).T - y
        return np.sqrt(np.mean(errors**2)), estimator.evals_result_["validation_0"]["rmse"][-1]

    assert fit(HUGE) == pytest.approx(fit(0 * HUGE), rel=1e-3)


@pytest.mark.parametrize("objective", LOG_LINKS)
def test_so_it_does_under_a_log_link(objective):
    margin = np.log(HUGE) / 10 + 20
    y = np.exp(margin + 1e-7 * Y)
    estimator = make_estimator(objective=objective, n_estimators=20).fit(X, y, base_margin=margin)
    raw = estimator.predict(X, base_margin=margin, output_margin=True)
    assert metrics.r2_score(Y, 1e7 * (raw - margin)) > 0.6
    assert estimator.predict(X) == pytest.approx(y.mean())  # the intercept, without a margin


@pytest.mark.parametrize("shift", [FAR, HUGE[QID]], ids=["common", "by query"])
@pytest.mark.parametrize("objective", ["query_rmse", "pair_logit", "yetirank"])
def test_a_constant_added_to_a_querys_targets_changes_nothing(objective, shift):
    def fit(y):
        ranker = make_estimator("ranking", objective=objective, eval_metric=["query_rmse", "mae"])
        ranker.fit(X, y, qid=QID, eval_set=[(X, y)], eval_qid=[QID])
        scores = ranker.evals_result_["validation_0"]
        assert scores["mae"][-1] == pytest.approx(np.abs(ranker.predict(X) - y).mean(), 1e-5)
        return scores["query_rmse"]

    assert fit(Y + shift) == pytest.approx(fit(Y), rel=1e-3)


@pytest.mark.parametrize("objective", ["query_rmse", "squared_error"])
def test_rankings_are_scored_with_their_base_margin(objective):
    margin = 1000 + 400 * X[:, 2].astype(float).clip(-2, 2)
    y = margin + Y / 10
    ranker = make_estimator("ranking", objective=objective, eval_metric=["query_rmse", "ndcg@10"])
    sets = dict(eval_set=[(X, y)], eval_qid=[QID], base_margin_eval_set=[margin])
    scores = ranker.fit(X, y, qid=QID, base_margin=margin, **sets).evals_result_["validation_0"]
    errors = (ranker.predict(X, base_margin=margin) - y).reshape(-1, 15)
    assert scores["query_rmse"][-1] == pytest.approx(np.sqrt(errors.var(axis=0).mean()), 1e-5)
    assert scores["ndcg@10"][-1] > 0.999


@pytest.mark.parametrize(
    ("objective", "y", "margin"),
    [("tweedie", Y + FAR, None), (None, Y + HUGE, HUGE)],
    ids=["log link", "base_margin"],
)
def test_such_fits_resume_and_are_the_same_on_triton(objective, y, margin, on_triton):
    def fit(n_rounds, init_model=None, device="cpu"):
        estimator = make_estimator(objective=objective, n_estimators=n_rounds, device=device)
        return estimator.set_params(max_depth=2).fit(
            X, y, base_margin=margin, init_model=init_model
        )

    assert file_bytes(fit(1, fit(1).model_, on_triton)) == file_bytes(fit(2))
