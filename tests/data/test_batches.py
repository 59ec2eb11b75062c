"""A `Dataset` of batches gives the model of the whole table, without holding its numbers."""

import pickle
import tracemalloc
from itertools import count, pairwise
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from group_fits import N_ROWS, SOME_ZERO, fit, fit_batches, list_cases
from tables import file_bytes, make_categories, make_estimator, make_qid, make_table
from tritonboost import Dataset, SearchCV
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data import binning, sampling, table
from tritonboost.data.batches.predicting import open_source
from tritonboost.model import evaluator

CASES = list_cases()
ALIKE = "query_softmax", "pair_logit", "yetirank", "categories", "wide"  # others read the same
BOUNDS = 0, 1, 90, 90, 170, N_ROWS
STEPS = np.arange(N_ROWS) * 37 % 101


@pytest.fixture
def small(monkeypatch):
    """Samples and blocks that are smaller than these tables, as they are in earnest."""
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 64)
    monkeypatch.setattr(binning, "_share_of_a_bin", np.median)  # it needs 256 rows
    monkeypatch.setattr(sampling, "_DIGIT_ROWS", 40)
    monkeypatch.setattr(sampling, "_SCALE_ROWS", 30)
    monkeypatch.setattr(sampling, "_ZERO_CELLS", 1)
    monkeypatch.setattr(table, "_BLOCK_CELLS", 500)


def cut(*arrays, convert=lambda X: X):
    """A `make_batches` that counts its calls."""

    def make_batches():
        for start, stop in pairwise(BOUNDS):
            X, *others = (each[start:stop] for each in arrays)
            yield convert(X), *others

    return mock.Mock(side_effect=make_batches)


def stream(*arrays, **options):
    return Dataset.from_batches(cut(*arrays, **options), device="cpu")


def outcome(estimator):
    return file_bytes(estimator), estimator.evals_result_


def make_wide_frame():
    X, y = make_categories("binary", N_ROWS)
    X = X.assign(close=1.7e9 + STEPS, at=STEPS.astype("M8[s]"), id=2**60 + STEPS * (1 + y))
    return X, y


@pytest.mark.parametrize("name", [name for name in CASES if name not in ALIKE])
def test_batches_give_the_file_and_the_scores_of_the_whole_table(name, request):
    if name != "sampled cuts":
        request.getfixturevalue("small")
    assert fit_batches(name, device="cpu") == fit(*CASES[name])


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.RecordBatch.from_pandas, lambda X: X.iloc[:, :: -1 if len(X) == 80 else 1]],
    ids=["polars", "arrow", "reordered"],
)
def test_any_frames_serve(convert, small):
    X, y = make_wide_frame()
    expected, data = make_estimator("binary").fit(X, y), stream(X, y, convert=convert)
    assert file_bytes(make_estimator("binary").fit(data)) == file_bytes(expected)
    assert (data.shape, data.feature_names) == (X.shape, tuple(X.columns))
    np.testing.assert_array_equal(expected.predict_proba(data), expected.predict_proba(X))


def test_types_may_vary_between_batches_as_a_reader_of_text_gives_them(small):
    X, y = make_table(n_rows=N_ROWS)
    late = np.arange(N_ROWS) >= 170
    X = pd.DataFrame({
        "word": np.where(late, np.array(["a", "b", "c"], object)[(y > 0) + STEPS % 2], None),
        "count": np.where(late & (STEPS < 9), np.nan, 2**40 + STEPS),
        "day": pd.Series(STEPS.astype("M8[D]")).where(late),
        "code": np.where(late, "x" + STEPS.astype(str), (STEPS / 8).astype(str)),
        "number": X[:, 0],
    })  # fmt: skip
    X.loc[150, "code"] = "x"

    def as_read(batch):
        is_early = batch.day.isna().all()
        return batch.assign(word=np.nan, day=None).astype({"count": int}) if is_early else batch

    found = make_estimator().fit(stream(X, y, convert=as_read))
    assert file_bytes(found) == file_bytes(make_estimator().fit(X, y))


def test_rows_of_weight_zero_leave_no_trace(small):
    X, y = make_table(n_rows=N_ROWS)
    X = np.c_[X, STEPS, 2**40 + STEPS]
    X[[0, 5], 4], X[[1, 2], 4] = 2**30, [1 + 1e-12, 1 + 2e-12]  # only the large are suspects
    found = make_estimator().fit(stream(X, y, SOME_ZERO))
    assert file_bytes(found) == file_bytes(make_estimator().fit(X, y, SOME_ZERO))


def test_a_missing_value_outside_the_sample_gets_its_bin(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 280)
    X, y = make_table(n_rows=N_ROWS)
    X[np.setdiff1d(np.arange(N_ROWS), sampling.sample_rows(N_ROWS, 0))] = np.nan
    assert file_bytes(make_estimator().fit(stream(X, y))) == file_bytes(make_estimator().fit(X, y))


