"""A model with vector leaves: its predictions and explanations, and its files in all formats."""

import io
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

import tritonboost
from tables import make_categories, make_estimator, make_table
from tritonboost import Model

VECTOR = {"multi_strategy": "multi_output_tree", "n_estimators": 4, "max_depth": 3}


def make_task(name):
    X, y = make_table("multiclass" if name == "classes" else "regression", 300, 5, missing=0.1)
    Y = np.c_[y, y * np.nan_to_num(X[:, 1]), np.nan_to_num(X[:, 3]) + 5]
    return X, {"classes": y, "targets": Y, "labels": (np.median(Y, axis=0) < Y).astype(int)}[name]


@pytest.fixture(scope="module", params=["classes", "targets", "labels"])
def fitted(request):
    X, y = make_task(request.param)
    task = "regression" if request.param == "targets" else "multiclass"
    return make_estimator(task, sketch_size=2, **VECTOR).fit(X, y).model_, X


def write(model, format="tritonboost"):
    model.save(file := io.BytesIO(), format)
    return file.getvalue()


def read(content, format="tritonboost"):
    return tritonboost.load(io.BytesIO(content), format)


def test_it_predicts_and_explains_as_a_copy_of_each_tree_for_each_output_would(fitted):
    model, X = fitted
    copies = Model(replace(model._ensemble, trees=model._ensemble.trees.with_scalar_leaves()))
    assert model.n_rounds == copies.n_rounds == 4
    for options in {}, {"rounds": (1, 3)}, {"base_margin": X[:, [2, 2, 2]] > 0}:
        np.testing.assert_array_equal(model.predict(X, **options), copies.predict(X, **options))
    np.testing.assert_array_equal(*(list(each.staged_predict(X)) for each in (model, copies)))
    leaves = copies.predict(X, output="leaf")
    np.testing.assert_array_equal(model.predict(X, output="leaf"), leaves[:, ::3])
    for method in Model.shap_values, Model.shap_interaction_values:
        found, expected = (method(each, X[:20], rounds=(1, 4)) for each in (model, copies))
        np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_allclose(model.shap_values(X).sum(axis=2), model.predict(X, output="raw"))
    np.testing.assert_allclose(
        *(each.feature_importances("total_gain") for each in (model, copies))
    )


def test_the_table_has_a_column_for_each_output(fitted):
    model, X = fitted
    table, leaves = model.tree_table(rounds=(2, 3)), model.predict(X, output="leaf")[:, 2]
    values = np.column_stack([table[f"value_{output}"] for output in range(3)])
    assert set(table["tree"]) == {2}
    np.testing.assert_array_equal(values[leaves], model.predict(X, output="raw", rounds=(2, 3)))


def test_files_and_pickles_keep_every_bit(fitted):
    model, X = fitted
    for again in read(write(model)), pickle.loads(pickle.dumps(model)):
        assert write(again) == write(model)
        np.testing.assert_array_equal(again.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "damage",
    [
        lambda document: document["trees"][1]["value"][-1].pop(),
        lambda document: document["trees"][1]["value"][0].extend([1, 2, 3]),
        lambda document: document["trees"][1]["value"].__setitem__(-1, 1.0),
        lambda document: document["bias"].append(0),
    ],
)
def test_damaged_leaves_are_refused(fitted, damage):
    damage(document := json.loads(write(fitted[0])))
    with pytest.raises(ValueError, match="Cannot read the model file"):
        read(json.dumps(document).encode())


def test_xgboost_and_onnx_predict_the_same_from_exports(fitted):
    xgboost, runtime = map(pytest.importorskip, ("xgboost", "onnxruntime"))
    model, X = fitted
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(write(model, "xgboost")))
    np.testing.assert_allclose(booster.inplace_predict(X), model.predict(X), atol=1e-5)
    assert len(booster.get_dump()) == 4
    [found] = runtime.InferenceSession(write(model, "onnx")).run(["value"], {"X": X})
    np.testing.assert_allclose(found, model.predict(X), atol=1e-5)


