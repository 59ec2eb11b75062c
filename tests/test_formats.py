"""Other libraries' models in ours and ours in theirs, and files that are damaged."""

import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from bench.twins import replacing_ops
from tables import (
    TASKS,
    make_categories,
    make_estimator,
    make_table,
    make_texts,
    make_vectors,
    targets_for,
)
from tritonboost import load

catboost, lightgbm, xgboost = map(pytest.importorskip, ["catboost", "lightgbm", "xgboost"])
QUIET = dict(verbose=0, allow_writing_files=False, thread_count=1)
UNSEEN, _ = make_table(n_rows=400, missing=0.2, levels=16, seed=1)
UNSEEN[::7, 1] = np.nan


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def reloaded(path, format):
    """Imported, and then through our own file."""
    load(path, format=format).save(path.with_name("ours.json"))
    return load(path.with_name("ours.json"))


def numeric_problem(kind):
    X, y = make_table(kind if kind in TASKS else "regression", missing=0.2, levels=8)
    return X, np.c_[y, -y + X[:, 1]] if kind == "several" else targets_for(kind, y)


def categorical_problem(task, seed=0):
    X, y = make_categories(task, 1500, (9, 40, 2), seed)
    X.loc[::9, "c0"] = None
    X["c1"] = X.c1.str[6:].astype(int) * 7
    return X.astype(dict.fromkeys(["c0", "c1", "c2"], "category")), y


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("regression", dict(tree_method="exact", gamma=3)),
        ("regression", dict(num_parallel_tree=3, subsample=0.7, early_stopping_rounds=1, eta=1.5)),
        ("regression", dict(objective="reg:quantileerror", quantile_alpha=[0.2, 0.7])),
        ("several", {}),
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


def save_catboost_with_statistics(task, path, iterations=40, **parameters):
    X, y = categorical_problem(task)
    X, y = X.astype({"c0": object}).fillna({"c0": "none"}), np.array(["b", "a", "c"])[y]
    pool = catboost.Pool(X, y, cat_features=[1, 2, 3])
    theirs = catboost.CatBoostClassifier(
        iterations, max_ctr_complexity=3, **QUIET | parameters
    ).fit(pool)
    theirs.save_model(path, format="json", pool=pool)
    return theirs, X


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
    with pytest.raises(ValueError, match="save it with pool="):
        load(tmp_path / "m.json", format="catboost")


@pytest.mark.parametrize(
    ("parameters", "name", "message"),
    [
        (dict(booster="dart"), "m.json", "booster 'dart'"),
        (dict(multi_strategy="multi_output_tree"), "m.json", "several outputs"),
        (dict(objective="binary:hinge"), "m.json", "objective 'binary:hinge'"),
        ({}, "m.ubj", "UBJSON"),
    ],
)
def test_what_cannot_be_imported_is_refused(parameters, name, message, tmp_path):
    X, y = numeric_problem("several")
    xgboost.XGBRegressor(n_estimators=1, **parameters).fit(X, y > 0).save_model(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / name, format="xgboost")


EXPORTED = [
    ("regression", dict(tree_method="exact", early_stopping_rounds=1, learning_rate=1.5)),
    ("regression", dict(n_estimators=0)),
    ("regression", dict(gamma=40)),
    ("several", dict(grow_policy="symmetric")),
    ("poisson", dict(objective="poisson")),
    ("gamma", dict(objective="gamma")),
    ("binary", dict(grow_policy="symmetric", base_score=1 - 1e-6)),
    ("multiclass", {}),
]


def export(kind, parameters, format, path):
    X, y = numeric_problem(kind)
    X = np.nan_to_num(X) if format == "catboost" else X
    estimator = make_estimator(kind if kind in TASKS else "regression", **parameters)
    estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])]).model_.save(path, format=format)
    return estimator.model_


@pytest.mark.parametrize(("kind", "parameters"), EXPORTED)
def test_exporting_to_xgboost(kind, parameters, tmp_path):
    model = export(kind, parameters, "xgboost", tmp_path / "m.json")
    theirs = xgboost.Booster(model_file=tmp_path / "m.json")
    assert_close(theirs.inplace_predict(UNSEEN), model.predict(UNSEEN))
    assert_close(
        theirs.predict(xgboost.DMatrix(UNSEEN), output_margin=True),
        model.predict(UNSEEN, output="raw"),
    )


@pytest.mark.parametrize(("kind", "parameters"), EXPORTED)
def test_exporting_to_catboost(kind, parameters, tmp_path):
    model = export(kind, parameters, "catboost", tmp_path / "m.json")
    theirs = catboost.CatBoost().load_model(tmp_path / "m.json", format="json")
    assert_close(theirs.predict(UNSEEN, "RawFormulaVal"), model.predict(UNSEEN, output="raw"))
    if model.classes is not None:
        np.testing.assert_array_equal(
            theirs.predict(UNSEEN, "Class").ravel(), model.predict(UNSEEN, output="class")
        )


