"""What y and the weights may be, and what is said when they may not."""

import numpy as np
import pandas as pd
import pytest

from tables import TASKS, file_bytes, make_estimator, make_table, make_weights
from tritonboost import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.data.labels import encode_labels

X4 = np.arange(4.0)[:, None]


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize(
    "y",
    [
        [0, 1, np.nan, np.nan],
        [0, 1, -np.inf, 1],
        [0, 1, None, 1],
        ["a", "b", None, "a"],
        pd.Series(["a", "b", np.nan, "a"]),
        pd.Series([0, 1, pd.NA, 1], dtype="Int64"),
        np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]),
    ],
)
def test_a_missing_target_is_an_error_with_its_set_and_row(task, y):
    with pytest.raises(ValueError, match=r"y of the training set .* row 2"):
        make_estimator(task).fit(X4, y)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (TritonBoostRegressor(objective="reg:logistic"), [0, 1, 2, 0], "from 0 to 1"),
        (TritonBoostRegressor(), [0, 1e300, 2, 0], "too large for float32.* row 1"),
        (TritonBoostRegressor(), list("abab"), "must be numbers"),
        (TritonBoostRegressor(objective="softmax"), [0, 1, 2, 0], "objective must be one of"),
        (TritonBoostClassifier(objective="logloss"), [0, 1, 2, 0], "two classes, but y has 3"),
        (TritonBoostClassifier(), ["a"] * 4, "only one class, 'a'"),
        (TritonBoostClassifier(), [0.5, 1, 2, 3], "continuous"),
    ],
)
def test_targets_outside_the_domain_are_errors_that_state_it(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X4, y)


@pytest.mark.parametrize("constant", [0, -3.7, 1e-30, 1e30])
def test_a_constant_target_is_predicted(constant):
    X, _ = make_table()
    estimator = make_estimator().fit(X, np.full(len(X), constant), make_weights(len(X)))
    np.testing.assert_array_equal(estimator.predict(X), constant)


@pytest.mark.parametrize("precision", ["fast", "high"])
@pytest.mark.parametrize("scale", [1e-20, 1e-5, 1e20])
def test_predictions_scale_with_the_target(scale, precision):
    X, y = make_table()
    plain, scaled = (make_estimator(precision=precision).fit(X, y * each) for each in (1, scale))
    np.testing.assert_allclose(scaled.predict(X) / scale, plain.predict(X), atol=1e-3)


@pytest.mark.parametrize(
    ("scale", "weight", "learning_rate"), [(1e30, 1e30, 0.3), (1, 1, 1e30)], ids=["data", "rate"]
)
def test_overflow_is_an_error(scale, weight, learning_rate, on_triton):
    for device in "cpu", on_triton:
        estimator = make_estimator(learning_rate=learning_rate, max_depth=1, device=device)
        with pytest.raises(ValueError, match="overflowed"):
            estimator.fit(X4, np.arange(4) * scale, np.full(4, weight))


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [-5, 3, 70], [2.0, 1.0], ["b", "é", "a"]], ids=str
)
def test_labels_come_back_as_they_were_given(labels):
    places = np.arange(60) % len(labels)
    y = np.array(labels)[places]
    estimator = make_estimator("binary", n_estimators=20).fit(places[:, None], y)
    assert estimator.classes_.tolist() == sorted(labels)
    np.testing.assert_array_equal(estimator.predict(places[:, None]), y, strict=True)
    likeliest = estimator.predict_proba(places[:, None]).argmax(axis=1)
    np.testing.assert_array_equal(estimator.classes_[likeliest], y)


def test_softmax_serves_two_classes_and_logloss_serves_shares():
    X, y = make_table("binary")
    classifier = make_estimator("binary", objective="multi:softprob", n_estimators=20).fit(X, y)
    assert classifier.model_.n_outputs == 2 and classifier.score(X, y) > 0.85
    regressor = make_estimator(objective="logloss", n_estimators=40).fit(
        X4.repeat(50)[:, None], np.repeat([0.1, 0.1, 0.7, 0.7], 50)
    )
    np.testing.assert_allclose(regressor.predict(X4), [0.1, 0.1, 0.7, 0.7], atol=1e-3)


