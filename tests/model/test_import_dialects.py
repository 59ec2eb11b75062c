"""An imported model reads X, and reports values, as its own library does."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from peer_models import (
    QUIET,
    UNSEEN,
    assert_close,
    catboost,
    categorical_problem,
    lightgbm,
    numeric_problem,
    reloaded,
    sparse_problem,
    xgboost,
)
from tables import make_estimator
from tritonboost import load
from tritonboost.features.city_hash import hash_label

LIGHT = dict(verbose=-1, num_threads=1, min_data_per_group=5)


def as_codes(frame):
    labelled = frame.select_dtypes("category")
    return frame.assign(
        **{name: own.cat.codes.replace(-1, np.nan) for name, own in labelled.items()}
    )


def assert_continues(model, X, y, test):
    """New rounds start from what the model predicts, and read X as it does."""
    estimator = make_estimator(n_estimators=2, max_ctr_complexity=1, eval_metric="rmse")
    longer = estimator.fit(X, y, init_model=model, eval_set=[(X, y)]).model_
    assert_close(longer.predict(test, rounds=(0, model.n_rounds)), model.predict(test))
    error = np.sqrt(np.mean((longer.predict(X) - y) ** 2))
    assert estimator.evals_result_["validation_0"]["rmse"][-1] == pytest.approx(error, 1e-4)


def test_to_xgboosts_model_an_absent_entry_is_missing_and_a_stored_zero_is_not(tmp_path):
    X, y = sparse_problem()
    X.data[::5] = 0
    theirs = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(X, y)
    theirs.save_model(tmp_path / "m.ubj")
    model = pickle.loads(pickle.dumps(reloaded(tmp_path / "m.ubj", "xgboost")))
    for each in X, X.tocsc(), X.toarray():
        assert_close(model.predict(each), theirs.predict(each))
    shares = theirs.get_booster().predict(xgboost.DMatrix(X), pred_contribs=True)
    assert_close(model.shap_values(X), shares)
    assert_continues(model, X, y, X)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_an_array_holds_codes_even_where_labels_are_numbers(library, tmp_path):
    X, y = categorical_problem("regression")
    codes, path = as_codes(X).to_numpy(), tmp_path / "m.json"
    if library == "xgboost":
        theirs = xgboost.XGBRegressor(n_estimators=5, n_jobs=1, enable_categorical=True).fit(X, y)
        theirs.save_model(path)
    else:
        (theirs := lightgbm.train(LIGHT, lightgbm.Dataset(X, y), 5)).save_model(path)
    model = reloaded(path, library)
    assert_close(model.predict(as_codes(X)), theirs.predict(X))
    codes[::7, 1], codes[::11, 2] = -1, 77
    for each in codes, np.nan_to_num(codes).astype(int), scipy.sparse.csr_matrix(codes):
        assert_close(model.predict(each), theirs.predict(each))
    assert_close(model.predict(X.to_numpy()), theirs.predict(X))
    assert_continues(model, codes, y, X)


@pytest.mark.parametrize("labels", [["S", "M", "L"], [2, 0, 1]])
@pytest.mark.parametrize(("n_shops", "declared"), [(3, ["shop"]), (6, ["shop"]), (3, "auto")])
def test_lightgbms_ordered_categories_stay_with_their_column(labels, n_shops, declared, tmp_path):
    size, shop, kind = np.random.default_rng(0).integers(0, [3, n_shops, 4], (400, 3)).T
    X = pd.DataFrame({"size": pd.Categorical.from_codes(size, labels, True), "shop": shop})
    if declared == "auto":
        X["kind"] = pd.Categorical.from_codes(kind, list("dcba"))
    data = lightgbm.Dataset(X, size + shop % 2 + kind % 2, categorical_feature=declared)
    (theirs := lightgbm.train(LIGHT, data, 5)).save_model(tmp_path / "m.txt")
    model = reloaded(tmp_path / "m.txt", "lightgbm")
    codes = as_codes(X).to_numpy()
    assert_close(model.predict(codes), theirs.predict(codes))
    X["size"] = X["size"].cat.rename_categories({labels[1]: labels[0] * 9})
    assert_close(model.predict(X.iloc[:, ::-1]), theirs.predict(X))
    with pytest.raises(ValueError, match=r"has labels in \['size', 'shop'"):
        model.predict(X.astype({"shop": "category"}))


def test_lightgbms_zero_as_missing_is_compared_in_float64(tmp_path):
    step = np.arange(400) % 20
    X = np.where(step < 4, 0, np.where(step % 2, 1, -1) * (1.7e9 + step))[:, None]
    y, parameters = np.sin(step), LIGHT | dict(zero_as_missing=True)
    (theirs := lightgbm.train(parameters, lightgbm.Dataset(X, y), 5)).save_model(tmp_path / "m.txt")
    model = reloaded(tmp_path / "m.txt", "lightgbm")
    test = np.r_[X, X + 0.5, np.c_[[np.nan, 1e-35, -1e-35, 2e-35, -2e-35, np.inf, -np.inf]]]
    assert_close(model.predict(test), theirs.predict(test))
    assert_close(model.shap_values(X), theirs.predict(X, pred_contrib=True))
    assert_continues(model, np.r_[X, X + 0.25, [[1e-40]]], np.r_[y, -y, 1], test)


def test_labels_of_any_length_hash_as_in_catboost(tmp_path):
    rng = np.random.default_rng(0)
    labels = ["".join(rng.choice(list("abcXYZ 019"), size)) for size in range(200)] + ["é中" * 9]
    pool = catboost.Pool([[each] for each in labels], rng.random(len(labels)), [0])
    catboost.CatBoostRegressor(1, **QUIET).fit(pool).save_model(tmp_path / "m", "json", pool=pool)
    named = json.loads((tmp_path / "m").read_bytes())["features_info"]["cat_features_hash"]
    expected = {each["value"]: each["hash"] % 2**32 for each in named}
    assert {label: hash_label(label) % 2**32 for label in labels} == expected


@pytest.mark.parametrize("n_pooled", [0, 10])
def test_catboosts_file_need_not_name_its_labels(n_pooled, tmp_path):
    X, y = categorical_problem("regression")
    X = X.astype({"c0": object}).fillna({"c0": "none"})
    X = X.assign(flag=y > 0.5, spelled=(y < -0.5).astype(str))
    labelled = [1, 2, 3, 4, 5]
    theirs = catboost.CatBoostRegressor(10, **QUIET).fit(X, y, cat_features=labelled)
    pool = catboost.Pool(X[:n_pooled], y[:n_pooled], labelled) if n_pooled else None
    theirs.save_model(tmp_path / "m.json", format="json", pool=pool)
    model = reloaded(tmp_path / "m.json", "catboost")
    assert_close(model.predict(X), theirs.predict(X))
    assert_continues(model, X[:100], y[:100], X)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_sum_of_catboosts_classifiers_is_one(task, tmp_path):
    X, y = numeric_problem(task)
    folds = [
        catboost.CatBoostClassifier(3, random_seed=seed, **QUIET).fit(X, np.array(list("bac"))[y])
        for seed in (0, 1)
    ]
    (theirs := catboost.sum_models(folds, [0.3, 0.7])).save_model(tmp_path / "m", format="json")
    model = reloaded(tmp_path / "m", "catboost")
    assert_close(model.predict(X, output="probability"), theirs.predict(X, "Probability"))
    assert model.predict(X, output="class").tolist() == theirs.predict(X, "Class").ravel().tolist()


def test_catboosts_threshold_decides_the_class(tmp_path):
    theirs = catboost.CatBoostClassifier(5, **QUIET).fit(*numeric_problem("binary"))
    theirs.set_probability_threshold(0.7)
    theirs.save_model(tmp_path / "m", format="json")
    model = reloaded(tmp_path / "m", "catboost")
    assert_close(model.predict(UNSEEN, output="probability"), theirs.predict_proba(UNSEEN))
    for found in (
        model.predict(UNSEEN, output="class"),
        *model.staged_predict(UNSEEN, every=5, output="class"),
    ):
        np.testing.assert_array_equal(found, theirs.predict(UNSEEN))
    with pytest.raises(ValueError, match="no threshold"):
        model.save(tmp_path / "m", format="xgboost")


def test_catboosts_uncertainty_is_a_variance(tmp_path):
    theirs = catboost.CatBoostRegressor(5, loss_function="RMSEWithUncertainty", **QUIET)
    theirs.fit(*numeric_problem("regression")).save_model(tmp_path / "m", format="json")
    model = reloaded(tmp_path / "m", "catboost")
    assert_close(model.predict(UNSEEN), theirs.predict(UNSEEN))
    assert_close(model.predict(UNSEEN, output="raw"), theirs.predict(UNSEEN, "RawFormulaVal"))


def save_edited(theirs, path, version, edit=lambda booster: None):
    """As a later XGBoost than the one installed would write it."""
    document = json.loads(theirs.get_booster().save_raw("json")) | {"version": version}
    edit(document["learner"]["gradient_booster"])
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("version", [[3, 3, 0], [3, 4, 0]])
def test_darts_weights_are_found_where_later_versions_keep_them(version, tmp_path):
    def edit(booster):
        booster.update(booster.pop("gbtree", {}))
        weights = booster.pop("weight_drop", None) or booster["model"].pop("weight_drop")
        (booster if version < [3, 4] else booster["model"])["weight_drop"] = weights

    theirs = xgboost.XGBRegressor(n_estimators=6, n_jobs=1, booster="dart", rate_drop=0.5)
    path = save_edited(theirs.fit(*numeric_problem("regression")), tmp_path / "m", version, edit)
    assert_close(load(path, format="xgboost").predict(UNSEEN), theirs.predict(UNSEEN))


def test_xgboost_sorts_quantiles_from_version_3_4(tmp_path):
    theirs = xgboost.XGBRegressor(
        n_estimators=8, n_jobs=1, objective="reg:quantileerror", quantile_alpha=[0.45, 0.5]
    ).fit(*numeric_problem("regression"))
    raw = theirs.predict(UNSEEN, output_margin=True)
    assert (np.diff(raw) < -0.01).any()
    for version, expected in ([3, 3, 0], raw), ([3, 4, 0], np.sort(raw)):
        model = reloaded(save_edited(theirs, tmp_path / "m", version), "xgboost")
        assert_close(model.predict(UNSEEN), expected)
        assert_close(model.predict(UNSEEN, output="raw"), raw)


def test_xgboosts_categories_may_be_any_text_from_version_3_4(tmp_path):
    def edit(booster):
        text = np.frombuffer("aé中".encode(), np.int8).tolist()
        booster["model"]["cats"]["enc"] = [{"offsets": [0, 1, 3, 6], "values": text}]

    codes = np.arange(60) % 3
    plain, accented = (
        pd.DataFrame({"c": pd.Categorical.from_codes(codes, list(each))})
        for each in ("abc", "aé中")
    )
    theirs = xgboost.XGBRegressor(n_estimators=2, enable_categorical=True).fit(plain, codes)
    model = load(save_edited(theirs, tmp_path / "m", [3, 4, 0], edit), format="xgboost")
    assert_close(model.predict(accented), theirs.predict(plain))
    with pytest.raises(ValueError, match="cuts short"):
        load(save_edited(theirs, tmp_path / "m", [3, 3, 0], edit), format="xgboost")


def test_xgboosts_unsigned_categories_may_be_stored_signed(tmp_path):
    def edit(booster):
        booster["model"]["cats"]["enc"] = [{"type": 12, "values": [0, 5, -1]}]

    codes = np.arange(60) % 3
    X = pd.DataFrame({"c": pd.Categorical.from_codes(codes, [0, 5, 2**16 - 1])})
    theirs = xgboost.XGBRegressor(n_estimators=2, n_jobs=1, enable_categorical=True).fit(X, codes)
    model = load(save_edited(theirs, tmp_path / "m", [3, 4, 0], edit), format="xgboost")
    assert_close(model.predict(X), theirs.predict(X))


def test_damaged_ubjson_is_refused(tmp_path):
    theirs = xgboost.XGBRegressor(n_estimators=1, max_depth=1).fit(*numeric_problem("regression"))
    content, path = bytes(theirs.get_booster().save_raw("ubj")), tmp_path / "m.ubj"
    endless = b"{i\x01a[$Z#L" + b"\x7f" * 8
    for damaged in *(content[:size] for size in range(2, len(content), 13)), endless:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"cut short|take no room"):
            load(path, format="xgboost")
    with pytest.raises(ValueError, match="needs format='xgboost'"):
        load(path)
