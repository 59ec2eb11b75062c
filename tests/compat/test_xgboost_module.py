"""`tritonboost.xgboost` beside XGBoost itself: objectives, files, inputs, and what is refused."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import tritonboost
import tritonboost.xgboost as xgb
from tables import make_table, make_weights
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.compat.xgboost import dmatrix

xgboost = pytest.importorskip("xgboost")
ROOT = Path(__file__).parents[2]
X, Y = make_table(n_rows=400, levels=8, missing=0.1)
BINARY, CLASSES, POSITIVE = (Y > 0) * 1, np.digitize(Y, [-0.5, 0.5]), np.exp(Y / 2)
WEIGHTS = make_weights(400)


def train(library, params, y=Y, table=X, n_rounds=3, weight=None, **options):
    data, log = library.DMatrix(table, y, weight=weight, enable_categorical=True), {}
    booster = library.train(
        {"max_depth": 2, "nthread": 1} | params, data, n_rounds, evals=[(data, "all")],
        evals_result=log, verbose_eval=False, **options,
    )  # fmt: skip
    return booster, data, log["all"]


def assert_agree(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"lambda": "2", "alpha": 0.5, "monotone_constraints": "(1,-1)"}, Y),
        ({"tree_method": "approx", "base_score": 1}, np.c_[Y, Y**2]),
        ({"tree_method": "exact"}, Y),
        ({"grow_policy": "lossguide", "max_leaves": 3, "num_parallel_tree": 2}, Y),
        ({"objective": "reg:logistic"}, POSITIVE / POSITIVE.max()),
        ({"objective": "binary:logistic"}, np.c_[BINARY, Y > 1]),
        ({"objective": "reg:pseudohubererror", "huber_slope": 2}, Y),
        ({"objective": "reg:gamma"}, POSITIVE),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 1.3}, POSITIVE),
        ({"objective": "multi:softmax", "num_class": 3, "num_parallel_tree": 2}, CLASSES),
        ({"objective": "multi:softprob", "num_class": 4}, CLASSES),  # one class has no rows
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_an_objective_trains_predicts_and_saves_as_in_xgboost(params, y):
    (ours, data, log), (theirs, their_data, their_log) = (
        train(each, params, y, weight=WEIGHTS) for each in (xgb, xgboost)
    )
    assert list(log) == list(their_log)
    np.testing.assert_allclose(list(log.values()), list(their_log.values()), atol=1e-4)
    assert_agree(data.get_label(), their_data.get_label())
    for output in {}, {"output_margin": True}, {"pred_leaf": True}, {"pred_contribs": True}:
        for options in output, output | {"strict_shape": True, "iteration_range": (0, 2)}:
            assert_agree(ours.predict(data, **options), theirs.predict(their_data, **options))

    for form in "json", "ubj":  # both sum in float32, so one model gives the same margins
        loaded = xgboost.Booster(model_file=ours.save_raw(form))
        assert_agree(loaded[1:].predict(their_data), ours[1:].predict(data))
        assert loaded.num_boosted_rounds() == 3
        loaded = xgb.Booster(model_file=theirs.save_raw(form))
        assert_agree(loaded[1:].predict(data), theirs[1:].predict(their_data))
    longer = xgb.train({"max_depth": 2}, data, 1, xgb_model=theirs.save_raw())
    expected = xgboost.train({"max_depth": 2}, their_data, 1, xgb_model=theirs.save_raw())
    assert_agree(longer.predict(data), expected.predict(their_data))


@pytest.mark.parametrize("objective", ["reg:quantileerror", "reg:absoluteerror", "rank:pairwise"])
def test_xgboost_reads_the_other_objectives_files(objective):
    levels = {"quantile_alpha": np.array([0.2, 0.8])} if "quantile" in objective else {}
    ours, data, log = train(xgb, {"objective": objective} | levels, CLASSES)
    assert list(log) == list(train(xgboost, {"objective": objective} | levels, CLASSES)[2])
    loaded = xgboost.Booster(model_file=ours.save_raw())
    assert json.loads(loaded.save_config())["learner"]["objective"]["name"] == objective
    np.testing.assert_array_equal(loaded.inplace_predict(X), ours.predict(data))


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"objective": "binary:logistic"}, BINARY),
        ({"objective": "count:poisson", "max_delta_step": 9}, POSITIVE),
        ({"num_class": 3, "disable_default_eval_metric": True}, CLASSES),
    ],
)
def test_a_function_keeps_the_objectives_link_and_metric(params, y):
    def pull(margins, data):
        targets = data.get_label() if margins.ndim == 1 else np.eye(3)[data.get_label().astype(int)]
        return margins - targets, np.ones_like(margins)

    def spread(margins, data):
        return [("low", margins.min()), ("high", margins.max())]

    (ours, data, log), (theirs, their_data, their_log) = (
        train(each, params, y, weight=WEIGHTS, obj=pull, custom_metric=spread)
        for each in (xgb, xgboost)
    )
    assert list(log) == list(their_log)
    np.testing.assert_allclose(list(log.values()), list(their_log.values()), atol=1e-4)
    assert_agree(xgb.Booster(model_file=ours.save_raw()).predict(data), theirs.predict(their_data))


def test_no_split_gains_less_than_xgboosts_least_gain():
    ours, theirs = (train(each, {"max_depth": 4}, Y / 2000)[0] for each in (xgb, xgboost))
    assert ours.get_score() == theirs.get_score() != train(xgb, {"max_depth": 4})[0].get_score()


def test_functions_see_the_labels_of_the_rows_that_have_a_weight():
    def squared(margins, data):
        return (margins - data.get_label()) * data.get_weight(), data.get_weight()

    def rmse(margins, data):
        return "own", np.average((margins - data.get_label()) ** 2, 0, data.get_weight()) ** 0.5

    weights = WEIGHTS * (np.arange(400) % 3 > 0)
    own, data, log = train(xgb, {}, weight=weights, obj=squared, custom_metric=rmse)
    assert_agree(
        own.predict(data), train(xgb, {"base_score": 0.5}, weight=weights)[0].predict(data)
    )
    np.testing.assert_allclose(log["own"], log["rmse"], rtol=1e-5)


@pytest.mark.parametrize("kind", ["text", "json"])
def test_a_loaded_model_dumps_as_in_xgboost(kind):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(shop=pd.Categorical(CLASSES + 3 * BINARY))
    theirs = train(xgboost, {}, table=frame)[0]
    dumps = [
        each.get_dump("", True, kind)
        for each in (xgb.Booster(None, None, theirs.save_raw()), theirs)
    ]
    found, expected = ([json.loads(n) if kind == "json" else n for n in each] for each in dumps)
    assert found == expected


@pytest.mark.parametrize("as_codes", [False, True])
def test_categories_reach_xgboost_and_come_back(as_codes):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 9, 400)
    labels = pd.Categorical.from_codes(codes, list("zyxwvutsr"))
    table = np.c_[X, codes] if as_codes else pd.DataFrame(X).assign(shop=labels)
    types = {"feature_types": list("qqqqc")} if as_codes else {}
    ours = xgb.XGBRegressor(n_estimators=4, max_depth=3, enable_categorical=True, **types)
    ours.fit(table, Y + 3 * (codes % 2))
    assert ours.feature_importances_.argmax() == 4
    raw = ours.get_booster().save_raw()
    theirs = xgboost.Booster(model_file=raw)
    assert_agree(theirs.inplace_predict(table), ours.predict(table))
    assert_agree(xgb.Booster(model_file=raw).inplace_predict(table), ours.predict(table))
    assert ours.get_booster().get_categories().empty() == as_codes
    if not as_codes:
        name, known = ours.get_booster().get_categories().to_arrow()[4]
        assert (name, known.to_pylist()) == ("shop", sorted(labels.categories))
        with pytest.raises(ValueError, match="trained on a frame with categories"):
            ours.predict(np.c_[X, codes])


def test_a_dmatrix_is_a_copy_and_is_binned_once(monkeypatch):
    made = []
    monkeypatch.setattr(
        dmatrix, "Dataset", lambda *a, **k: made.append(1) or tritonboost.Dataset(*a, **k)
    )
    table = X.astype(np.float32)
    data = xgb.DMatrix(table, Y)
    table[:] = 0
    first = xgb.train({"max_depth": 2}, data, 2, evals=[(data, "all")], verbose_eval=False)
    xgb.cv({"max_depth": 3}, data, 2)
    assert len(made) == 1
    ours = tritonboost.TritonBoostRegressor(n_estimators=2, learning_rate=0.3, max_depth=2)
    np.testing.assert_allclose(first.predict(data), ours.fit(X, Y).predict(X), atol=1e-6)
    data.set_label(-Y)
    assert_agree(xgb.train({"max_depth": 2}, data, 2).predict(data), -first.predict(data))


def test_a_slice_may_repeat_rows_and_outlives_changes_to_the_whole():
    data, rows = xgb.DMatrix(X, Y, weight=WEIGHTS), [5, 5, 2, *range(100)]
    part = pickle.loads(pickle.dumps(data.slice(rows)))
    data.set_label(-Y)
    expected = train(xgb, {}, Y[rows], X[rows], weight=WEIGHTS[rows])[0].predict(data)
    np.testing.assert_array_equal(xgb.train({"max_depth": 2}, part, 3).predict(data), expected)
    assert part.num_nonmissing() == np.isfinite(X[rows]).sum()


@pytest.mark.parametrize("verbose_eval", [False, 4])
def test_early_stopping_and_its_printing_are_xgboosts(verbose_eval, capsys):
    results = []
    for library in xgb, xgboost:
        sets = [(library.DMatrix(X[n::2], Y[n::2]), f"set{n}") for n in (0, 1)]
        booster = library.train(
            {"max_depth": 2, "eta": 1, "nthread": 1}, sets[0][0], 50, evals=sets,
            early_stopping_rounds=3, verbose_eval=verbose_eval,
        )  # fmt: skip
        printed = re.sub(r"(\.\d{3})\d+", r"\1", capsys.readouterr().out)
        results.append((booster.best_iteration, booster.num_boosted_rounds(), printed))
    assert results[0] == results[1] and results[0][1] < 50


def test_cv_trains_no_fold_far_past_the_stop():
    calls = []

    def squared(margins, data):
        calls.append(data.num_row())
        return margins - data.get_label(), np.ones_like(margins)

    table = xgb.cv({"eta": 1}, xgb.DMatrix(X, Y), 500, obj=squared, early_stopping_rounds=2)
    assert 3 * (len(table) + 2) <= len(calls) < 3 * (len(table) + 3)


def test_cv_gives_the_same_table_from_stacked_folds(monkeypatch):
    data, params = xgb.DMatrix(X, CLASSES), {"num_class": 3, "max_depth": 2, "eta": 2}
    alone = xgb.cv(params, data, 30, early_stopping_rounds=1)
    monkeypatch.setattr(NumPyBackend, "stacks_runs", True)
    pd.testing.assert_frame_equal(xgb.cv(params, data, 30, early_stopping_rounds=1), alone)
    assert len(alone) < 29


def test_cv_keeps_queries_whole_as_xgboost_does():
    margins, tables = np.random.default_rng(0).normal(size=400), []
    for library in xgb, xgboost:
        data = library.DMatrix(X, CLASSES, group=[10] * 40, base_margin=margins)
        params = {"objective": "rank:ndcg", "max_depth": 2, "nthread": 1}
        tables.append(library.cv(params, data, 2, metrics="ndcg@5", seed=3))
    pd.testing.assert_frame_equal(*tables, atol=1e-4)


def test_a_forest_averages_trees_that_fit_the_same_gradients():
    forest = xgb.XGBRFRegressor(n_estimators=6, max_depth=3).fit(X, Y)
    assert forest.get_booster().num_boosted_rounds() == 1 and forest.apply(X).shape == (400, 6)
    assert len(set(forest.get_booster().get_dump())) == 6
    unsampled = clone(forest).set_params(subsample=1, colsample_bynode=1).fit(X, Y)
    tree = xgb.XGBRegressor(n_estimators=1, max_depth=3, learning_rate=1, reg_lambda=1e-5)
    assert_agree(unsampled.predict(X), tree.fit(X, Y).predict(X))


def test_a_fit_from_predicted_margins_equals_one_that_went_on():
    first, second, whole = (xgb.XGBRegressor(n_estimators=n, max_depth=2) for n in (3, 3, 6))
    margins = first.fit(X, Y).predict(X, output_margin=True)
    found = second.fit(X, Y, base_margin=margins).predict(X, base_margin=margins)
    np.testing.assert_array_equal(found, whole.fit(X, Y).predict(X))


@pytest.mark.parametrize("name", ["XGBRegressor", "XGBClassifier", "XGBRanker", "XGBRFClassifier"])
def test_an_estimator_has_xgboosts_parameters(name):
    ours, theirs = (getattr(each, name)(eta=0.1, missing=0).get_params() for each in (xgb, xgboost))
    assert ours == theirs


class Halving(xgb.callback.TrainingCallback):
    def after_iteration(self, model, epoch, evals_log):
        model.set_param("eta", 0.5**epoch)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"booster": "gblinear"}, "does not offer booster='gblinear'"),
        ({"sampling_method": "gradient_based"}, "does not offer sampling_method"),
        ({"process_type": "update"}, "does not offer process_type"),
        ({"lambdarank_pair_method": "mean"}, "does not offer lambdarank_pair_method"),
        ({"objective": "binary:hinge"}, "does not offer the objective"),
        ({"objective": "reg:gamma", "tree_method": "approx"}, "does not offer tree_method"),
        ({"eval_metric": "pre@3"}, "does not offer the metric"),
        ({"callbacks": [Halving()]}, "does not offer changes of parameters"),
        ({"max_bin": 512}, "max_bin must be"),
        ({"eta": 0.1, "learning_rate": 0.2}, "learning_rate has two values"),
        ({"objective": "multi:softprob", "num_class": 2}, "labels must go from 0 to 1"),
        ({"objective": "reg:quantileerror"}, "needs quantile_alpha"),
    ],
)
def test_what_would_change_the_model_is_never_dropped(params, message):
    with pytest.raises(xgb.core.XGBoostError, match=message):
        xgb.XGBRegressor(n_estimators=2, **params).fit(X, CLASSES + 1)


def test_a_parameter_that_xgboost_does_not_read_either_is_named():
    with pytest.warns(UserWarning, match="Nothing reads these parameters: depth, huber_slope"):
        train(xgb, {"depth": 1, "huber_slope": 2})


def test_bad_uses_name_their_cause():
    frame = pd.DataFrame(X, columns=list("abcd"))
    booster, data, _ = train(xgb, {}, table=frame)
    with pytest.raises(ValueError, match="feature_names mismatch"):
        booster.inplace_predict(frame[list("bacd")])
    with pytest.raises(ValueError, match="does not offer approx_contribs"):
        booster.predict(data, approx_contribs=True)
    with pytest.raises(ValueError, match="iteration_range must lie from 0 to 3"):
        booster.predict(data, iteration_range=(0, 4))
    with pytest.raises(AttributeError, match="only after a fit with early stopping"):
        _ = booster.best_iteration
    with pytest.raises(AttributeError, match=r"does not offer xgboost\.RabitTracker"):
        _ = xgb.RabitTracker
    with pytest.raises(ValueError, match="enable_categorical"):
        xgb.DMatrix(frame.assign(shop=pd.Categorical(CLASSES)))
    with pytest.raises(ValueError, match="weight has 3 values, but there are 400 rows"):
        train(xgb, {}, weight=[1, 2, 3])
    with pytest.raises(ValueError, match="Invalid classes"):
        xgb.XGBClassifier().fit(X, CLASSES + 1)


def test_older_scripts_may_give_keywords_by_position():
    data, log = xgb.DMatrix(X, Y), {}
    with pytest.warns(FutureWarning, match="taken as evals"):
        xgb.train({"max_depth": 1}, data, 2, [(data, "all")], evals_result=log)
    assert len(log["all"]["rmse"]) == 2


def test_the_plots_show_the_features_by_name():
    axes = pytest.importorskip("matplotlib.figure").Figure((12, 6)).subplots(1, 2)
    booster = train(xgb, {}, table=pd.DataFrame(X, columns=["aa", "bb", "cc", "dd"]))[0]
    scores = booster.get_score()
    xgb.plot_importance(booster, ax=axes[0])
    bars = zip(axes[0].get_yticklabels(), axes[0].patches, strict=True)
    assert {name.get_text(): bar.get_width() for name, bar in bars} == scores
    root = json.loads(booster.get_dump(dump_format="json")[1])["split"]
    xgb.plot_tree(booster, tree_idx=1, ax=axes[1])
    assert any(root in each.get_text() for each in axes[1].texts)
    assert f'0 [label="{root}<' in xgb.to_graphviz(booster, tree_idx=1).source


def test_the_module_never_imports_xgboost():
    script = (
        "import sys; from tritonboost.xgboost.sklearn import XGBClassifier;"
        "from tritonboost.xgboost.callback import EarlyStopping;"
        "assert not {'xgboost', 'torch'} & set(sys.modules)"
    )
    paths = {"PYTHONPATH": f"{ROOT}:{ROOT / 'kernels'}"}
    subprocess.run([sys.executable, "-c", script], check=True, env=paths)