@pytest.mark.parametrize(("kind", "parameters"), EXPORTED)
def test_exporting_to_onnx(kind, parameters, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model = export(kind, parameters, "onnx", tmp_path / "m.onnx")
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    for output, found in zip(session.get_outputs(), session.run(None, {"X": UNSEEN}), strict=True):
        assert_close(found.squeeze(), model.predict(UNSEEN, output=output.name))


def test_what_cannot_be_exported_is_refused_and_leaves_no_file(tmp_path):
    model = make_estimator(max_ctr_complexity=1).fit(*make_categories()).model_
    for format in "xgboost", "catboost", "onnx":
        with pytest.raises(ValueError, match=f"as {format}: .* column 'c0'"):
            model.save(tmp_path / "m", format=format)
    with pytest.raises(ValueError, match="column 0 sends missing values left at some splits"):
        make_estimator().fit(*numeric_problem("regression")).model_.save(
            tmp_path / "m", format="catboost"
        )
    with pytest.raises(ValueError, match="format must be one of"):
        model.save(tmp_path / "m", format="lightgbm")
    assert not list(tmp_path.iterdir())


def save_small_model(format, path):
    X, y = categorical_problem("multiclass")
    if format == "xgboost":
        xgboost.XGBClassifier(n_estimators=1, max_depth=2, enable_categorical=True).fit(
            X, y
        ).save_model(path)
    elif format == "lightgbm":
        lightgbm.LGBMClassifier(n_estimators=1, num_leaves=4, verbose=-1).fit(
            X, y
        ).booster_.save_model(path)
    elif format == "catboost":
        _, X = save_catboost_with_statistics("multiclass", path, iterations=2, depth=3)
        document = json.loads(path.read_bytes())
        document["model_info"] = {"params": {"loss_function": {"type": "MultiClass"}}}
        path.write_text(json.dumps(document))
    else:
        X, y = X[:200].assign(text=make_texts(y[:200]), vector=make_vectors(y[:200])), y[:200]
        parameters = dict(
            text_features=["text"], embedding_features=["vector"], grow_policy="symmetric"
        )
        make_estimator("multiclass", n_estimators=3, **parameters).fit(X, y).model_.save(path)
    return X[:5]


ODD_VALUES = [
    -1,
    0,
    1,
    2,
    7,
    2**31 - 1,
    2**31,
    10**30,
    -(10**9),
    0.5,
    1e300,
    float("nan"),
    "",
    "9" * 12,
    None,
    True,
    [],
    {},
    [[0]],
]


def mutate_document(part, rng):
    """Replace or drop one value. Each level is as likely as any other, however long its lists."""
    key = rng.choice(list(part)).item() if isinstance(part, dict) else rng.integers(len(part))
    if isinstance(part[key], dict | list) and part[key] and rng.random() < 0.93:
        mutate_document(part[key], rng)
    elif rng.random() < 0.1:
        del part[key]
    else:
        part[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]


@pytest.mark.parametrize("format", ["tritonboost", "xgboost", "catboost", "lightgbm"])
def test_a_mutated_file_is_refused_or_safe_to_use(format, tmp_path):
    X, rng = save_small_model(format, path := tmp_path / "m.json"), np.random.default_rng(0)
    text, n_refused = path.read_text(), 0
    numbers = list(re.finditer(r"-?[\d.]+", text.partition("end of trees")[0]))
    for _ in range(400):
        if format == "lightgbm":
            start, stop = numbers[rng.integers(len(numbers))].span()
            path.write_text(
                text[:start] + str(ODD_VALUES[rng.integers(len(ODD_VALUES))]) + text[stop:]
            )
        else:
            mutate_document(document := json.loads(text), rng)
            path.write_text(json.dumps(document))
        try:
            model = load(path, format=format)
        except ValueError as error:
            n_refused += str(error).startswith("Cannot read the model file")
            continue
        # NumPy's evaluator checks every index that the compiled ones trust.
        with replacing_ops(), np.errstate(all="ignore"), suppress(TypeError, ValueError):
            raw = model.predict(X, output="raw")
            assert np.isfinite(raw).all() and model.shap_values(X).shape[0] == 5
    assert 100 < n_refused < 400


@pytest.mark.parametrize(
    ("format", "pattern", "replacement", "message"),
    [
        ("xgboost", r'"left_children":\[1,3', '"left_children":[1,0', "reached twice"),
        ("xgboost", r'"num_class":"3"', '"num_class":"2000000000"', "number of outputs"),
        ("xgboost", r'"num_feature":"4"', '"num_feature":"2000000000"', "n_features"),
        ("xgboost", r'"categories":\[\d+', '"categories":[2000000000', "code is out of range"),
        ("lightgbm", r"left_child=-?\d+", "left_child=0", "reached twice"),
        ("lightgbm", r"is_linear=0", "is_linear=1", "linear trees"),
        ("lightgbm", r"end of trees", "", "cut short"),
        ("catboost", r'"split_index": \d+', '"split_index": 99999', "split_index is out of range"),
        ("catboost", r'"splits": \[', '"splits": [' + '{"split_index": 0},' * 60, "wrong length"),
    ],
)
def test_a_hostile_file_gets_a_clear_error(format, pattern, replacement, message, tmp_path):
    save_small_model(format, path := tmp_path / "m.json")
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    with pytest.raises(ValueError, match=message):
        load(path, format=format)


def test_catboosts_regressor_applies_the_link_of_an_export(tmp_path):
    model = export("poisson", dict(objective="poisson"), "catboost", tmp_path / "m.json")
    theirs = catboost.CatBoostRegressor().load_model(tmp_path / "m.json", format="json")
    assert_close(theirs.predict(UNSEEN), model.predict(UNSEEN))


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


def test_xgboost_explains_an_export_with_empty_nodes_and_accented_names(tmp_path):
    X, y = make_table(n_rows=40)
    frame = pd.DataFrame(X, columns=["größe", "b", "c", "d"])
    model = make_estimator(grow_policy="symmetric", max_depth=6).fit(frame, y).model_
    assert not model._ensemble.trees.cover.all()
    model.save(tmp_path / "m.json", format="xgboost")
    theirs = xgboost.Booster(model_file=tmp_path / "m.json")
    assert_close(theirs.predict(xgboost.DMatrix(frame), pred_contribs=True), model.shap_values(X))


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
