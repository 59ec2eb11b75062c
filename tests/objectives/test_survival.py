"""Survival losses and metrics in the estimators."""

import io
import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from tables import file_bytes, make_estimator, make_table, make_texts, make_weights
from tritonboost import Dataset, SearchCV, TritonBoostRegressor, fit_many, load, pilot
from tritonboost.backends.numpy_backend import NumPyBackend

LOSSES = ["cox", "aft"]


def make_times(n_rows=300, seed=0, strength=1.0):
    """X, and whole times of which about a third are negative, as censored."""
    X, signal = make_table(n_rows=n_rows, levels=12, seed=seed)
    rng = np.random.default_rng(seed)
    times, ends = rng.exponential(20, (2, n_rows)) * [np.exp(strength * signal), np.full(n_rows, 3)]
    return X, np.where(times < ends, np.ceil(times), -np.ceil(ends))


def as_bounds(y, intervals=False):
    bounds = np.c_[abs(y), np.where(y > 0, y, np.inf)]
    if intervals:
        bounds[::5, 0] *= 0.6
        bounds[::7, 0] *= y[::7] < 0
    return bounds


def last_scores(estimator):
    return [each[-1] for each in estimator.evals_result_["validation_0"].values()]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("noise", [None, "normal", "logistic", "extreme"])