def test_evaluation_sets_of_either_kind_follow_a_table_of_many_zeros(small):
    X, y = make_table(n_rows=N_ROWS)
    X = pd.DataFrame(X * (np.abs(X) > 0.7), columns=list("abcd"))
    other = X.mask(X == 0).iloc[:, ::-1]
    expected = make_estimator().fit(X, y, eval_set=[(other, y)] * 2)
    found = make_estimator().fit(stream(X, y), eval_set=[stream(other, y), (other, y)])
    assert outcome(found) == outcome(expected)


@pytest.mark.parametrize(
    "parameters",
    [
        dict(tree_method="exact"),
        dict(max_bin=8),
        dict(class_weight={0: 1, 1: 3}),
        dict(validation_fraction=0.3, early_stopping_rounds=2),
    ],
    ids=str,
)
def test_a_fit_may_read_the_batches_again_and_another_may_continue_it(parameters, small):
    X, y = make_wide_frame()
    outcomes = []
    for data in Dataset(X, y, device="cpu"), stream(X, y):
        first = make_estimator("binary", **parameters).fit(data.subset(STEPS < 80))
        watched = None if "validation_fraction" in parameters else data.subset(STEPS > 70)
        second = make_estimator("binary", **parameters).fit(
            data, eval_set=watched, init_model=first
        )
        outcomes.append([outcome(first), outcome(second)])
    assert outcomes[0] == outcomes[1]


def test_a_search_runs_on_batches(small):
    X, y = make_table("binary", N_ROWS)
    search = SearchCV(make_estimator("binary"), {"max_depth": [1, 3]}, cv=2, scoring="roc_auc")
    expected = search.fit(X, y).out_of_fold_
    np.testing.assert_array_equal(search.fit(stream(X, y)).out_of_fold_, expected)


def test_the_kernels_bin_batches_alike(small, on_triton):
    X, y = make_table(n_rows=N_ROWS, missing=0.1)
    data = Dataset.from_batches(cut(X, y), device=on_triton)
    found = make_estimator(n_estimators=1, max_depth=2, device="auto").fit(data)
    assert found.device_.startswith(on_triton)
    assert file_bytes(found) == file_bytes(make_estimator(n_estimators=1, max_depth=2).fit(X, y))


def test_a_query_may_span_batches():
    (X, y), qid = make_table("ranking", N_ROWS), make_qid(N_ROWS, [40]).astype(str).astype(object)
    data = Dataset.from_batches(
        lambda: (dict(X=X, y=y, qid=qid) for X, y, qid in cut(X, y, qid)()), device="cpu"
    )
    found = make_estimator("ranking").fit(data)
    assert file_bytes(found) == file_bytes(make_estimator("ranking").fit(X, y, qid=qid))
    assert found.score(data) == found.score(X, y, qid=qid)


