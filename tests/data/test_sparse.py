"""A sparse matrix stays sparse, and gives the model and the predictions of its dense form."""

import pickle
import tracemalloc
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import tritonboost.xgboost as xgb
from forests import make_ensemble, make_rows
from sparse_tables import make_sparse, with_absent_as_nan
from tables import file_bytes, make_estimator, make_qid, make_weights, read_set, targets_for
from tritonboost import Dataset, Model, fit_many
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.binning import Binning, bin_table
from tritonboost.data.shard import Shard
from tritonboost.data.sparse import AbsentIsMissing, SparseValues
from tritonboost.data.sparse_cuts import choose_sparse_cuts
from tritonboost.features import units
from tritonboost_kernels.registry import OpTable


def never(*arguments, **options):
    raise AssertionError("The fit took the other path.")


def without(*ops):
    return mock.patch.object(NumPyBackend, "ops", OpTable("compiled", dict.fromkeys(ops, never)))


def assert_same_fit(task, parameters, X, y, weights=None, **options):
    """Also on an evaluation set, which has NaN in more columns. Returns the sparse fit."""
    watched, watched_y = X[::2].copy(), y[::2]
    watched.data[::7] = np.nan if X.dtype.kind == "f" else 1
    fits = []
    for form in lambda each: each, lambda each: each.toarray():
        estimator = make_estimator(task, **{"max_depth": 4} | parameters)
        with nullcontext() if fits else without("build_histograms"):
            estimator.fit(form(X), y, weights, eval_set=[(form(watched), watched_y)], **options)
        fits.append(estimator)
    sparse, dense = fits
    assert file_bytes(sparse) == file_bytes(dense)
    assert sparse.evals_result_ == dense.evals_result_
    assert sparse.model_.feature_importances("count").sum() > 5
    return sparse


PENALTIES = dict(reg_alpha=0.1, gamma=0.1, min_child_weight=2, max_delta_step=0.7)
SAMPLING = dict(subsample=0.7, colsample_bytree=0.9, colsample_bylevel=0.8)
MONOTONE = dict(monotone_constraints={0: 1, 1: -1, 2: 1})
FITS = {
    "plain": ("regression", {}),
    "few bins, fast": ("binary", dict(max_bin=5, precision="fast", min_child_weight=0)),
    "sampled classes": ("multiclass", dict(colsample_bynode=0.8, precision="fast", **SAMPLING)),
    "penalised": ("regression", PENALTIES | MONOTONE),
    "interactions": ("regression", dict(interaction_constraints=[[0, 1, 5], [1, 2, 3]])),
    "weighted features": ("binary", dict(colsample_bynode=0.5, feature_weights=range(1, 61))),
    "symmetric": ("multiclass", dict(grow_policy="symmetric", min_child_weight=0, **SAMPLING)),
    "penalised symmetric": ("regression", dict(grow_policy="symmetric", **PENALTIES, **MONOTONE)),
    "lossguide": ("regression", dict(grow_policy="lossguide", max_leaves=9, max_depth=0)),
    "few leaves": ("regression", dict(max_leaves=7, max_depth=8)),
    "unlimited": ("regression", dict(max_depth=0, n_estimators=2)),
    "stumps": ("regression", dict(max_depth=1, n_estimators=7)),
    "levels": ("regression", dict(objective="quantile", quantile_alpha=[0.2, 0.8], subsample=0.8)),
    "newton": ("regression", dict(objective="poisson", leaf_estimation_iterations=3)),
    "forest": ("binary", dict(forest_size=2, n_estimators=4, subsample=0.6)),
    "categories": ("multiclass", dict(cat_features=[3, 4], one_hot_max_size=2)),
    "stopped": ("regression", dict(n_estimators=30, learning_rate=1, early_stopping_rounds=2)),
}  # fmt: skip


@pytest.mark.parametrize("name", FITS)
def test_the_model_is_that_of_the_dense_form(name):
    task, parameters = FITS[name]
    X, y = make_sparse(task, n_features=200 if "cat_features" in parameters else 60)
    weights = make_weights(len(y)) * (np.arange(len(y)) % 9 > 0) if len(name) % 2 else None
    assert_same_fit(task, parameters, X, targets_for(parameters.get("objective"), y), weights)


