"""Our models predict in other libraries as they do here."""

import json
import os
import re
import stat

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from peer_models import UNSEEN, assert_close, catboost, numeric_problem, sparse_problem, xgboost
from tables import (
    TASKS,
    file_bytes,
    make_categories,
    make_estimator,
    make_table,
)
from tritonboost import load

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
    shape = json.loads((tmp_path / "m.json").read_bytes())["learner"]["learner_model_param"]
    # Versions before 3.1 ignore a list, and a number of over nine digits.
    assert re.fullmatch(r"-?\d\.\d{,8}e[-+]\d+", shape["base_score"])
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
    again = load(tmp_path / "m.json", format="catboost")
    assert again.n_rounds == max(len(model._ensemble.default_rounds), 1)
    assert_close(again.predict(UNSEEN), model.predict(UNSEEN))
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
    with pytest.raises(ValueError, match="as catboost: column 'c0' is categorical"):
        model.save(tmp_path / "m", format="catboost")
    X, y = make_categories()
    of_text = make_estimator(text_features=["c0"], max_ctr_complexity=1).fit(X, y).model_
    for format in "xgboost", "catboost", "onnx":
        with pytest.raises(ValueError, match=f"as {format}: .* 'c0'. Fit without text_features"):
            of_text.save(tmp_path / "m", format=format)
    with pytest.raises(ValueError, match="column 0 sends missing values left at some splits"):
        make_estimator().fit(*numeric_problem("regression")).model_.save(
            tmp_path / "m", format="catboost"
        )
    with pytest.raises(ValueError, match="format must be one of"):
        model.save(tmp_path / "m", format="lightgbm")
    assert not list(tmp_path.iterdir())


def test_catboosts_regressor_applies_the_link_of_an_export(tmp_path):
    model = export("poisson", dict(objective="poisson"), "catboost", tmp_path / "m.json")
    theirs = catboost.CatBoostRegressor().load_model(tmp_path / "m.json", format="json")
    assert_close(theirs.predict(UNSEEN), model.predict(UNSEEN))


def test_xgboost_explains_an_export_with_empty_nodes_and_accented_names(tmp_path):
    X, y = make_table(n_rows=40)
    frame = pd.DataFrame(X, columns=["größe", "b", "c", "d"])
    model = make_estimator(grow_policy="symmetric", max_depth=6).fit(frame, y).model_
    assert not model._ensemble.trees.cover.all()
    model.save(tmp_path / "m.json", format="xgboost")
    theirs = xgboost.Booster(model_file=tmp_path / "m.json")
    assert_close(theirs.predict(xgboost.DMatrix(frame), pred_contribs=True), model.shap_values(X))


@pytest.mark.parametrize(
    "parameters", [{}, dict(tree_method="exact"), dict(grow_policy="symmetric")]
)
def test_xgboost_scores_an_export_alike_on_sparse_and_on_missing_values(parameters, tmp_path):
    (X, y), watched = sparse_problem(), UNSEEN.copy()
    estimator = make_estimator(eval_metric="rmse", **parameters)
    model = estimator.fit(X, y, eval_set=[(watched, np.zeros(len(watched)))]).model_
    model.save(tmp_path / "m.json", format="xgboost")
    theirs = xgboost.Booster(model_file=tmp_path / "m.json")
    for each in X, X.toarray(), UNSEEN:
        assert_close(theirs.predict(xgboost.DMatrix(each)), model.predict(each))
    error = np.sqrt(np.mean(model.predict(UNSEEN) ** 2))
    assert estimator.evals_result_["validation_0"]["rmse"][-1] == pytest.approx(error, 1e-5)
    np.testing.assert_array_equal(watched, UNSEEN)


@pytest.mark.parametrize("cause", ["few zeros", "NaN"])
def test_a_sparse_fit_that_tells_nan_from_zero_is_not_exported_to_xgboost(cause, tmp_path):
    X, y = make_table(levels=16)
    if cause == "NaN":
        X, y = sparse_problem()
        X = X.toarray()
        X[::5, 0], y[::5] = np.nan, 50
    sparse = make_estimator().fit(csr_matrix(X), y)
    assert file_bytes(sparse) == file_bytes(make_estimator().fit(X, y))
    with pytest.raises(ValueError, match="sparse input, and column 0 tells NaN from zero"):
        sparse.model_.save(tmp_path / "m.json", format="xgboost")
    make_estimator().fit(X, y).model_.save(tmp_path / "m.json", format="xgboost")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_keeps_a_files_permissions(tmp_path):
    model = make_estimator(n_estimators=1).fit(*make_table()).model_
    path, link, plain = (tmp_path / name for name in ("m.json", "link.json", "plain"))
    model.save(path)
    plain.touch()
    assert path.stat().st_mode == plain.stat().st_mode
    link.symlink_to(path)
    for mode in 0o600, 0o666, 0o440:
        path.chmod(mode)
        os.utime(path, (0, 0))
        model.save(link, format="xgboost")
        assert stat.S_IMODE(path.stat().st_mode) == mode and path.stat().st_mtime > 0
