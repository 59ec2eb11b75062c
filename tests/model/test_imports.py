"""Other libraries' models predict here as they do there."""

import json

import numpy as np
import pandas as pd
import pytest

from peer_models import (
    QUIET,
    UNSEEN,
    assert_close,
    catboost,
    categorical_problem,
    lightgbm,
    numeric_problem,
    reloaded,
    save_catboost_with_statistics,
    xgboost,
)
from tables import (
    make_estimator,
    make_table,
)
from tritonboost import load


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("regression", dict(tree_method="exact", gamma=3)),
        ("regression", dict(num_parallel_tree=3, subsample=0.7, early_stopping_rounds=1, eta=1.5)),
        ("regression", dict(objective="reg:quantileerror", quantile_alpha=[0.2, 0.7])),
        ("several", {}),
        ("several", dict(booster="dart", rate_drop=0.5)),
        ("binary", dict(objective="binary:logistic")),
        ("binary", dict(objective="binary:logitraw")),
        ("multiclass", dict(objective="multi:softprob", num_class=3, num_parallel_tree=2)),
        ("poisson", dict(objective="count:poisson")),
        ("gamma", dict(objective="survival:cox")),
    ],
)
def test_importing_xgboost(kind, parameters, tmp_path):
    X, y = numeric_problem(kind)
    theirs = xgboost.XGBRegressor(n_estimators=8, n_jobs=1, **parameters)
    theirs.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False).save_model(
        tmp_path / "m.json"
    )
    model = reloaded(tmp_path / "m.json", "xgboost")
    assert_close(model.predict(UNSEEN), theirs.predict(UNSEEN))
    rounds = (0, getattr(theirs, "best_iteration", 7) + 1)
    contributions = theirs.get_booster().predict(
        xgboost.DMatrix(UNSEEN), pred_contribs=True, iteration_range=rounds
    )
    assert_close(model.shap_values(UNSEEN), contributions)


@pytest.mark.parametrize("as_codes", [False, True])
def test_importing_xgboosts_categories(as_codes, tmp_path):
    (X, y), (test, _) = categorical_problem("binary"), categorical_problem("binary", 1)
    types = None
    if as_codes:
        X, test = (
            np.c_[each.number, each.c0.cat.codes.replace(-1, np.nan), each.c1] for each in (X, test)
        )
        test[::5, 2], types = 1000, ["q", "c", "c"]
    theirs = xgboost.XGBClassifier(
        n_estimators=8, n_jobs=1, enable_categorical=True, feature_types=types
    ).fit(X, y)
    theirs.save_model(tmp_path / "m.json")
    model = reloaded(tmp_path / "m.json", "xgboost")
    assert_close(model.predict(test, output="probability"), theirs.predict_proba(test))
    matrix = xgboost.DMatrix(test, enable_categorical=True, feature_types=types)
    assert_close(model.shap_values(test), theirs.get_booster().predict(matrix, pred_contribs=True))

    longer = (
        make_estimator("binary", n_estimators=2, max_ctr_complexity=1)
        .fit(X, y, init_model=model, eval_set=[(test, y)])
        .model_
    )
    np.testing.assert_array_equal(longer.predict(test, rounds=(0, 8)), model.predict(test))


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("regression", dict(zero_as_missing=True)),
        ("regression", dict(use_missing=False)),
        ("regression", dict(reg_sqrt=True)),
        ("regression", dict(boosting="rf", bagging_freq=1, bagging_fraction=0.7)),
        ("regression", dict(min_gain_to_split=1e9)),
        ("binary", dict(objective="binary", sigmoid=2.5)),
        ("multiclass", dict(objective="multiclass", num_class=3)),
        ("multiclass", dict(objective="multiclassova", num_class=3)),
        ("poisson", dict(objective="tweedie")),
    ],
)
def test_importing_lightgbm(kind, parameters, tmp_path):
    settings = dict(verbose=-1, num_threads=1, min_data_in_leaf=3) | parameters
    theirs = lightgbm.train(settings, lightgbm.Dataset(*numeric_problem(kind)), 6)
    theirs.save_model(tmp_path / "m.txt")
    assert_close(reloaded(tmp_path / "m.txt", "lightgbm").predict(UNSEEN), theirs.predict(UNSEEN))


