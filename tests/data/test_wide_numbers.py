"""Numbers that float32 would merge, and dates and times."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy.sparse import csr_array

from tables import file_bytes, make_estimator
from tritonboost import load
from tritonboost.data.breaks import Breaks
from tritonboost.model.questions import Questions

STEP = np.tile(np.arange(40), 5)
Y = 10.0 * (STEP == 23)
EXACTLY = dict(n_estimators=1, learning_rate=1, reg_lambda=0, max_depth=2)
COLUMNS = {
    "dates as integers": 20240301 + STEP,
    "epoch seconds": 1.7e9 + STEP,
    "coordinates": 59.9139 + 1e-7 * STEP,
    "ids": 2**62 + STEP,
    "unsigned": (2**63 + STEP.astype(np.uint64)),
    "int32": (2**30 + STEP).astype(np.int32),
    "huge": 1e300 * STEP,
    "tiny": 1e-300 * STEP,
    "beside infinities": np.where(STEP == 0, -np.inf, np.where(STEP == 39, np.inf, 1e12 + STEP)),
}
FORMS = {
    "array": lambda column: column[:, None],
    "objects": lambda column: column[:, None].astype(object),
    "pandas": lambda column: pd.DataFrame({"x": column}),
    "polars": lambda column: pl.DataFrame({"x": column}),
    "arrow": lambda column: pa.table({"x": column}),
    "sparse": lambda column: csr_array(column[:, None]),
}
INSTANTS = pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta(STEP, "s")).astype("M8[ns]")


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("name", COLUMNS)
def test_neighbours_are_told_apart_in_training_evaluation_and_the_file(name, method, tmp_path):
    X = COLUMNS[name][:, None]
    estimator = make_estimator(tree_method=method, **EXACTLY).fit(X, Y, eval_set=[(X, Y)])
    assert estimator.evals_result_["validation_0"]["rmse"][0] < 1e-5
    estimator.model_.save(tmp_path / "model.json")
    for model in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(estimator)).model_:
        np.testing.assert_allclose(model.predict(X), Y, atol=1e-5)
        np.testing.assert_allclose(model.shap_values(X).sum(axis=1), Y, atol=1e-5)
    assert len(json.loads(file_bytes(estimator))["breaks"][0]["values"]) <= 3


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["ids", "epoch seconds"])
def test_every_form_of_table_keeps_them(name, form):
    X = FORMS[form](COLUMNS[name])
    np.testing.assert_allclose(make_estimator(**EXACTLY).fit(X, Y).predict(X), Y, atol=1e-5)


def test_ids_stay_exact_beside_nulls():
    X = pd.DataFrame({"x": pd.array(COLUMNS["ids"], "Int64")})
    X.loc[STEP == 5, "x"] = pd.NA
    for frame in X, pa.table(X), pl.from_pandas(X):
        np.testing.assert_allclose(
            make_estimator(**EXACTLY).fit(frame, Y).predict(frame), Y, atol=1e-5
        )


def test_one_rare_neighbour_of_a_large_whole_number_is_found():
    column = np.full(9001, 10**9)
    column[4000], column[:50] = 10**9 + 1, 0
    estimator = make_estimator(**EXACTLY).fit(column[:, None], 1.0 * (column > 10**9))
    np.testing.assert_allclose(estimator.predict([[10**9], [10**9 + 1]]), [0, 1], atol=1e-4)


def test_ordinary_measurements_stay_float32():
    X = np.random.default_rng(0).normal(50, 9, (20_000, 2))
    assert file_bytes(make_estimator().fit(X, X[:, 0])) == file_bytes(
        make_estimator().fit(X.astype(np.float32), X[:, 0])
    )


def test_tensors_get_the_ranks_that_arrays_do():
    for name in "ids", "coordinates":
        breaks, column = Breaks.between("numbers", np.unique(COLUMNS[name])), COLUMNS[name]
        np.testing.assert_array_equal(breaks.rank(torch.tensor(column)), STEP)
        np.testing.assert_array_equal(breaks.rank(column), STEP)
    assert breaks.rank(torch.tensor([np.nan])).isnan().all()


def test_a_resumed_fit_equals_the_unbroken_one_with_keys_that_test_such_a_column():
    rng = np.random.default_rng(0)
    shop, second = rng.integers(0, 60, 1500), rng.integers(0, 100, 1500)
    X = pd.DataFrame({"shop": shop.astype(str), "second": 1.7e9 + second})
    y = rng.normal(size=(60, 2))[shop, (second > 40) * 1] + 2 * (second > 40)
    whole = make_estimator(n_estimators=4).fit(X, y)
    keys = [part for each in json.loads(file_bytes(whole))["sources"] for part in each["key"]]
    assert any(part[0] == "at_least" for part in keys) and whole.score(X, y) > 0.85
    half = make_estimator(n_estimators=2)
    assert file_bytes(half.fit(X, y, init_model=half.fit(X, y).model_)) == file_bytes(whole)


def test_continuing_on_other_values_keeps_the_old_trees():
    X = COLUMNS["epoch seconds"][:, None]
    first = make_estimator().fit(X, Y)
    longer = make_estimator().fit(X + 0.25, -Y, init_model=first).model_
    np.testing.assert_array_equal(longer.predict(X, rounds=(0, 5)), first.predict(X))


@pytest.mark.parametrize("name", COLUMNS)
def test_new_rounds_tell_apart_what_the_old_ones_merged(name, tmp_path):
    X = COLUMNS[name][:, None]
    with np.errstate(over="ignore"):
        narrow = X.astype(np.float32)
    first = make_estimator().fit(np.r_[narrow, narrow * np.float32(0.999)], np.r_[Y, Y + 1]).model_
    assert first._ensemble.columns.breaks is None
    estimator = make_estimator(**EXACTLY | dict(max_depth=8))
    estimator.fit(X, Y, init_model=first).model_.save(tmp_path / "m.json")
    longer = load(tmp_path / "m.json")
    np.testing.assert_array_equal(longer.predict(X, rounds=(0, 5)), first.predict(X))
    np.testing.assert_allclose(longer.predict(X), Y, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_breaks_part_values_as_float32_thresholds_did(dtype):
    thresholds = np.float32([-(2.0**60), 2.0**60, 2.0**60 + 2.0**37])
    if dtype is np.float64:
        largest = np.finfo(np.float32).max
        thresholds = np.sort(np.float32([*thresholds, -largest, 0, 0.1, 20240316, largest, np.inf]))
    breaks = Breaks.of_thresholds(np.float32([-np.inf, *thresholds]), np.dtype(dtype))
    below = breaks.values - 1 if dtype is np.int64 else np.nextafter(breaks.values, -np.inf)
    assert breaks.values.dtype == dtype
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(breaks.values.astype(np.float32), thresholds)
        assert (below.astype(np.float32) < thresholds).all()


def test_rows_without_weight_leave_no_breaks():
    X, kept = COLUMNS["epoch seconds"][:, None], STEP != 22
    fits = make_estimator().fit(X, Y, kept), make_estimator().fit(X[kept], Y[kept], kept[kept])
    assert file_bytes(fits[0]) == file_bytes(fits[1])


def test_an_instant_is_the_same_in_any_unit_zone_and_library():
    estimator = make_estimator(**EXACTLY).fit(INSTANTS.to_frame("x"), Y)
    zoned = INSTANTS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    frames = [each.to_frame("x") for each in (INSTANTS, INSTANTS.astype("M8[ms]"), zoned)]
    others = [convert(each) for each in frames for convert in (pa.table, pl.from_pandas)]
    for X in *frames, *others, zoned.astype(object).to_frame("x"), INSTANTS.to_numpy()[:, None]:
        np.testing.assert_allclose(estimator.predict(X), Y, atol=1e-5)
    ensemble = estimator.model_._ensemble
    question = Questions(ensemble).ask(0, float(ensemble.trees.threshold[0]), False)
    assert question.phrases[1] == "< 2024-03-01 00:00:22.500000"


@pytest.mark.parametrize(
    "make",
    [
        lambda step: datetime.date(2024, 1, 1) + datetime.timedelta(step),
        lambda step: datetime.datetime(2024, 1, 1, 0, step),
        lambda step: datetime.timedelta(seconds=step),
        lambda step: datetime.time(12, step),
    ],
    ids=["date", "datetime", "duration", "time"],
)
def test_times_of_every_kind_are_numbers_and_may_be_missing(make):
    column = [None if step == 7 else make(step) for step in STEP.tolist()]
    y = Y + 3 * (STEP == 7)
    for X in pd.DataFrame({"x": column}), pl.DataFrame({"x": column}), pa.table({"x": column}):
        estimator = make_estimator(**EXACTLY | dict(max_depth=3)).fit(X, y)
        np.testing.assert_allclose(estimator.predict(X), y, atol=1e-5)


def test_times_and_numbers_do_not_stand_for_each_other():
    times, numbers = INSTANTS.to_frame("x"), pd.DataFrame({"x": COLUMNS["epoch seconds"]})
    for trained, asked in (times, numbers), (numbers, times):
        with pytest.raises(TypeError, match="Column 'x'"):
            make_estimator().fit(trained, Y).predict(asked)


@pytest.mark.parametrize("format", ["xgboost", "catboost", "onnx"])
def test_an_export_that_cannot_hold_the_thresholds_is_refused(format, tmp_path):
    for column, cause in (COLUMNS["epoch seconds"], "too close"), (INSTANTS, "dates and times"):
        model = make_estimator().fit(pd.DataFrame({"x": column}), Y).model_
        with pytest.raises(ValueError, match=f"column 'x' are {cause}"):
            model.save(tmp_path / "model", format)


def test_an_export_goes_through_where_the_splits_lie_between_far_values(tmp_path):
    X = (1.7e9 + 10_000 * (STEP // 2) + STEP % 2)[:, None]
    estimator = make_estimator(**EXACTLY | dict(max_depth=1)).fit(X, 1.0 * (STEP >= 20))
    estimator.model_.save(tmp_path / "model.json", "xgboost")
    exported = load(tmp_path / "model.json", "xgboost")
    np.testing.assert_allclose(exported.predict(X), estimator.predict(X), atol=1e-6)


def test_lightgbms_float64_and_infinite_thresholds_are_kept(tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 300, 900) / 100, 1.7e9 + rng.integers(0, 200, 900), np.ones(900)]
    X[::3, 2] = np.nan
    y = np.sin(9 * X[:, 0]) + np.sin(X[:, 1] / 9) + 2 * np.isnan(X[:, 2])
    peer = lightgbm.LGBMRegressor(n_estimators=10, verbose=-1, n_jobs=1).fit(X, y).booster_
    peer.save_model(tmp_path / "model.txt")
    load(tmp_path / "model.txt", "lightgbm").save(tmp_path / "model.json")
    asked = np.r_[X, X + 0.005, [[np.inf] * 3, [-np.inf] * 3, [np.nan] * 3]]
    found = load(tmp_path / "model.json").predict(asked)
    np.testing.assert_allclose(found, peer.predict(asked), atol=1e-12)
