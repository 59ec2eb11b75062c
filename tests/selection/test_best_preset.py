"""`preset="best"` gives one ordinary model, which keeps to all that the user has set."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.metrics import log_loss, root_mean_squared_error

import tritonboost as tb
from tables import (
    file_bytes,
    make_categories,
    make_estimator,
    make_qid,
    make_table,
    make_weights,
    needs_gpu,
    read_set,
)
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.validation import assign_folds
from tritonboost.features.derived import PredictorScore
from tritonboost.preset import blend, portfolio
from tritonboost.preset.weighing import weigh_members


def make_best(task="regression", **parameters):
    quick = dict(preset="best", n_estimators=6, learning_rate=0.5, max_depth=2)
    return make_estimator(task, **quick | parameters)


def make_ratios(n_rows=400):
    """y is a ratio, which steps follow badly."""
    X = np.random.default_rng(0).uniform(1, 3, (n_rows, 3)).astype(np.float32)
    return X, X[:, 0] / X[:, 1]


def pairs_in(estimator):
    derived = estimator.model_._ensemble.features.derived
    return {each.source.columns for each in derived if isinstance(each, PredictorScore)}


@pytest.fixture(scope="module")
def of_ratios():
    return make_best(n_estimators=20).fit(*make_ratios())


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_the_model_is_the_weighted_sum_of_members_that_were_scored_out_of_fold(task, monkeypatch):
    joined, join = [], blend.blend_ensembles
    monkeypatch.setattr(blend, "blend_ensembles", lambda own: joined.extend(own) or join(own))
    X, y = make_categories(task, 300, (60, 7, 2))  # some labels are missing from some folds
    X["time"], weights = 1.7e9 + np.arange(300) % 50, make_weights(300)
    y = y + 1e8 * (task == "regression")
    estimator = make_best(task, max_ctr_complexity=1).fit(X, y, weights)
    parts = [weight * tb.Model(each).predict(X, output="raw") for each, weight in joined]
    assert sum(weight for _, weight in joined) == pytest.approx(1)
    np.testing.assert_allclose(estimator.predict(X, output_margin=True), sum(parts), 1e-14, 1e-12)

    folds = assign_folds(read_set(X, y, classify=task != "regression").metadata, 5, 0)
    raw = np.array(
        [5 * sum(each[row] for each in parts[fold::5]) for row, fold in enumerate(folds)]
    )
    if task == "regression":
        expected = root_mean_squared_error(y, raw, sample_weight=weights)
    else:
        shares = np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)
        expected = log_loss(y, shares, sample_weight=weights)
    assert estimator.validation_score_ == pytest.approx(expected, rel=1e-5)
    assert estimator.validation_score_ <= min(each["score"] for each in estimator.members_) + 1e-6


def test_arithmetic_finds_a_ratio(of_ratios):
    scores = {
        flag: min(each["score"] for each in of_ratios.members_ if each["arithmetic"] == flag)
        for flag in (False, True)
    }
    assert (0, 1) in pairs_in(of_ratios) and scores[True] < scores[False]
    assert of_ratios.feature_importances_.shape == (3,) and of_ratios.feature_importances_[2] < 0.1


def test_it_saves_explains_draws_and_continues(of_ratios):
    X, y = make_ratios()
    special = np.float32([0, -0.0, np.nan, np.inf, -np.inf, 3e38, 1e-45])
    X[:49, :2] = np.stack(np.meshgrid(special, special), axis=2).reshape(-1, 2)
    model, expected = of_ratios.model_, of_ratios.predict(X)
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(tb.load(io.BytesIO(file_bytes(of_ratios))).predict(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(of_ratios)).predict(X), expected)
    assert model.shap_values(X).shape == (400, 4)
    np.testing.assert_allclose(model.shap_values(X).sum(axis=1), expected, atol=1e-5)
    assert "column 0 / column 1" in " ".join(map(str, model.tree_table()["condition"]))
    tb.plot.tree(model, model.n_rounds - 1, ax=Figure().subplots())
    with pytest.raises(ValueError, match="cannot compute the arithmetic"):
        model.save(io.BytesIO(), "xgboost")

    finer = X[49:].astype(np.float64)
    finer[:, 0] = 2 + np.arange(len(finer)) * 1e-12  # which would otherwise become ranks
    longer = make_estimator().fit(finer, y[49:], init_model=model).model_
    np.testing.assert_array_equal(longer.predict(X, rounds=(0, model.n_rounds)), expected)


def test_special_values_in_training():
    X, y = make_ratios()
    X[::7, 1], X[::11, 0], X[::13, 0], X[::17, 1] = 0, np.nan, np.inf, -np.inf
    assert np.isfinite(make_best().fit(X, y).predict(X)).all()


def test_constraints_hold_in_the_blend():
    X, y = make_ratios()
    rising = make_best(monotone_constraints=[0, 1, 0]).fit(X, y)
    moved = rising.predict(X + np.float32([0, 0.5, 0])) - rising.predict(X)
    assert moved.min() >= 0 and all(1 not in each for each in pairs_in(rising))
    apart = make_best(interaction_constraints=[[0, 2], [1]]).fit(X, y)
    other = np.c_[X[::-1, 0], X[:, 1], X[::-1, 2]]
    first, second = (apart.predict(each) - apart.predict(each * [1, 0, 1]) for each in (X, other))
    np.testing.assert_allclose(first, second, atol=1e-12)


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        dict(max_depth=20),
        dict(grow_policy="symmetric"),
        dict(tree_method="exact"),
        dict(colsample_bynode=0.5),
    ],
)
def test_the_users_parameters_hold_for_every_member(chosen):
    estimator = make_best(n_estimators=1, reg_lambda=7, **chosen).fit(*make_table(n_rows=40))
    for member in estimator.members_:
        assert (chosen | {"reg_lambda": 7}).items() <= member.items()


def test_a_ranker_and_a_class_of_one_row():
    X, y = make_table("ranking")
    ranker = make_best("ranking").fit(X, y, qid=(qid := make_qid(300, [10], shuffled=True)))
    assert 0.8 < ranker.validation_score_ < ranker.score(X, y, qid=qid)
    y = np.where(np.arange(300) == 5, "rare", np.where(y > 1, "a", "b"))
    assert make_best("multiclass").fit(pd.DataFrame(X), y).predict_proba(X).shape == (300, 3)


def test_noise_is_not_learned():
    X, y = make_table(n_rows=1000, n_features=3)
    y = np.random.default_rng(1).normal(size=1000)
    estimator = tb.TritonBoostRegressor(preset="best", device="cpu", early_stopping_rounds=10)
    assert estimator.fit(X, y).validation_score_ == pytest.approx(y.std(), rel=0.02)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_shared_launches_give_the_same_file(device, of_ratios, monkeypatch):
    monkeypatch.setattr(NumPyBackend, "stacks_runs", True)
    again = clone(of_ratios).set_params(device=device).fit(*make_ratios())
    assert file_bytes(again) == file_bytes(of_ratios)


def test_weights_are_those_of_the_best_mixture():
    margins = [np.array([1.0, 0]), np.array([0, 1.0]), np.array([9.0, 9])]
    weights = weigh_members(margins, lambda raw: np.abs(raw - [0.75, 0.25]).sum())
    assert weights.tolist() == [0.75, 0.25, 0]


def test_large_tables_get_fewer_fits():
    counts = [
        portfolio.choose_effort(n).n_tested * len(portfolio.list_members({}, n))
        for n in (10**4, 10**5, 10**7)
    ]
    assert counts == [30, 6, 2]


def test_what_it_cannot_serve_is_refused(of_ratios):
    X, y = make_ratios()
    for name, value in ("eval_set", (X, y)), ("init_model", of_ratios):
        with pytest.raises(ValueError, match=f"takes no {name}"):
            make_best().fit(X, y, **{name: value})
    with pytest.raises(ValueError, match="makes its own many fits"):
        tb.SearchCV(make_best()).fit(X, y)
    with pytest.raises(ValueError, match="preset must be one of"):
        make_best(preset="good").fit(X, y)
    with pytest.raises(ValueError, match="at least two rows"):
        make_best().fit(X[:1], y[:1])
    plain = pickle.loads(pickle.dumps(of_ratios)).set_params(preset="default").fit(X, y)
    assert not hasattr(plain, "validation_score_")
