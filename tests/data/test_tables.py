"""What X may be, and what is said when it may not."""

import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch

from tables import TASKS, file_bytes, make_estimator, make_table, used_features

NAMES = ["a", "b", "c", "d"]


@pytest.mark.parametrize("filler", [3.0, np.nan, np.inf])
def test_a_useless_column_is_never_used_and_others_keep_their_places(filler):
    X, y = make_table(n_features=2)
    padded = np.insert(X, 1, filler, axis=1)
    estimator = make_estimator().fit(padded, y)
    assert used_features(estimator) == {0, 2}
    np.testing.assert_array_equal(estimator.predict(padded), make_estimator().fit(X, y).predict(X))


@pytest.mark.parametrize("X", [[[1, np.nan]] * 3, [[1, 2]]], ids=["constant", "one row"])
def test_with_nothing_to_split_the_intercept_is_predicted(X):
    y = [1, 2, 6][: len(X)]
    np.testing.assert_allclose(make_estimator().fit(X, y).predict([[0, 5]]), np.mean(y))


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (np.ones((0, 2)), [], None, r"shape=\(0, 2\)"),
        (np.ones((3, 0)), [1, 2, 3], None, r"shape=\(3, 0\)"),
        (np.ones(3), [1, 2, 3], None, r"shape \(3,\)"),
        (np.ones((3, 2, 2)), [1, 2, 3], None, r"shape \(3, 2, 2\)"),
        (np.ones((3, 2)), [1, 2], None, r"y .* \(2,\) .* \(3, 2\)"),
        (np.ones((3, 2)), np.ones((3, 2, 1)), None, r"y .* \(3, 2, 1\) .* \(3, 2\)"),
        (np.ones((3, 2)), [1, 2, 3], [1], r"sample_weight .* \(1,\) .* \(3, 2\)"),
        (np.broadcast_to(1.0, (2**30, 1)), [1], None, "the limits are 1,073,741,823 rows"),
    ],
)
def test_wrong_shapes_are_errors_that_give_them(X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        make_estimator().fit(X, y, weights)


def test_no_rows_give_an_empty_prediction(on_triton):
    X, y = make_table("multiclass")
    model = make_estimator("multiclass").fit(X, y).model_
    for device in "cpu", on_triton:
        assert model.predict(X[:0], device=device).shape == (0, 3)
        assert model.predict(X[:0], output="class", device=device).shape == (0,)


@pytest.mark.parametrize(("y_of_missing", "twin"), [(0, 0), (9, 3)])
def test_missing_values_learn_their_direction(y_of_missing, twin):
    X, y = [[0], [1], [2], [3], [np.nan]], [0, 0, 9, 9, y_of_missing]
    low, high, missing = make_estimator(max_depth=1).fit(X, y).predict([[0], [3], [np.nan]])
    assert low < high and missing == (high if twin else low)


def test_nan_first_met_at_predict_goes_right():
    estimator = make_estimator().fit([[0], [1], [2], [3]], [0, 0, 9, 9])
    assert estimator.predict([[np.nan]]) == estimator.predict([[3]])


@pytest.mark.parametrize("repeats", [5, 40_000])
def test_infinities_are_ordinary_values_apart_from_missing_ones(repeats):
    column, y = np.array([[-np.inf], [0], [np.inf], [np.nan]]), np.array([1, 2, 3, 4])
    estimator = make_estimator(n_estimators=1, learning_rate=1, reg_lambda=0)
    estimator.fit(np.tile(column, (repeats, 1)), np.tile(y, repeats))
    np.testing.assert_allclose(estimator.predict(column), y, atol=1e-4)


def test_infinity_and_its_neighbours_split_from_missing_values_in_one_step():
    column, y = [[0], [np.inf], [np.nan]], [0, 0, 3]
    estimator = make_estimator(n_estimators=1, max_depth=1, learning_rate=1, reg_lambda=0)
    np.testing.assert_allclose(estimator.fit(column, y).predict(column), y, atol=1e-6)


def test_harmless_float64_brings_no_warning():
    X = np.zeros((9000, 4))
    X[-1, 0], X[:, 1], X[5, 2] = 1, np.nan, np.inf
    with warnings.catch_warnings(action="error"):
        assert used_features(make_estimator().fit(X, X[:, 0])) == {0}


def test_nullable_columns_equal_their_float_form():
    floats = pd.DataFrame(
        {"i": [1, np.nan, 3, 4], "f": [np.nan, 0.5, 1, 2], "b": [1, 0, np.nan, 1]}
    )
    nullable = floats.astype({"i": "Int64", "f": "Float32", "b": "boolean"})
    expected = file_bytes(make_estimator().fit(floats, [1, 0, 3, 7]))
    assert (
        file_bytes(make_estimator().fit(nullable, pd.Series([1, 0, 3, 7], dtype="Int8")))
        == expected
    )
    assert file_bytes(make_estimator().fit(nullable.astype(object), [1, 0, 3, 7])) == expected


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames_equal_pandas(library):
    module = pytest.importorskip(library)
    columns = {
        "i": [1, None, 3, 4],
        "b": [True, False, None, True],
        "d": [decimal.Decimal("0.5"), None, decimal.Decimal(2), decimal.Decimal(1)],
        "n": [None] * 4,
    }
    frame = module.DataFrame(columns) if library == "polars" else module.table(columns)
    expected = make_estimator().fit(pd.DataFrame(columns).astype(float), [1, 0, 3, 7])
    estimator = make_estimator().fit(frame, [1, 0, 3, 7])
    assert file_bytes(estimator) == file_bytes(expected)
    np.testing.assert_array_equal(estimator.predict(frame), expected.predict(frame))


@pytest.mark.parametrize(
    "convert",
    [
        scipy.sparse.csr_array,
        scipy.sparse.coo_matrix,
        lambda X: torch.tensor(X, requires_grad=True),
        lambda X: torch.tensor(X, dtype=torch.bfloat16),
        lambda X: X.astype(">f4"),
        lambda X: X.astype(object),
        lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
        np.ndarray.tolist,
    ],
)
def test_other_arrays_equal_numpy(convert, on_triton):
    X, y = make_table(missing=0.2, levels=8)
    expected = make_estimator().fit(X, y)
    estimator = make_estimator().fit(convert(X), y)
    assert file_bytes(estimator) == file_bytes(expected)
    predictions = estimator.model_.predict(convert(X), device=on_triton)
    np.testing.assert_array_equal(predictions, expected.predict(X), strict=True)


@pytest.mark.parametrize(
    "column",
    [[datetime.date(2020, 1, 1), 5], [1, "two"], [1, [2]]],
    ids=["date and number", "mixed", "list"],
)
def test_a_column_that_is_not_numeric_is_a_type_error_with_its_name(column):
    with pytest.raises(TypeError, match="Column 'odd'"):
        make_estimator().fit(pd.DataFrame({"fine": [0, 1], "odd": column}), [0, 1])


@pytest.mark.parametrize("names", [NAMES, [3, 2, 1, 0]])
def test_columns_are_matched_by_name(names):
    X, y = make_table()
    frame = pd.DataFrame(X, columns=names)
    estimator = make_estimator().fit(frame, y)
    assert list(estimator.feature_names_in_) == [str(name) for name in names]
    np.testing.assert_array_equal(
        estimator.predict(frame.iloc[:, [2, 0, 3, 1]]), estimator.predict(X)
    )


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", "b", "c"], r"missing \['d'\]"),
        (["a", "b", "c", "d", "e"], r"extra \['e'\]"),
        (["a", "b", "c", "x"], r"missing \['d'\]; extra \['x'\]"),
        (["a", "b", "c", "c"], r"(?s)duplicate.*'c'"),
        (None, "X has 3 features, .* expecting 4"),
    ],
)
def test_other_columns_at_predict_are_an_error_that_lists_the_difference(names, message):
    X, y = make_table()
    estimator = make_estimator().fit(pd.DataFrame(X, columns=NAMES), y)
    with pytest.raises(ValueError, match=message):
        estimator.predict(pd.DataFrame([range(len(names))], columns=names) if names else X[:, :3])


@pytest.mark.parametrize("task", TASKS)
def test_the_callers_arrays_are_never_written(task, on_triton):
    X, y = make_table(task, 40, 2, missing=0.1)
    arrays = X, y.astype(np.float32), np.ones(40, np.float32)
    copies = [array.copy() for array in arrays]
    for device in "cpu", on_triton:
        make_estimator(task, n_estimators=1, device=device).fit(*arrays).model_.predict(
            X, device=device
        )
    for array, copy in zip(arrays, copies, strict=True):
        np.testing.assert_array_equal(array, copy)


def test_a_sparse_matrix_whose_dense_form_is_needed_and_too_large_is_refused_at_once():
    X = scipy.sparse.coo_array(([1.0], ([0], [0])), shape=(10**6, 10**6))
    with pytest.raises(MemoryError, match=r"Sparse X .* for vector leaves.* needs [\d,.]+ GB"):
        make_estimator(multi_strategy="multi_output_tree").fit(X, np.eye(10**6, 2))


def test_a_lazy_frame_must_be_collected():
    polars = pytest.importorskip("polars")
    with pytest.raises(TypeError, match="Collect it first"):
        make_estimator().fit(polars.LazyFrame({"x": [1, 2]}), [0, 1])