def test_a_ranker_is_that_of_the_dense_form():
    X, y = make_sparse("ranking")
    queries = dict(qid=make_qid(len(y), [7, 20]), eval_qid=[make_qid(len(y[::2]), [9])])
    assert_same_fit("ranking", dict(objective="pair_logit"), X, y, **queries)


def test_wide_levels_go_in_batches():
    with mock.patch("tritonboost.grower.plan._MOST_SCANNED_NODES", 4):
        assert_same_fit("regression", dict(max_depth=7, colsample_bynode=0.9), *make_sparse())


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_numbers_that_float32_would_merge_stay_apart(dtype):
    X, y = make_sparse(missing=0)
    X = X.astype(np.float64)
    X.data = (np.round(8 * X.data) + 2**40 * np.sign(X.data) * (X.indices < 3)).astype(dtype)
    model = assert_same_fit("regression", {}, X, y).model_
    assert 0 in model._ensemble.columns.breaks
    np.testing.assert_array_equal(model.predict(X), model.predict(X.toarray()))
    np.testing.assert_array_equal(model.shap_values(X), model.shap_values(X.toarray()))


@pytest.mark.parametrize("weighted", [0, 1, 5])
@pytest.mark.parametrize("form", [scipy.sparse.csr_array, AbsentIsMissing])
@pytest.mark.parametrize(("n_sampled", "max_bin"), [(2000, 256), (2000, 16), (700, 256), (700, 9)])
def test_the_cuts_are_those_of_the_dense_form(n_sampled, max_bin, form, weighted):
    rng, shape = np.random.default_rng(weighted), (2000, 48)
    dense = rng.normal(size=shape) + np.resize([0, 9, -9], 48)
    dense[:, ::4] = np.round(dense[:, ::4] * rng.integers(1, 200, 12))
    for special, columns in (np.inf, 5), (-np.inf, 7), (-0.0, 2), (np.nan, 11):
        dense[:, ::columns][rng.random(shape)[:, ::columns] < 0.03] = special
    dense[rng.integers(0, 2000, 48), range(48)] = np.nan  # which a sample may miss
    rows, columns = np.nonzero(rng.random(shape) < np.linspace(0, 1, 48) ** 2)
    X = form((dense[rows, columns].astype(np.float32), (rows, columns)), shape)
    weights = make_weights(2000) ** (2 * weighted - 1) if weighted else None
    binning, backend = Binning(max_bin, seed=3), NumPyBackend()
    with mock.patch("tritonboost.data.sampling.SAMPLE_ROWS", n_sampled):
        found = choose_sparse_cuts(SparseValues.of(X), weights, binning, backend)
        expected = bin_table(X.toarray(), Shard(2000), weights, binning, backend).cuts
    for own, padded in zip(np.split(found.value, found.start[1:-1]), expected, strict=True):
        assert own.tobytes() == np.unique(padded[~np.isnan(padded)]).tobytes()


