"""A `Dataset` gives the model of its arguments, and a view knows no target outside it."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_array

from tables import (
    TASKS,
    file_bytes,
    make_categories,
    make_estimator,
    make_pairs,
    make_qid,
    make_table,
    make_texts,
    make_vectors,
    make_weights,
)
from tritonboost import Dataset
from tritonboost.data import metadata, stored

N_ROWS = 400
SOME_ZERO = make_weights(N_ROWS) * (np.arange(N_ROWS) % 7 > 0)
DECLARED = dict(text_features=["text"], embedding_features=["vector"])
SHUFFLED = np.random.default_rng(0).permutation(N_ROWS)
TRAIN, TEST = SHUFFLED[:300], SHUFFLED[300:]


def make_frame(task):
    X, y = make_categories(task, N_ROWS, (5, 60, 2))
    classes = y > np.median(y)
    X = X.assign(text=make_texts(classes), vector=make_vectors(classes))
    return X.assign(seconds=1.7e9 + np.arange(N_ROWS) * 37 % 101), y


def outcome(estimator):
    return file_bytes(estimator), estimator.evals_result_


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "parameters",
    [{}, dict(grow_policy="symmetric", subsample=0.8), dict(tree_method="exact"), dict(max_bin=8)],
    ids=str,
)
def test_it_gives_the_model_of_its_frame(task, parameters):
    X, y = make_frame(task)
    expected = make_estimator(task, **parameters, **DECLARED)
    expected.fit(X, y, SOME_ZERO, eval_set=[(X[:90], y[:90])])
    data = Dataset(X, y, SOME_ZERO, **DECLARED, device="cpu")
    for watched in Dataset(X[:90], y[:90], **DECLARED, device="cpu"), (X[:90], y[:90]):
        found = make_estimator(task, **parameters).fit(data, eval_set=[watched])
        assert outcome(found) == outcome(expected)
    np.testing.assert_array_equal(found.predict(data), expected.predict(X))
    assert found.score(data) == expected.score(X, y, SOME_ZERO)


@pytest.mark.parametrize("paired", [False, True])
def test_it_ranks_as_its_arguments_do(paired):
    (X, y), qid = make_table("ranking", N_ROWS), make_qid(N_ROWS, [9, 1, 30], shuffled=True)
    queries = dict(qid=qid, pairs=make_pairs(qid, y)[0] if paired else None)
    data, expected = Dataset(X, y, **queries), make_estimator("ranking").fit(X, y, **queries)
    found = make_estimator("ranking").fit(data)
    assert file_bytes(found) == file_bytes(expected)
    rows = np.sort(TEST)
    assert found.score(data.subset(TEST)) == expected.score(X[rows], y[rows], qid=qid[rows])


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0, 1: 2, 2: 1}], ids=str)
def test_class_weights_give_the_model_of_the_rows_themselves(class_weight):
    X, y = make_table("multiclass", N_ROWS)
    data, rows = Dataset(X, y, SOME_ZERO, max_bin=16), np.sort(TRAIN)
    estimator = make_estimator("multiclass", class_weight=class_weight, max_bin=16)
    assert file_bytes(estimator.fit(data)) == file_bytes(estimator.fit(X, y, SOME_ZERO))
    expected = file_bytes(estimator.fit(X[rows], y[rows], SOME_ZERO[rows]))
    assert file_bytes(estimator.fit(data.subset(TRAIN))) == expected


def test_cuts_follow_the_datasets_own_seed_and_bins():
    X, y = make_table(n_rows=140_000, n_features=1)
    fit = lambda *given, **more: file_bytes(make_estimator(n_estimators=1, **more).fit(*given))  # noqa: E731
    data = Dataset(X, y, random_state=5, max_bin=64)
    assert fit(data, random_state=5) == fit(X, y, random_state=5, max_bin=64)
    assert fit(data, random_state=5) != fit(Dataset(X, y, max_bin=64), random_state=5)


@pytest.mark.parametrize("task", [*TASKS, "ranking"])
@pytest.mark.parametrize(
    "parameters", [{}, dict(max_depth=None), dict(tree_method="exact")], ids=str
)
def test_no_target_outside_a_view_reaches_its_model(task, parameters):
    X, y = make_frame(task)
    other = y.copy()
    other[TEST] = 1e9 if task == "regression" else 17
    queries = dict(qid=make_qid(N_ROWS, [9, 20])) if task == "ranking" else {}
    first, second = (
        make_estimator(task, **parameters).fit(
            Dataset(X, targets, SOME_ZERO, **DECLARED, **queries).subset(TRAIN)
        )
        for targets in (y, other)
    )
    assert file_bytes(first) == file_bytes(second)


@pytest.mark.parametrize("task", TASKS)
def test_a_view_gives_the_model_of_its_rows_where_their_cuts_are_the_same(task):
    X, y = make_categories(task, N_ROWS, (5, 60, 2))
    X["number"] = X.number.clip(-1, 1).round()
    data, rows, unseen = Dataset(X, y, SOME_ZERO), np.sort(TRAIN), np.sort(TEST)
    expected = make_estimator(task, subsample=0.8).fit(
        X.iloc[rows], y[rows], SOME_ZERO[rows], eval_set=[(X.iloc[unseen], y[unseen])],
        sample_weight_eval_set=[SOME_ZERO[unseen]],
    )  # fmt: skip
    halves = data.subset(slice(None, None, -1)).subset(N_ROWS - 1 - TRAIN)
    for view in data.subset(TRAIN), data.subset(np.isin(range(N_ROWS), TRAIN)), halves:
        found = make_estimator(task, subsample=0.8).fit(view, eval_set=data.subset(TEST))
        assert outcome(found) == outcome(expected)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, pl.DataFrame, coo_array, list])
def test_predictions_follow_the_order_of_a_views_rows(convert):
    (X, y), margins = make_table(n_rows=N_ROWS), np.arange(N_ROWS) / 100
    data = Dataset(convert(X), y, SOME_ZERO, base_margin=margins)
    estimator = make_estimator().fit(data)
    expected = estimator.predict(X[TEST], base_margin=margins[TEST])
    np.testing.assert_array_equal(estimator.predict(data.subset(TEST)), expected)
    model = estimator.model_
    np.testing.assert_array_equal(model.shap_values(data.subset(TEST)), model.shap_values(X[TEST]))
    assert estimator.predict(data.subset([])).shape == (0,)


@pytest.mark.parametrize("is_view", [False, True])
def test_a_resumed_fit_equals_an_unbroken_one(is_view):
    data = Dataset(*make_frame("binary"), **DECLARED)
    data = data.subset(TRAIN) if is_view else data
    start = make_estimator("binary", n_estimators=2).fit(data)
    resumed = make_estimator("binary", n_estimators=3).fit(data, init_model=start)
    assert file_bytes(resumed) == file_bytes(make_estimator("binary").fit(data))


def test_a_model_of_other_columns_is_continued_as_on_the_frame():
    X, y = make_frame("regression")
    X = X.drop(columns=["text", "vector"])
    start = make_estimator().fit(X.assign(seconds=X.seconds * 2 - 1.7e9)[X.columns[::-1]], y)
    expected = make_estimator().fit(X, y, init_model=start, eval_set=[(X, y)])
    data = Dataset(X, y)
    assert outcome(make_estimator().fit(data, init_model=start, eval_set=data)) == outcome(expected)


def test_later_fits_neither_read_nor_bin_nor_write():
    X, y = make_table("binary", N_ROWS)
    expected = file_bytes(make_estimator("binary").fit(X, y))
    data = Dataset(X, y, device="cpu")
    X[:], y[:] = 0, 0
    make_estimator("binary").fit(data)
    with (
        mock.patch.object(stored, "bin_table", side_effect=AssertionError),
        mock.patch.object(stored, "apply_cuts", side_effect=AssertionError),
    ):
        make_estimator("binary").fit(data.subset(TRAIN), eval_set=[data.subset(TEST), data])
        with mock.patch.object(metadata.MetadataReader, "read", side_effect=AssertionError):
            assert file_bytes(make_estimator("binary").fit(data)) == expected
    [(bins, _)] = data.table._binned.values()
    assert not (bins.by_row.flags.writeable or bins.by_column.flags.writeable)


def test_a_view_is_converted_once_for_all_its_predictions(monkeypatch):
    X, y = make_categories()
    view = Dataset(X, y, device="cpu").subset(np.arange(300)[::-1])
    first, second = (make_estimator(max_depth=each).fit(X, y) for each in (1, 3))
    expected = second.predict(X[299::-1])
    first.predict(view)
    np.testing.assert_array_equal(second.predict(view.subset(slice(5))), expected[:5])
    monkeypatch.delattr("tritonboost.data.table._read")
    np.testing.assert_array_equal(second.predict(view), expected)


def test_one_dataset_serves_any_task_and_loss_in_turn():
    X, y = make_table("binary", 25_000, 2)
    data = Dataset(X, y)
    for task, parameters in [
        ("binary", {}), ("binary", dict(scale_pos_weight=1e5)), ("regression", {}),
        ("regression", dict(objective="quantile", quantile_alpha=0.1)),
        ("regression", dict(objective="quantile", quantile_alpha=0.9)), ("binary", {}),
    ]:  # fmt: skip
        estimator = make_estimator(task, n_estimators=1, **parameters)
        assert file_bytes(estimator.fit(data)) == file_bytes(estimator.fit(X, y))


def test_its_bins_serve_the_kernels_and_another_device(on_triton):
    X, y = make_table(n_rows=N_ROWS, n_features=2)
    files = []
    for kept, trained in [("cpu", "cpu"), (on_triton, "auto"), (on_triton, "cpu")]:
        data = Dataset(X, y, device=kept)
        estimator = make_estimator(n_estimators=1, max_depth=1, device=trained)
        files.append(outcome(estimator.fit(data.subset(TRAIN), eval_set=data.subset(TEST))))
        assert (estimator.device_ == "cpu") == (trained == "cpu")
    assert files[0] == files[1] == files[2]


def test_a_pickled_view_gives_the_same_model():
    view = Dataset(*make_categories(n_rows=N_ROWS), device="cpu").subset(TRAIN)
    expected = file_bytes(make_estimator().fit(view))
    assert file_bytes(make_estimator().fit(pickle.loads(pickle.dumps(view)))) == expected


def test_it_describes_itself():
    data = Dataset(*make_categories(n_rows=N_ROWS), SOME_ZERO, device="cpu")
    assert (data.shape, len(data.subset(TEST)), data.device) == ((400, 4), 100, "cpu")
    assert data.feature_names == ("number", "c0", "c1", "c2")
    assert repr(data.subset(TEST)) == "<Dataset: 100 of 400 rows, 4 columns, on cpu>"


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda data: data.subset([1, 1]), "1 more than once"),
        (lambda data: data.subset([-1]), "holds -1, but the rows go from 0 to 399"),
        (lambda data: data.subset([400]), "holds 400"),
        (lambda data: data.subset([0.5]), "rows must be a list of row numbers"),
        (lambda data: data.subset([True, False]), "a boolean for each of the 400 rows"),
        (lambda data: make_estimator().fit(data.subset([])), "has no rows"),
        (lambda data: make_estimator().fit(data.subset([0, 7])), "none whose weight is above"),
        (lambda data: make_estimator().fit(data, np.ones(400)), "brings its own y"),
        (lambda data: make_estimator().fit(data, base_margin=np.ones(400)), "own base_margin"),
        (lambda data: make_estimator("ranking").fit(data), "Make the Dataset with qid"),
        (lambda data: make_estimator(cat_features=[1]).fit(data), "no category in the Dataset"),
        (lambda data: make_estimator(process_group="x").fit(data), "made with the estimator's"),
        (lambda data: make_estimator().fit(Dataset(data.raw.X)), "y is None"),
        (lambda data: make_estimator().fit(Dataset([[1]], [1], qid=[1])), "TritonBoostRanker"),
        (lambda data: Dataset(data), "use its subset"),
        (lambda data: Dataset([[1]], [np.nan]), "y of .* is NaN"),
        (lambda data: Dataset([[1]], [1], max_bin=300), "max_bin"),
        (lambda data: Dataset([[1]], [1], device="tpu"), "device must be"),
    ],
)
def test_misuse_is_named(use, message):
    data = Dataset(*make_table(n_rows=N_ROWS), SOME_ZERO)
    with pytest.raises(ValueError, match=message):
        use(data)