def test_importing_lightgbms_categories(tmp_path):
    (X, y), (test, _) = categorical_problem("regression"), categorical_problem("regression", 1)
    X, test = (each.assign(same=pd.Categorical(["one"] * len(y))) for each in (X, test))
    test["c0"] = test.c0.cat.rename_categories({"label 3": "unseen"})
    theirs = lightgbm.LGBMRegressor(n_estimators=8, min_data_per_group=5, verbose=-1, n_jobs=1).fit(
        X, y
    )
    theirs.booster_.save_model(tmp_path / "m.txt")
    model = reloaded(tmp_path / "m.txt", "lightgbm")
    assert_close(model.predict(test), theirs.predict(test))
    assert_close(model.shap_values(test), theirs.predict(test, pred_contrib=True))


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("regression", dict(nan_mode="Max")),
        ("regression", dict(grow_policy="Lossguide")),
        ("several", dict(loss_function="MultiRMSE")),
        ("multiclass", dict(loss_function="MultiClass", grow_policy="Depthwise")),
        ("binary", dict(loss_function="Logloss")),
    ],
)
def test_importing_catboost(kind, parameters, tmp_path):
    theirs = catboost.CatBoost(dict(iterations=6, depth=4) | QUIET | parameters).fit(
        *numeric_problem(kind)
    )
    theirs.set_scale_and_bias(1.5, theirs.get_scale_and_bias()[1])
    theirs.save_model(tmp_path / "m.json", format="json")
    assert_close(
        reloaded(tmp_path / "m.json", "catboost").predict(UNSEEN, output="raw"),
        theirs.predict(UNSEEN),
    )


@pytest.mark.parametrize("columns", [["number"], ["flag"], ["number", "flag", "constant"]])
def test_catboost_leaves_out_or_nulls_the_lists_that_it_does_not_need(columns, tmp_path):
    X, y = make_table()
    frame = pd.DataFrame({"number": X[:, 0], "flag": (X[:, 1] > 0).astype(str), "constant": "a"})
    pool = catboost.Pool(frame[columns], y, [each for each in columns if each != "number"])
    theirs = catboost.CatBoostRegressor(4, **QUIET).fit(pool)
    theirs.save_model(tmp_path / "m.json", format="json", pool=pool)
    model = reloaded(tmp_path / "m.json", "catboost")
    assert_close(model.predict(frame[columns]), theirs.predict(pool))


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_importing_catboosts_statistics(task, tmp_path):
    theirs, _ = save_catboost_with_statistics(task, tmp_path / "m.json", model_size_reg=0)
    ctrs = json.loads((tmp_path / "m.json").read_bytes())["features_info"]["ctrs"]
    assert len({each["combination_element"] for ctr in ctrs for each in ctr["elements"]}) == 3
    test = categorical_problem(task, 1)[0].astype({"c0": object}).fillna({"c0": "unseen"})
    model = reloaded(tmp_path / "m.json", "catboost")
    assert_close(model.predict(test, output="probability"), theirs.predict_proba(test))
    np.testing.assert_array_equal(model.predict(test, output="class"), theirs.predict(test).ravel())
    theirs.save_model(tmp_path / "m.json", format="json")
    unnamed = load(tmp_path / "m.json", format="catboost")
    np.testing.assert_array_equal(unnamed.predict(test), model.predict(test))


@pytest.mark.parametrize(
    ("parameters", "name", "message"),
    [
        (dict(booster="gblinear"), "m.ubj", "booster 'gblinear'"),
        (dict(objective="binary:hinge"), "m.json", "objective 'binary:hinge'"),
    ],
)
def test_what_cannot_be_imported_is_refused(parameters, name, message, tmp_path):
    X, y = numeric_problem("several")
    xgboost.XGBRegressor(n_estimators=1, **parameters).fit(X, y > 0).save_model(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / name, format="xgboost")


@pytest.mark.parametrize(
    ("labels", "parameters"),
    [
        ([1, 2, 3], dict(classes_count=5)),
        (["b", "d", "c"], dict(class_names=["a", "b", "c", "d"])),
        ([0, 2.5, 5], {}),
        ([0, 1, 1], dict(loss_function="Focal:focal_alpha=0.5;focal_gamma=2")),
    ],
)
def test_catboosts_labels_are_kept(labels, parameters, tmp_path):
    X, y = numeric_problem("multiclass")
    options = dict(iterations=5, loss_function="MultiClass") | QUIET | parameters
    theirs = catboost.CatBoost(options).fit(X, np.array(labels)[y])
    theirs.save_model(tmp_path / "m.json", format="json")
    found = reloaded(tmp_path / "m.json", "catboost").predict(X, output="class")
    np.testing.assert_array_equal(found, theirs.predict(X, "Class").ravel())


def test_lightgbm_takes_the_frame_whose_spaces_it_replaced(tmp_path):
    X, y = make_table()
    frame = pd.DataFrame(X, columns=["my col", "b", "c", "d"])
    theirs = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1, n_jobs=1).fit(frame, y)
    theirs.booster_.save_model(tmp_path / "m.txt")
    model = load(tmp_path / "m.txt", format="lightgbm")
    assert_close(model.predict(frame.iloc[:, ::-1]), theirs.predict(frame))
    with pytest.raises(ValueError, match="needs format='lightgbm'"):
        load(tmp_path / "m.txt")
    with pytest.raises(ValueError, match="needs format='onnx'"):
        model.save(tmp_path / "m.onnx")