@pytest.mark.parametrize("layout", ["csc", "lil", "dok", "coo", "unsorted"])
def test_any_layout_is_read_and_left_as_it_is(layout):
    X, y = make_sparse(n_rows=200, missing=0)
    halves = scipy.sparse.csr_matrix(
        (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape
    )
    given = halves[:, ::-1][:, ::-1] if layout == "unsorted" else halves.copy().asformat(layout)
    before = given.copy()
    with mock.patch("tritonboost.data.sparse.MOST_STORED_SHARE", 0.3), without("build_histograms"):
        estimator = make_estimator().fit(given, y)
        np.testing.assert_array_equal(estimator.predict(given), estimator.predict(X.toarray()))
    assert file_bytes(estimator) == file_bytes(make_estimator().fit(X.toarray(), y))
    if layout in ("coo", "unsorted"):
        np.testing.assert_array_equal(given.data, before.data)


def test_a_matrix_without_entries_predicts_the_intercept():
    X, y = scipy.sparse.csr_array((5, 3)), np.arange(5.0)
    estimator = make_estimator().fit(X, y, eval_set=[(X, y)])
    np.testing.assert_allclose(estimator.predict(X), 2)
    assert estimator.predict(X[:0]).shape == (0,)
    assert estimator.model_.shap_values(X[:0], sparse=True).shape == (0, 4)
    assert estimator.shap_values(X, sparse=True).toarray().tolist() == [[0, 0, 0, 2]] * 5


def test_sparse_and_dense_sets_may_be_mixed():
    (X, y), scores = make_sparse(), []
    for training, watched in (X, X.toarray()), (X.toarray(), X), (X, X):
        scores.append(make_estimator().fit(training, y, eval_set=[(watched, y)]).evals_result_)
    assert scores[0] == scores[1] == scores[2]


def test_views_of_a_dataset_stay_sparse():
    (X, y), files = make_sparse("binary"), []
    for data in Dataset(X, y, device="cpu"), Dataset(X.toarray(), y, device="cpu"):
        estimators = [make_estimator("binary", max_bin=each) for each in (256, 256, 7)]
        views = [data, data.subset(slice(100, None)), data.subset(slice(0, None, 2))]
        with (
            nullcontext() if files else without("build_histograms"),
            mock.patch.object(NumPyBackend, "stacks_runs", not files),
        ):
            fit_many(estimators, views, data.subset(slice(0, 100)))
        files.append([(file_bytes(each), each.evals_result_) for each in estimators])
    assert files[0] == files[1]


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, AbsentIsMissing])
def test_copies_of_rows_are_found_as_in_the_dense_form(form):
    X, y = make_sparse(n_rows=100)
    X.data[::9] = -0.0
    X, backend = form(X), NumPyBackend()
    sparse, dense = (
        units._Table(read_set(each, y), np.zeros((0, 100), np.int32), backend)
        for each in (X, X.toarray())
    )
    np.testing.assert_array_equal(sparse.hash_features(), dense.hash_features())
    crowded = [[each.is_crowded(2**power) for power in range(99)] for each in (sparse, dense)]
    assert crowded[0] == crowded[1] and len(set(crowded[0])) == 2


def test_the_best_preset_is_that_of_the_dense_form():
    X, y = make_sparse(n_rows=200, n_features=300, share=0.005)
    preset = dict(preset="best", n_estimators=4, max_depth=None)
    sparse, dense = (make_estimator(**preset).fit(each, y) for each in (X, X.toarray()))
    assert file_bytes(sparse) == file_bytes(dense)
    np.testing.assert_array_equal(sparse.predict(X), sparse.predict(X.toarray()))


def test_a_resumed_fit_equals_an_unbroken_one():
    X, y = make_sparse("multiclass")
    fit = dict(X=X, y=y, eval_set=[(X[::3], y[::3])])
    begun, resumed, whole = (
        make_estimator("multiclass", n_estimators=count, early_stopping_rounds=9)
        for count in (3, 2, 5)
    )
    with without("build_histograms", "add_to_margins"):
        resumed.fit(**fit, init_model=begun.fit(**fit))
    assert file_bytes(resumed) == file_bytes(whole.fit(**fit))


@pytest.mark.parametrize(
    "parameters",
    [
        dict(tree_method="exact"),
        dict(multi_strategy="multi_output_tree"),
        dict(grow_policy="lossguide", max_leaves=30, max_depth=0),
    ],
    ids=str,
)
def test_some_fits_read_the_dense_form(parameters):
    X, y = make_sparse("multiclass")
    with without("scan_columns"):
        sparse, dense = (
            make_estimator("multiclass", **parameters).fit(each, y, eval_set=[(each, y)])
            for each in (X, X.toarray())
        )
    assert file_bytes(sparse) == file_bytes(dense)
    np.testing.assert_array_equal(sparse.predict_proba(X), dense.predict_proba(X.toarray()))