def test_catboost_predicts_the_same_from_an_export(tmp_path):
    catboost, (X, Y) = pytest.importorskip("catboost"), make_task("targets")
    model = make_estimator(**VECTOR).fit(X := np.nan_to_num(X), Y).model_
    model.save(tmp_path / "m.json", "catboost")
    theirs = catboost.CatBoost().load_model(str(tmp_path / "m.json"), "json")
    np.testing.assert_allclose(theirs.predict(X), model.predict(X), atol=1e-5)


def test_splits_on_categories_are_exported_to_xgboost():
    xgboost, (X, y) = pytest.importorskip("xgboost"), make_categories("multiclass", 300, (9, 4))
    model = make_estimator("multiclass", max_ctr_complexity=1, **VECTOR).fit(X, y).model_
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(write(model, "xgboost")))
    X = X.astype({name: "category" for name in X.select_dtypes(exclude="number")})
    np.testing.assert_allclose(booster.inplace_predict(X), model.predict(X), atol=1e-5)


@pytest.mark.parametrize("name", ["classes", "targets", "labels"])
def test_xgboosts_own_models_are_imported(name):
    xgboost, (X, y) = pytest.importorskip("xgboost"), make_task(name)
    kind = xgboost.XGBRegressor if name == "targets" else xgboost.XGBClassifier
    theirs = kind(n_jobs=1, **VECTOR).fit(X, y)
    booster = theirs.get_booster()
    document = json.loads(booster.save_raw("json"))
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:  # as before version 3.2
        del tree["leaf_weights"], tree["loss_changes"], tree["sum_hessian"]
    for content in json.dumps(document).encode(), booster.save_raw("ubj"):
        model = read(content, "xgboost")
        np.testing.assert_allclose(model.predict(X), booster.inplace_predict(X), atol=1e-5)
    expected = list(booster.get_score(importance_type="gain").values())
    np.testing.assert_allclose(
        [each for each in model.feature_importances() if each], expected, 1e-5
    )
    if name != "targets":
        np.testing.assert_array_equal(model.predict(X, output="class"), theirs.predict(X))


def test_shaps_own_explainer_and_the_plot_take_it(fitted):
    shap, _ = map(pytest.importorskip, ("tritonboost.shap", "matplotlib"))
    from matplotlib.figure import Figure

    from tritonboost import plot

    model, X = fitted
    explanation = shap.TreeExplainer(model, X[:20])(X[:5])
    totals = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(totals, model.predict(X[:5], output="raw"), atol=1e-5)
    assert plot.tree(model, 3, max_depth=3, ax=Figure((20, 9)).gca()).get_title() == "Tree 3"


def test_our_xgboost_module_trains_saves_and_dumps_them_as_xgboost_does():
    import tritonboost.xgboost as ours

    theirs, (X, Y) = pytest.importorskip("xgboost"), make_task("targets")
    params = {"multi_strategy": "multi_output_tree", "max_depth": 2, "num_parallel_tree": 2}
    booster, data = ours.train(params, ours.DMatrix(X, Y), 3), ours.DMatrix(X)
    loaded = theirs.Booster({"nthread": 1}, model_file=booster.save_raw())
    for options in {}, {"iteration_range": (1, 3)}, {"pred_leaf": True}:
        expected = loaded.predict(theirs.DMatrix(X), **options)
        np.testing.assert_allclose(booster.predict(data, **options), expected, atol=1e-5)
    assert booster[1:].num_boosted_rounds() == 2
    classifier = ours.XGBClassifier(**VECTOR).fit(*make_task("labels"))
    assert classifier.apply(X).shape == (300, 4) and classifier.predict_proba(X).shape == (300, 3)
    ends = [json.loads(each.get_dump(dump_format="json")[0]) for each in (booster, loaded)]
    np.testing.assert_allclose(*(each["children"][0]["children"][0]["leaf"] for each in ends), 1e-6)
