"""Models with categories predict in XGBoost and onnxruntime as they do here."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from peer_models import (
    assert_close,
    categorical_problem,
    lightgbm,
    save_catboost_with_statistics,
    xgboost,
)
from tables import make_estimator
from tritonboost import load
from tritonboost.model.formats import set_splits
from tritonboost_kernels.categorical.records import AT_LEAST

runtime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:.*labels that training never saw")
LABELLED = ["c0", "c1", "c2"]
FITS = {
    "statistics": ("regression", dict(max_ctr_complexity=1, grow_policy="lossguide")),
    "flags": ("binary", dict(one_hot_max_size=255)),
    "classes": ("multiclass", dict(max_ctr_complexity=2)),
    "combinations": ("regression", dict(grow_policy="symmetric", max_depth=5, n_estimators=12)),
}


@pytest.fixture(scope="module", params=FITS)
def fitted(request):
    task, parameters = FITS[request.param]
    X, y = categorical_problem(task)
    if request.param == "combinations":
        y = y + 3 * (X.number > 0) * np.sin(X.c1.astype(int))
    model = make_estimator(task, **parameters).fit(X, y).model_
    keys = [each.source.key for each in model._ensemble.features.derived if hasattr(each, "source")]
    assert any(len(key) > 1 for key in keys) == (request.param in ("classes", "combinations"))
    if request.param == "combinations":
        assert any(part.kind == AT_LEAST for key in keys for part in key)
    return model


def new_rows(unseen):
    """Training had missing labels only in c0."""
    X, _ = categorical_problem("regression", seed=1)
    X = X.astype(dict.fromkeys(LABELLED, object))
    X.loc[::7, "c1"], X.loc[::11, "c2"] = None, None
    if unseen:
        X.loc[::5, "c0"], X.loc[::6, "c1"], X.loc[::8, "c2"] = "new", 10**6, "new"
    return X


def in_xgboost(model, folder):
    model.save(folder / "m.json", format="xgboost")
    return xgboost.Booster(model_file=folder / "m.json")


def in_onnx(model, X, folder):
    model.save(folder / "m.onnx", format="onnx")
    session = runtime.InferenceSession(folder / "m.onnx")
    names = X.columns[
        json.loads(session.get_modelmeta().custom_metadata_map["categorical_columns"])
    ]
    given = {"X": X.drop(columns=names).to_numpy("f"), "categories": X[names].to_numpy(object)}
    return session.run(["raw"], {each.name: given[each.name] for each in session.get_inputs()})[0]


def test_xgboost_recodes_a_frame_with_missing_labels(fitted, tmp_path):
    X = new_rows(unseen=False)
    for name in LABELLED:  # in another order than training's
        X[name] = pd.Categorical(X[name], sorted(X[name].dropna().unique(), reverse=True))
    theirs = in_xgboost(fitted, tmp_path)
    assert_close(theirs.inplace_predict(X), fitted.predict(X))
    assert_close(theirs.predict(xgboost.DMatrix(X, enable_categorical=True)), fitted.predict(X))


def test_an_unseen_label_gets_the_prior_in_xgboost(fitted, tmp_path):
    X, theirs = new_rows(unseen=True), in_xgboost(fitted, tmp_path)
    codes = X.assign(c1=X.c1.replace(10**6, -1))
    codes.loc[::12, "c1"] = 1  # among the listed numbers, but not in training
    for name in "c0", "c2":
        codes[name] = X[name].replace("new", "label -1").str[6:]
    assert_close(theirs.inplace_predict(codes.to_numpy(float)), fitted.predict(X))
    assert_close(load(tmp_path / "m.json", format="xgboost").predict(X), fitted.predict(X))


def test_onnx_takes_missing_and_unseen_labels(fitted, tmp_path):
    X = new_rows(unseen=True)
    for given in X, X.astype({"c0": "string", "c1": float}):
        assert_close(in_onnx(fitted, given, tmp_path).squeeze(), fitted.predict(X, output="raw"))


def test_xgboost_explains_splits_on_sets_as_we_do(tmp_path):
    X, y = categorical_problem("regression")
    model = make_estimator(max_ctr_complexity=1).fit(X, y).model_
    matrix = xgboost.DMatrix(X, enable_categorical=True)
    shares = in_xgboost(model, tmp_path).predict(matrix, pred_contribs=True)
    assert_close(shares, model.shap_values(X))


@pytest.mark.parametrize("n_estimators", [0, 2])
def test_a_column_that_no_tree_reads_and_a_split_on_missing_alone(n_estimators, tmp_path):
    X = pd.DataFrame({"idle": ["a"] * 60, "read": ["x", "", None] * 20}, dtype="category")
    model = make_estimator(n_estimators=n_estimators).fit(X, X.read.isna() + 1.0).model_
    assert_close(in_xgboost(model, tmp_path).inplace_predict(X), model.predict(X))
    assert_close(in_onnx(model, X, tmp_path)[:, 0], model.predict(X))
    if n_estimators:
        model.save(tmp_path / "ours.json")
        theirs = in_xgboost(load(tmp_path / "ours.json"), tmp_path)
        assert_close(theirs.inplace_predict(X.assign(idle=0)), model.predict(X))


def test_labels_that_are_not_ascii(tmp_path):
    polars = pytest.importorskip("polars")
    labels = ["größe", "zoo", "满意", "a", "ä"]
    X = polars.DataFrame({"c": polars.Series(labels * 20, dtype=polars.Enum(labels))})
    model = make_estimator().fit(X, np.arange(100) % 5).model_
    assert_close(in_xgboost(model, tmp_path).inplace_predict(X), model.predict(X))
    assert_close(load(tmp_path / "m.json", format="xgboost").predict(X), model.predict(X))
    assert_close(in_onnx(model, X.to_pandas(), tmp_path)[:, 0], model.predict(X))


def test_an_array_of_labels_means_the_same_to_xgboost_or_is_refused(tmp_path):
    X = np.random.default_rng(0).choice([0.0, 3, 4, 9], (200, 1))
    y, estimator = np.cos(X[:, 0]), make_estimator(cat_features=[0])
    model = estimator.fit(X, y).model_
    assert_close(in_xgboost(model, tmp_path).inplace_predict(X), model.predict(X))
    with pytest.raises(ValueError, match="labels of column 0 are not whole numbers from 0"):
        in_xgboost(estimator.fit(X - 1, y).model_, tmp_path)
    with pytest.raises(ValueError, match="column 0 tells NaN from zero"):
        in_xgboost(estimator.fit(csr_matrix(X), y).model_, tmp_path)


def test_what_would_be_too_large_for_xgboost_is_refused(monkeypatch, tmp_path):
    model = make_estimator(max_ctr_complexity=2).fit(*categorical_problem("multiclass")).model_
    for limit, advice in [
        ("MOST_GRID_CELLS", r"combination of \[.*'c0'.*\] .* max_ctr_complexity=1"),
        ("MOST_NODES_OF_TREE", "max_ctr_complexity=1"),
        ("MOST_ADDED_NODES", "max_ctr_complexity=1"),
        ("MOST_LISTED_LABELS", "Lower n_estimators"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(ValueError, match=advice):
            patch.setattr(set_splits, limit, 5)
            model.save(tmp_path / "m.json", format="xgboost")


def test_imported_models_go_on_with_their_categories(tmp_path):
    (X, y), later = categorical_problem("regression"), new_rows(unseen=True)
    X["c0"] = X.c0.cat.reorder_categories(X.c0.cat.categories[::-1])
    first = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y, enable_categorical=True), 3)
    first.save_model(tmp_path / "xgboost.json")
    second = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 3)
    second.save_model(tmp_path / "lightgbm.json")
    codes = X.assign(**{name: X[name].cat.codes.replace(-1, np.nan) for name in LABELLED})
    for format in "xgboost", "lightgbm":
        model = load(tmp_path / f"{format}.json", format=format)
        for given in X, codes.to_numpy():
            assert_close(in_xgboost(model, tmp_path).inplace_predict(given), model.predict(X))
        assert_close(in_onnx(model, later, tmp_path)[:, 0], model.predict(later))

    save_catboost_with_statistics("binary", tmp_path / "catboost.json", iterations=2)
    with pytest.raises(ValueError, match="only hashes of the labels"):
        in_xgboost(load(tmp_path / "catboost.json", format="catboost"), tmp_path)


def test_release_ones_statistics_are_exported(tmp_path):
    model = load(Path(__file__).parents[1] / "saved" / "format_1_binary_combinations.json")
    rng, codes = np.random.default_rng(0), model._ensemble.features.codes
    X = pd.DataFrame(rng.normal(size=(300, model.n_features)), columns=model.feature_names)
    for column, own in codes.items():
        X[X.columns[column]] = rng.choice(np.array([*own, "new"], object), 300)
    in_xgboost(model, tmp_path)
    assert_close(load(tmp_path / "m.json", format="xgboost").predict(X), model.predict(X))
    assert_close(in_onnx(model, X, tmp_path)[:, 0], model.predict(X, output="raw"))