@pytest.mark.parametrize("cat_features", [None, [3, 4]])
def test_predictions_and_shap_values_are_those_of_the_dense_form(cat_features):
    X, y = make_sparse("multiclass", n_features=200)
    estimator = make_estimator("multiclass", cat_features=cat_features, one_hot_max_size=2)
    model, dense = pickle.loads(pickle.dumps(estimator.fit(X, y).model_)), X.toarray()
    margin, layout = np.random.default_rng(0).normal(size=(len(y), 3)), range(200)[::-1]
    for options in (
        *({"output": each} for each in ("value", "raw", "class", "leaf")),
        dict(rounds=(1, 4), n_jobs=2),
        dict(base_margin=margin),
    ):
        np.testing.assert_array_equal(model.predict(X, **options), model.predict(dense, **options))
    expected = model.predict(dense)
    np.testing.assert_array_equal(model.predict(X[:, ::-1], feature_layout=layout), expected)
    np.testing.assert_array_equal(list(model.staged_predict(X))[-1], expected)
    expected = model.shap_values(dense)
    np.testing.assert_array_equal(model.shap_values(X[:, ::-1], feature_layout=layout), expected)
    for each in X, dense:
        by_output = [own.toarray() for own in model.shap_values(each, sparse=True)]
        np.testing.assert_array_equal(np.stack(by_output, axis=1), expected)


def test_sets_and_zeros_that_are_missing_are_read_from_a_sparse_matrix():
    model = Model(ensemble := make_ensemble("sets"))
    dense = make_rows(40, ensemble)
    dense[np.random.default_rng(0).random(dense.shape) < 0.95] = 0
    for call in model.predict, model.shap_values, model.shap_interaction_values:
        np.testing.assert_array_equal(call(scipy.sparse.csr_array(dense)), call(dense))


def test_memory_follows_the_entries():
    X, y = make_sparse(n_rows=30_000, n_features=30_000, share=1e-4)
    make_estimator().fit(X[:100], y[:100], eval_set=[(X[:9], y[:9])]).predict(X[:9])  # compiles
    tracemalloc.start()
    try:
        model = make_estimator().fit(X.astype(float), y, eval_set=[(X, y)]).model_
        raw, peak = model.predict(X), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 300 * X.nnz < X.shape[0] * X.shape[1] / 10
    np.testing.assert_allclose(model.shap_values(X, sparse=True).sum(axis=1), raw, atol=1e-9)
    with (
        mock.patch("tritonboost.model.wide_shap.available_bytes", lambda: 1e9),
        pytest.raises(MemoryError, match=r"take 7.2 GB.* sparse=True"),
    ):
        model.shap_values(X)


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
def test_absent_entries_are_missing_in_the_xgboost_module(policy):
    X, y = make_sparse()
    X.data[::11] = 0  # a stored zero is no missing value
    parameters, results = (
        {"max_depth": 4, "device": "cpu", "grow_policy": policy, "max_leaves": 9},
        [],
    )
    for each in X, with_absent_as_nan(X):
        matrix, scores = xgb.DMatrix(each, y, missing=1.0), {}
        part = pickle.loads(pickle.dumps(matrix)).slice(range(0, len(y), 3))
        with nullcontext() if results else without("build_histograms"):
            booster = xgb.train(
                parameters, matrix, 4, evals=[(part, "part")], evals_result=scores,
                verbose_eval=False,
            )  # fmt: skip
        predicted = booster.predict(part), booster.predict(part, pred_contribs=True)
        results.append((booster.save_raw(), scores, matrix.num_nonmissing(), predicted))
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_the_flags_of_words_stay_sparse(task):
    rng, (X, y) = np.random.default_rng(0), make_sparse(task, n_rows=600)
    words = rng.integers(0, 400, (len(y), 6)) // 3 * 3 + (y[:, None] + (rng.random((600, 6)) < 0.4))
    frame = pd.DataFrame({
        "text": [" ".join(f"w{each}" for each in own) for own in words],
        "number": X[:, [0]].toarray()[:, 0],
        "shop": rng.choice(list("abcdefgh"), len(y)),
    })  # fmt: skip
    fits = []
    for share in 0.1, 0:
        estimator = make_estimator(
            task, text_features=["text"], max_ctr_complexity=1, one_hot_max_size=2,
            colsample_bynode=0.2,
        )  # fmt: skip
        with (
            mock.patch("tritonboost.data.sparse.MOST_STORED_SHARE", share),
            without("build_histograms") if share else without("scan_columns"),
        ):
            estimator.fit(frame[:500], y[:500], eval_set=[(frame[500:], y[500:])])
        fits.append((file_bytes(estimator), estimator.evals_result_))
    assert fits[0] == fits[1] and b'"token"' in fits[0][0]