def test_a_source_may_fill_one_buffer_again_and_again(small):
    X, y = make_table(n_rows=N_ROWS)

    def make_batches():
        buffer = np.empty((50, 5), np.float32)
        for first in range(0, N_ROWS, 50):
            buffer[:] = np.c_[X, y][first : first + 50]
            yield buffer[:, :4], buffer[:, 4]

    found = make_estimator().fit(data := Dataset.from_batches(make_batches, device="cpu"))
    assert file_bytes(found) == file_bytes(make_estimator().fit(X, y))
    np.testing.assert_array_equal(found.predict(data), found.predict(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_take_three_passes_a_fit_none_and_a_prediction_one(dtype, small, monkeypatch):
    X, y = make_table(n_rows=N_ROWS)
    data = Dataset.from_batches(source := cut(X.astype(dtype), y), device="cpu")
    assert source.call_count == 3
    fitted = make_estimator(n_jobs=2).fit(data, eval_set=[data, (X, y)])
    assert source.call_count == 3
    monkeypatch.setattr(evaluator, "_CPU_CELLS", 100)
    monkeypatch.setattr("tritonboost.data.sets._MOST_KEPT_CELLS", 0)
    for rows in slice(None), np.flatnonzero(STEPS > 9), np.argsort(STEPS):
        source.reset_mock()
        np.testing.assert_array_equal(fitted.predict(data.subset(rows)), fitted.predict(X[rows]))
        assert source.call_count == 1


def test_blocks_that_are_asked_for_out_of_turn_take_one_pass(small):
    X, y = make_table(n_rows=N_ROWS)
    data = Dataset.from_batches(source := cut(X, y), device="cpu")
    opened = open_source(data.raw.X, data.table.columns)
    for start in 200, 50, 0, 150, 250, 100:
        rows = slice(start, start + 50)
        np.testing.assert_array_equal(opened.read(rows).values, X[rows])
    assert source.call_count == 4


def test_the_numbers_are_never_all_held(small, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK_CELLS", 1 << 16)
    n_batches, shape = 100, (1000, 96)

    def make_batches():
        for seed in range(n_batches):
            X = np.random.default_rng(seed).random(shape)
            yield X, X[:, 0]

    make_estimator().fit(*next(make_batches()))  # loads the code
    tracemalloc.start()
    try:
        fitted = make_estimator(n_estimators=1, max_depth=1)
        fitted.fit(Dataset.from_batches(make_batches, device="cpu"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / (n_batches * shape[0] * shape[1]) < 3  # bytes a cell, of which the bins take 2


X, Y = make_table(n_rows=8)
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ((FRAME.rename(columns={"a": "e"}), Y), r"first batch: missing \['a'\]; extra \['e'\]"),
        ((X, Y), "X is an array of 4 columns, but in the first batch a frame of 4"),
        ((FRAME, Y[:3]), "y of the Dataset must have a value for each row"),
        ((FRAME, Y * np.nan), "y of the Dataset is NaN or infinite, first in row 0"),
        ((FRAME, Y, Y * Y), "Every batch must give sample_weight in the same form"),
        ((FRAME, Y.astype(str)), "Every batch must give y in the same form"),
        (dict(X=FRAME, label=Y), "A batch has no 'label'"),
        (FRAME, r"A batch must be \(X, y\)"),
        ((csr_array(X), Y), "batches must be dense"),
        (dict(X=FRAME, y=Y, pairs=[[0, 9]]), "names a row that this batch lacks"),
    ],
)
def test_a_batch_unlike_the_first_is_named(second, message):
    with pytest.raises((TypeError, ValueError), match=f"^In batch 1: .*{message}"):
        Dataset.from_batches(lambda: [(FRAME, Y), second])


@pytest.mark.parametrize(
    ("make_batches", "message"),
    [
        ([(X, Y)], "must be a function that returns the batches"),
        (lambda: None, "must return an iterable of batches"),
        (lambda: [], "gave no rows"),
        (lambda: [(X[:0], Y[:0])], "gave no rows"),
        (lambda: [(X, Y), (X[:, :3], Y)], "3 columns, but in the first batch an array of 4"),
        (lambda: [(FRAME, Y), (FRAME.assign(b="x"), Y)], "'b' holds numbers in some batches"),
    ],
)
def test_a_bad_source_is_refused(make_batches, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Dataset.from_batches(make_batches)


MIXED = FRAME.assign(
    word=list("abababab"), id=2**60 + np.arange(8), at=np.arange(8).astype("M8[D]")
)


@pytest.mark.parametrize(
    ("again", "message"),
    [
        ([], "0 batches, not 2"),
        ([(MIXED, Y)] * 3, "more batches, not 2"),
        ([(MIXED, Y), (MIXED[:5], Y[:5])], "5 rows in batch 1, not 8"),
        ([(MIXED, Y), (MIXED, Y[::-1])], "other values in batch 1"),
        *(
            ([(MIXED.assign(**{name: MIXED[name].to_numpy()[::-1]}), Y)], "other values in batch 0")
            for name in ("a", "word", "id", "at")
        ),
    ],
)
def test_a_source_that_changes_is_refused(again, message):
    calls = count()
    with pytest.raises(ValueError, match=f"was called again, and gave {message}"):
        Dataset.from_batches(lambda: again if next(calls) else [(MIXED, Y)] * 2)


def test_a_source_is_checked_in_later_passes_too_and_may_recover(small):
    X, y = make_table(n_rows=N_ROWS)
    fitted = make_estimator().fit(data := stream(X, y))
    X[200] *= -1
    with pytest.raises(ValueError, match="other values in batch 4"):
        fitted.predict(data)
    X[200] *= -1
    np.testing.assert_array_equal(fitted.predict(data), fitted.predict(X))


def test_what_needs_the_whole_table_says_so():
    data = Dataset.from_batches(lambda: [(X, Y)])
    with pytest.raises(TypeError, match="needs all of X at once"):
        np.asarray(data.raw.X)
    with pytest.raises(TypeError, match="batches cannot be pickled"):
        pickle.dumps(data.raw.X)


@pytest.mark.parametrize(
    ("memory", "advice"), [((5000, 5000), "at least 4 such machines"), ((5000, 10**6), "Free some")]
)
def test_bins_that_outgrow_the_device_are_refused_before_they_are_made(memory, advice, small):
    source = cut(*make_table(n_rows=N_ROWS))
    with (
        mock.patch.object(NumPyBackend, "measure_memory", return_value=memory),
        pytest.raises(MemoryError, match=advice),
    ):
        Dataset.from_batches(source, device="cpu")
    assert source.call_count == 2