@pytest.mark.parametrize("precision", ["fast", "high"])
@pytest.mark.parametrize("task", TASKS)
def test_rows_of_weight_zero_leave_no_trace(task, precision):
    X, y = make_table(task, 900)
    kept = np.arange(900) % 3 > 0
    X[0], y[0] = np.nan, 7
    weights = make_weights(900) * kept
    estimator = make_estimator(task, precision=precision)
    without = file_bytes(estimator.fit(X[kept], y[kept], weights[kept]))
    assert file_bytes(estimator.fit(X, y, weights)) == without


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, 1], "negative, first in row 1"),
        ([1, 1, np.inf, 1], "infinite, first in row 2"),
        ([1, 1, 1, np.nan], "NaN.* row 3"),
        ([0, 0, 0, 0], "Every sample_weight .* is zero"),
    ],
)
def test_bad_weights_are_errors(weights, message):
    with pytest.raises(ValueError, match=message):
        make_estimator().fit(X4, [0, 1, 2, 3], weights)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("ordinary", "fast"),
        ("ordinary weights", "fast"),
        ("few rows", "high"),
        ("outlier", "high"),
        ("heavy row", "high"),
        ("binary", "fast"),
        ("rare positives", "high"),
        ("multiclass", "fast"),
        ("rare class", "high"),
    ],
)
def test_auto_precision_follows_the_data(case, expected):
    task = {"rare positives": "binary", "rare class": "multiclass"}.get(case, case)
    task = task if task in TASKS else "regression"
    X, y = make_table(task, 19_999 if case == "few rows" else 20_000, 2)
    weights = make_weights(len(y)) if case in ("ordinary weights", "heavy row") else None
    if case == "heavy row":
        weights[5] = 1e6
    elif case == "rare positives":
        y[:] = np.arange(len(y)) == 5
    elif case in ("outlier", "rare class"):
        y[5] = 1e6
    files = {
        precision: file_bytes(
            make_estimator(task, n_estimators=2, precision=precision).fit(X, y, weights)
        )
        for precision in ("auto", "fast", "high")
    }
    assert files["fast"] != files["high"] and files["auto"] == files[expected]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", np.nan], "is missing or of another type, first in row 2"),
        (["a", 1, "b"], "is missing or of another type, first in row 1"),
        (pd.cut([1, 2, 3], 2), "of the type Interval"),
    ],
)
def test_labels_in_a_list_are_not_turned_into_text(labels, message):
    with pytest.raises(ValueError, match=message):
        make_estimator("binary").fit(np.ones((3, 1)), labels)


def test_huber_says_why_it_cannot_split():
    X, y = make_table()
    with pytest.warns(UserWarning, match="huber_slope"):
        make_estimator(objective="huber", huber_slope=1).fit(X, 1e4 * y)


@pytest.mark.parametrize("shape", [(1000,), (1000, 1), (1000, 3)], ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_labels_keep_their_shape_and_places_across_blocks(shape, n_classes, monkeypatch):
    monkeypatch.setattr("tritonboost.backends.threads._BLOCK_ROWS", 77)
    places, classes = np.random.default_rng(0).integers(0, n_classes, shape), np.array([3, 5, 8])
    encoded = encode_labels(classes[places], classes[:n_classes])
    np.testing.assert_array_equal(encoded, places.astype(np.float32), strict=True)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_passes_over_the_targets_in_blocks_change_no_model_and_miss_no_gap(task, monkeypatch):
    X, y = make_table(task, n_rows=1000)
    expected = file_bytes(make_estimator(task).fit(X, y))
    monkeypatch.setattr("tritonboost.backends.threads._BLOCK_ROWS", 77)
    assert file_bytes(make_estimator(task).fit(X, y)) == expected
    with pytest.raises(ValueError, match="NaN or infinite, first in row 999"):
        make_estimator(task).fit(X, np.r_[y[:-1], np.inf])