def test_under_its_names_margins_and_metrics_are_xgboosts(noise, weighted):
    from xgboost_oracle import unseen_rows, xgboost

    (X, y), weights = make_times(), make_weights(300) if weighted else None
    bounds, parameters = as_bounds(y, weighted), dict(max_depth=3, learning_rate=0.3)
    if noise is None:
        parameters |= dict(objective="survival:cox", eval_metric=["cox-nloglik"])
    else:
        parameters |= dict(
            objective="survival:aft", aft_loss_distribution=noise, aft_loss_distribution_scale=1.25,
            base_score=30, eval_metric=["aft-nloglik", "interval-regression-accuracy"],
        )  # fmt: skip
    data = Dataset(X, bounds if noise else y, weights)
    ours = make_estimator(n_estimators=8, **parameters).fit(data, eval_set=[data])
    matrix = xgboost.DMatrix(
        X, y, weight=weights, label_lower_bound=bounds[:, 0], label_upper_bound=bounds[:, 1]
    )
    theirs = xgboost.train(
        parameters | {"nthread": 1}, matrix, 8, evals=[(matrix, "rows")],
        evals_result=(log := {}), verbose_eval=False,
    )  # fmt: skip
    for rows in X, unseen_rows(4):
        expected = theirs.predict(xgboost.DMatrix(rows), output_margin=True)
        assert_allclose(ours.predict(rows, output_margin=True), expected, rtol=0, atol=1e-5)
    assert_allclose(ours.predict(X), theirs.predict(matrix), rtol=1e-5)
    assert_allclose(last_scores(ours), [each[-1] for each in log["rows"].values()], rtol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_weight_is_so_many_copies_in_any_order(loss):
    (X, y), counts = make_times(), np.arange(300) % 4
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(300), counts))
    estimator = make_estimator(objective=loss, eval_metric=[f"{loss}-nloglik", "concordance"])
    weighted, copied = (
        clone(estimator).fit(data, eval_set=[data])
        for data in (Dataset(X, y, counts), Dataset(X[rows], y[rows]))
    )
    assert_allclose(weighted.predict(X), copied.predict(X), rtol=1e-5)
    assert_allclose(last_scores(weighted), last_scores(copied), rtol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
def test_signed_times_and_bounds_give_one_model(loss):
    X, y = make_times()
    forms = y, as_bounds(y), pd.DataFrame(as_bounds(y)), as_bounds(y).tolist()
    assert len({file_bytes(make_estimator(objective=loss).fit(X, each)) for each in forms}) == 1


@pytest.mark.parametrize("loss", LOSSES)
def test_the_concordance_is_the_share_of_comparable_pairs(loss):
    (X, y), weights = make_times(), make_weights(300)
    lower, upper = (bounds := as_bounds(y, intervals=loss == "aft")).T
    data = Dataset(X, bounds, weights)
    estimator = make_estimator(objective=loss, eval_metric="concordance").fit(data, eval_set=[data])
    later = estimator.predict(X) * (1 if loss == "aft" else -1)
    outlasts = (lower > upper[:, None]) | ((lower == upper[:, None]) & (lower < upper))
    pairs = outlasts * np.outer(weights, weights).astype(float)
    expected = np.average(np.sign(later - later[:, None]) / 2 + 0.5, weights=pairs)
    assert expected > 0.65
    scores = [*last_scores(estimator), estimator.score(data), estimator.score(X, bounds, weights)]
    assert_allclose(scores, expected, rtol=1e-6)
    assert make_estimator(objective=loss, n_estimators=0).fit(data).score(data) == 0.5


@pytest.mark.parametrize(
    "parameters",
    [
        dict(objective="cox"),
        dict(objective="survival:cox"),
        dict(objective="survival:aft", aft_loss_distribution="logistic"),
        dict(objective="aft", aft_loss_distribution="extreme"),
        dict(objective="aft", aft_loss_distribution_scale=0.5),
    ],
    ids=lambda each: " ".join(map(str, each.values())),
)
def test_unset_parameters_learn_in_any_unit_of_time(parameters):
    (X, y), (test, truth) = make_times(), make_times(seed=1)
    scores = []
    for unit in 1, 1e-9, 1e9:
        estimator = TritonBoostRegressor(device="cpu", **parameters)
        estimator.fit(X, y * unit, eval_set=[(test, truth * unit)])
        [losses] = estimator.evals_result_["validation_0"].values()
        assert losses[-1] < losses[0]
        scores.append(estimator.score(test, truth))
    assert min(scores) > 0.7 and np.ptp(scores) < 0.01


@pytest.mark.parametrize("n_events", [1, 1500])
def test_a_default_fit_has_a_pilot_only_with_enough_events(n_events):
    X, y = make_times(2500)
    y[np.flatnonzero(y > 0)[n_events:]] *= -1
    with mock.patch.object(pilot, "_split", wraps=pilot._split) as split:
        TritonBoostRegressor(objective="cox", n_estimators=1, device="cpu").fit(X, as_bounds(y))
    assert split.called == (n_events > 1)


def test_the_intercept_of_aft_is_the_likeliest_also_after_another_distribution():
    X, y = make_times()
    data, parameters = Dataset(X, y), dict(objective="aft", n_estimators=0)
    make_estimator(**parameters).fit(data)
    exponential = make_estimator(aft_loss_distribution="extreme", **parameters).fit(data)
    assert_allclose(exponential.predict(X[:1]), abs(y).sum() / (y > 0).sum(), rtol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("column", ["ward", "note"])
@pytest.mark.parametrize("has_margin", [False, True])
def test_categories_and_text_learn_from_censored_times(loss, column, has_margin):
    rng = np.random.default_rng(0)
    ward = rng.integers(0, 30, 800)
    times, ends = rng.exponential(1, (2, 800)) * [np.exp(2 * (ward % 2)), np.full(800, 4)]
    X = pd.DataFrame({"ward": ward.astype(str), "note": make_texts(ward % 2)})[[column]]
    y = as_bounds(np.where(times < ends, times, -ends))
    estimator = make_estimator(
        objective=loss, max_depth=1, text_features=X.columns[: column == "note"]
    )
    estimator.fit(X[:600], y[:600], base_margin=rng.normal(0, 0.1, 600) if has_margin else None)
    assert estimator.score(X[600:], y[600:]) > 0.62


@pytest.mark.parametrize("loss", LOSSES)
def test_the_estimator_explains_its_margins(loss):
    X, y = make_times()
    estimator = make_estimator(objective=loss).fit(X, y)
    assert_allclose(estimator.shap_values(X).sum(axis=1), np.log(estimator.predict(X)), atol=1e-9)
    assert_allclose(
        estimator.shap_interaction_values(X).sum(2), estimator.shap_values(X), atol=1e-9
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_stops_early_resumes_and_is_saved(loss):
    (X, y), watched = make_times(), [make_times(seed=1)]
    first = make_estimator(objective=loss, n_estimators=3).fit(X, y)
    resumed = make_estimator(objective=loss, n_estimators=2).fit(X, y, init_model=first)
    assert file_bytes(resumed) == file_bytes(make_estimator(objective=loss).fit(X, y))
    assert file_bytes(TritonBoostRegressor(**first.params_).fit(X, y)) == file_bytes(first)
    assert pickle.loads(pickle.dumps(first)).score(X, y) == first.score(X, y)
    assert_array_equal(load(io.BytesIO(file_bytes(first))).predict(X), first.predict(X))

    def agreement(y, predicted):
        return np.corrcoef(abs(y), np.log(predicted))[0, 1] * (1 if loss == "aft" else -1)

    for metric, best in (None, np.argmin), ("concordance", np.argmax), (agreement, np.argmax):
        estimator = make_estimator(objective=loss, n_estimators=99, eval_metric=metric)
        estimator.fit(X, y, eval_set=watched, early_stopping_rounds=3)
        [scores] = estimator.evals_result_["validation_0"].values()
        assert 0 < estimator.best_iteration_ == best(scores) == len(scores) - 4


@pytest.mark.parametrize("loss", LOSSES)
def test_stacked_fits_equal_lone_ones_and_a_search_scores_by_concordance(loss):
    X, y = make_times()
    data = Dataset(X, as_bounds(y))
    views, estimator = [data.subset(slice(40, None)), data], make_estimator(objective=loss)
    with mock.patch.object(NumPyBackend, "stacks_runs", True):
        stacked = fit_many([estimator, clone(estimator)], views, data)
    for found, view in zip(stacked, views, strict=True):
        alone = clone(estimator).fit(view, eval_set=[data])
        assert (file_bytes(found), found.evals_result_) == (file_bytes(alone), alone.evals_result_)
    search = SearchCV(estimator, {"learning_rate": [1e-9, 0.3]}, cv=2).fit(X, as_bounds(y))
    assert 0.65 < search.best_score_ < 0.9


def change(y, row, value):
    y = y.copy()
    y[row] = value
    return y


@pytest.mark.parametrize(
    ("parameters", "alter", "message"),
    [
        (dict(objective="cox"), lambda y: -abs(y), "needs an event, but all of the training"),
        (dict(objective="aft"), lambda y: np.c_[abs(y), y > 0], "needs 0 <= lower <= upper"),
        (dict(objective="aft"), lambda y: np.c_[y, y], "needs 0 <= lower <= upper"),
        (dict(objective="aft"), lambda y: np.c_[y > 0, abs(y)], "an event flag and a time"),
        (dict(objective="cox"), lambda y: y > 0, "an event flag and no time"),
        (dict(objective="aft"), lambda y: np.c_[y, y, y], "has 3 columns"),
        (dict(objective="aft"), lambda y: change(as_bounds(y), 7, np.inf), "first in row 7"),
        (dict(objective="aft"), lambda y: change(as_bounds(y), 7, [1, np.nan]), "first in row 7"),
        (dict(objective="cox"), lambda y: as_bounds(y, True), "Use objective='aft'"),
        ({}, lambda y: change(np.c_[y, y], 7, [1, np.inf]), "infinite, first in row 7"),
        (dict(objective="cox", eval_metric="rmse"), np.array, "These can: .'cox-nloglik', 'conc"),
        (dict(objective="cox", eval_metric="aft-nloglik"), np.array, "cannot score cox"),
        (dict(eval_metric="concordance"), np.array, "needs objective='cox' or 'aft'"),
        (dict(aft_loss_distribution="normal"), np.array, "belongs to objective='aft'"),
        (dict(objective="aft", aft_loss_distribution="weibull"), np.array, "must be one of"),
        (dict(objective="aft", aft_loss_distribution_scale=0), np.array, "scale must be"),
    ],
)
def test_what_makes_no_sense_is_refused(parameters, alter, message):
    X, y = make_times(40)
    with pytest.raises(ValueError, match=message):
        make_estimator(**parameters).fit(X, alter(y), eval_set=[(X, alter(y))])


@pytest.mark.parametrize(("first", "second"), [("cox", "aft"), ("survival:aft", "cox")])
def test_cox_and_aft_do_not_continue_each_other(first, second):
    X, y = make_times(40)
    earlier = make_estimator(objective=first).fit(X, y)
    with pytest.raises(ValueError, match=f"of {first}, which {second} cannot continue"):
        make_estimator(objective=second).fit(X, y, init_model=earlier)


def test_sets_that_cannot_be_scored_and_margins_that_are_no_logarithms_are_refused():
    (X, y), estimator = make_times(40), make_estimator(objective="cox")
    with pytest.raises(ValueError, match="all of validation_0 is censored"):
        estimator.fit(X, y, eval_set=[(X, -abs(y))])
    with pytest.raises(ValueError, match="outlasts another's event"):
        estimator.fit(X, y).score(X, np.ones(40))
    with pytest.raises(ValueError, match="base_margin of the training set spans"):
        estimator.fit(X, y, base_margin=1000 * X[:, 0])
    with pytest.raises(ValueError, match="base_margin of the training set is NaN or infinite"):
        make_estimator().fit(X, X[:, :2], base_margin=as_bounds(y))
